"""Variables that a project's files set. This machine's own are never looked at."""

import io
import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from dotenv import dotenv_values

from harness.environment.declared.description import Fact
from harness.environment.declared.source_tree import SourceTree, listed, mapping

EXAMPLE_FILES = (".env.example", ".env.sample", ".env.template", ".env.dist", "env.example", "example.env")
TEST_FILES = (".env.test", ".env.testing", ".env.ci")
UNKNOWN = "\0"  # stands in a text for what only the CI or the host knows, such as a secret

# These variables control the sandbox, the installers or the CI itself, so they are never taken from a project.
_NOT_TAKEN = re.compile(
    r"PATH|HOME|TMPDIR|CI|SHELL|USER|TERM|VIRTUAL_ENV|BASH_ENV|(FORCE|PY)_COLORS?|CLICOLOR\w*|\w*_PROXY"
    r"|(?!GITHUB_WORKFLOW$)(LD|GIT|GITHUB|GH|RUNNER|MAESTRO|PIP|UV|POETRY|PDM|PIPENV|NPM|YARN|PNPM|COREPACK|TOX|CODECOV|COVERALLS)(_\w*|ENV)",
    re.I,
)
_REFERENCE = re.compile(r"\$\$|\$\{(\w+)(?::?([-?+])([^}]*))?\}|\$([A-Za-z_]\w*)")


def is_env_file(path: str) -> bool:
    return bool(re.search(r"(^|/)\.?envs?([./]|$)|\.env$", path))


def expanded(text: str, known: Mapping[str, str]) -> str:
    """The text with `$A`, `${A}` and `${A:-default}` filled in from `known`, as a shell or compose would."""

    def value(found: re.Match[str]) -> str:
        if found[0] == "$$":
            return "$"
        given = known.get(found[1] or found[4], UNKNOWN)
        is_set = given not in ("", UNKNOWN)
        if found[2] == "+":
            return found[3] if is_set else ""
        return found[3] if found[2] == "-" and not is_set else given

    return _REFERENCE.sub(value, text)


def read_env_file(tree: SourceTree, file: str) -> dict[str, str]:
    values: dict[str, str] = {}
    lines = [line for line in tree.text(file).splitlines() if re.match(r"\s*(export +)?\w+ *=", line)]
    complete = [line for line in lines if not re.fullmatch(r"""[^=]*= *(["'])((?!\1).)*""", line)]
    for name, value in dotenv_values(stream=io.StringIO("\n".join(complete)), interpolate=False).items():
        values[name] = re.sub(r"\$\{[^}]*\}", lambda found: expanded(found[0], values), value or "")
    return values


def read_block(block: Any) -> dict[str, str]:
    """Variables from a block of names and values, or from a list of `NAME=value`."""
    if isinstance(block, list):
        return dict(entry.split("=", 1) for entry in listed(block) if isinstance(entry, str) and "=" in entry)
    return {name: value for name, value in mapping(block).items() if isinstance(value, str)}


def as_facts(values: Mapping[str, str], source: str) -> dict[str, Fact]:
    """The variables that can be given to the project's commands."""
    return {
        name: Fact(value=value, source=source)
        for name, value in values.items()
        if re.fullmatch(r"[A-Za-z_]\w*", name) and not _NOT_TAKEN.fullmatch(name) and UNKNOWN not in value
    }


def of_example(tree: SourceTree, file: str) -> dict[str, Fact]:
    """The variables that a developer has after copying this example file to `.env`.

    Values in the project's env files for tests, such as `.env.test`, override them.
    """
    folder = PurePosixPath(file).parent
    values = {name: value for name, value in read_env_file(tree, file).items() if value and name != "NODE_ENV"}
    facts = as_facts(values, file)
    for for_tests in tree.present(folder, TEST_FILES):
        facts |= as_facts(read_env_file(tree, for_tests), for_tests)
    return facts
