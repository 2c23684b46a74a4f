"""syntax_check: every changed source file parses."""

import re
from contextlib import suppress

from gates.core.checkout import Checkout
from gates.core.context import GateContext
from gates.core.projects import Project, owners
from gates.core.result import Finding, GateResult, Skipped, counted
from gates.languages.base.syntax_tree import errors, line_of, text
from gates.languages.c import C
from gates.languages.node.respelling import respellings
from gates.languages.node.toolchain import NODE
from gates.languages.python.ruff import syntax_errors
from gates.languages.python.toolchain import PYTHON
from gates.languages.registry import TOOLCHAINS, language_of, parse

_PER_FILE = 3  # later errors mostly follow from the first
_MANIFESTS = {name: parser for toolchain in TOOLCHAINS for name, parser in toolchain.manifest_parsers.items()}


class SyntaxCheck:
    name = "syntax_check"

    async def run(self, ctx: GateContext) -> GateResult:
        # C and C++ cannot be parsed before their macros are expanded.
        files = [
            path
            for path in ctx.sources
            if (language_of(path) and not path.endswith(C.suffixes)) or path.rpartition("/")[2] in _MANIFESTS
        ]
        files = [path for path in files if "{{" not in path]  # a template, as cookiecutter has them
        if not files:
            raise Skipped("no source file changed")
        result = ctx.only_new(files, lambda checkout, files: self._check(ctx, checkout, files))
        return result.model_copy(update={"details": counted(len(files), "file")})

    def _check(self, ctx: GateContext, checkout: Checkout, files: list[str]) -> list[Finding]:
        # tree-sitter accepts invalid Python, such as bad indentation; ruff does not.
        python = [path for path in files if path.endswith(PYTHON.suffixes)]
        found = syntax_errors(python, checkout.read, ctx.settings.timeout_of(self.name))
        for path in files:
            if not path.endswith(PYTHON.suffixes) and (source := checkout.read(path)) is not None:
                found += self._parse(checkout, path, source) if language_of(path) else _manifest_errors(path, source)
        return found

    def _parse(self, checkout: Checkout, path: str, source: bytes) -> list[Finding]:
        found = parse_errors(path, source)
        if found and path.endswith(NODE.suffixes):
            found = _despite_respelling(path, source, found)
        if found:  # a grammar lags behind its language, so the language's own parser has the last word
            toolchain = next(each for each in TOOLCHAINS if path.endswith(each.suffixes))
            project = Project(next((each.folder for each in owners(checkout.projects, path)), "."), toolchain)
            with suppress(Skipped):
                return [] if toolchain.parses(checkout.project_shell(project, self.name), path) else found
        return found


def _despite_respelling(path: str, source: bytes, found: list[Finding]) -> list[Finding]:
    """The errors that remain once the script is in a spelling that the grammar can read."""
    remaining = found
    for respelled in respellings(source):
        if not (remaining := parse_errors(path, respelled)):
            return []
    as_written = {each.line: each for each in reversed(found)}
    return [as_written.get(each.line, each) for each in remaining]


def parse_errors(path: str, source: bytes) -> list[Finding]:
    root = parse(path, source)
    found = []
    for node in errors(root) if root else ():
        near = text(node).strip().partition("\n")[0][:60]
        message = f"syntax error: expected {node.type}" if node.is_missing else f"syntax error near `{near}`"
        found.append(Finding(path=path, line=line_of(node), message=message))
    return found[:_PER_FILE]


def _manifest_errors(path: str, source: bytes) -> list[Finding]:
    try:
        _MANIFESTS[path.rpartition("/")[2]](source.decode("utf-8-sig"))
    except ValueError as error:
        line = re.search(r"line (\d+)", str(error))
        return [Finding(path=path, line=int(line[1]) if line else 1, message=f"syntax error: {error}")]
    return []
