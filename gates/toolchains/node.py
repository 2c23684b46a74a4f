"""Node and TypeScript: eslint, `npm run build` or tsc, and `npm test`."""

import json
import posixpath
import re
from dataclasses import replace
from typing import Any

from gates.result import Finding, MissingTool, Skipped
from gates.testrun import TestRun
from gates.toolchains.configured import NOT_FOUND
from gates.toolchains.node_runners import cannot_fail, runner_of
from gates.toolchains.protocol import Toolchain
from gates.toolchains.site import Read, Site, Tool
from harness.sandbox.protocol import Result

_NPM = Tool("npm", "test_runner", "Install Node.js 20 or newer.")
_ESLINT = Tool("eslint", "lint", "Add it with `npm install --save-dev eslint`.")
_TSC = Tool("tsc", "build_check", "Add it with `npm install --save-dev typescript`.")
_ESLINT_CONFIGS = [
    *(f"eslint.config.{end}" for end in ("js", "mjs", "cjs", "ts", "mts", "cts")),
    *(f".eslintrc{end}" for end in ("", ".js", ".cjs", ".json", ".yml", ".yaml")),
]
_TSC_ERROR = re.compile(r"^(.+?)\((\d+),\d+\): error (TS\d+): (.*)$", re.M)


def manifest(read: Read, folder: str) -> dict[str, Any]:
    """A folder's package.json. One that does not parse counts as empty; the syntax gate reports it."""
    try:
        content = json.loads(read(posixpath.normpath(f"{folder}/package.json")) or b"{}")
    except ValueError:
        return {}
    return content if isinstance(content, dict) else {}


def scripts(read: Read, folder: str) -> dict[str, str]:
    return manifest(read, folder).get("scripts") or {}


class Node(Toolchain):
    name = "node"
    suffixes = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
    manifests = ("package.json",)
    tests_need_build = True

    def includes(self, read: Read, outer: str, inner: str) -> bool:
        own = scripts(read, inner)
        workspace = "workspaces" in manifest(read, outer) or read(posixpath.normpath(f"{outer}/pnpm-workspace.yaml"))
        return not own or (bool(workspace) and "test" not in own and "test" in scripts(read, outer))

    def tools(self, site: Site) -> list[Tool]:
        typed = site.has("tsconfig.json") and "build" not in scripts(site.read, site.folder)
        if _uninstalled(site):  # a run installs them, and only then is it known what they bring
            return [_NPM]
        return [_NPM] + [_ESLINT] * _configures_eslint(site) + [_TSC] * typed

    def parses(self, site: Site, path: str) -> bool:
        if b"@flow" in (site.read(path) or b"")[:2000]:
            return True  # types in JavaScript, which only the project's own build can read
        if path.endswith((".js", ".mjs", ".cjs")) and site.finds("node"):
            # Under its own name, a file with `import` in a package of no `type` would pass unread.
            source = (site.read(path) or b"").decode(errors="replace")
            return any(site.run(["node", "--check", str(site.shell.give(f"s.{end}js", source))]).ok for end in "mc")
        _need(site, _TSC)
        options = ["--noEmit", "--noResolve", "--noLib", "--allowJs", "--jsx", "preserve", "--target", "esnext"]
        config = {"files": [str(site.shell.root / path)]}
        result = site.run(["tsc", "-p", str(site.shell.give("tsconfig.json", json.dumps(config))), *options])
        return not _TSC_ERROR.search(result.output)  # with no library it stops after parsing, at errors of no file

    def lint(self, site: Site, files: list[str]) -> list[Finding]:
        _need(site, _ESLINT)
        if not _configures_eslint(site):
            raise Skipped("the project has no eslint configuration")
        report = site.shell.scratch / "eslint.json"
        linted = []
        for batch in site.batches(files):
            result = site.run(["eslint", "--format", "json", "--output-file", str(report), *batch])
            if not (written := site.shell.collect(report)):
                raise RuntimeError(site.failure("eslint", result).message)
            linted += json.loads(written)
        return [
            Finding(
                path=site.path(file["filePath"]),
                line=item.get("line", 0),
                message=f"{item['ruleId'] or 'eslint'}: {item['message']}",
                subject=item["ruleId"] or "",
            )
            for file in linted
            for item in file["messages"]
            if item["severity"] == 2
        ]

    def build(self, site: Site, files: list[str]) -> list[Finding]:
        if "build" in scripts(site.read, site.folder):
            result = _npm(site, ["run", "--silent", "build"])
        elif site.has("tsconfig.json"):
            _need(site, _TSC)
            result = site.run_whole(["tsc", "--noEmit", "--pretty", "false"])
        else:
            raise Skipped("there is no build script and no tsconfig.json")
        if result.ok:
            return []
        return [
            Finding(path=site.path(path), line=int(line), message=f"{code}: {text}", subject=code)
            for path, line, code, text in _TSC_ERROR.findall(result.output)
        ] or [site.failure("the build", result)]

    def test(self, site: Site) -> TestRun:
        own = scripts(site.read, site.folder)
        script = own.get("test", "")
        if not script or "no test specified" in script:
            raise Skipped("package.json has no test script")
        runner = runner_of(script, own)
        if not runner:
            if cannot_fail(script):
                raise Skipped(f"the test script, `{script}`, cannot fail")
            return site.as_one_test("npm test", _npm(site, ["test", "--silent"]))
        report = site.shell.scratch / "tests.json"
        arguments, env = runner.options(site, report)
        result = _npm(site, ["test", "--silent", "--", *arguments], env)
        written = site.shell.collect(report)
        if written is None and result.ok and runner.always_reports:
            result = Result(1, f"The process ended before the tests were reported. Does one exit?\n{result.tail()}")
        run = runner.read(site, written or b"", result.output)
        return run if written and not run.cases else site.checked("npm test", run, result)


def _configures_eslint(site: Site) -> bool:
    return bool(site.inherited(*_ESLINT_CONFIGS)) or "eslintConfig" in manifest(site.read, site.folder)


def _uninstalled(site: Site) -> bool:
    own = manifest(site.read, site.folder)
    declared = own.get("devDependencies") or own.get("dependencies")
    return bool(declared) and not site.shell.environment.nearest(site.folder, ["node_modules"])


def _need(site: Site, tool: Tool) -> None:
    site.need(replace(tool, fix=f"Run `npm install` {site.where}.") if _uninstalled(site) else tool)


def _npm(site: Site, arguments: list[str], env: dict[str, str] | None = None) -> Result:
    site.need(_NPM)
    result = site.run(["npm", *arguments], env)
    if result.exit_code == NOT_FOUND and _uninstalled(site):
        raise MissingTool(f"its script calls a program that is not installed. Run `npm install` {site.where}.")
    if result.exit_code == NOT_FOUND and (absent := re.search(r"\b(pnpm|yarn|bun|tsc): not found", result.output)):
        raise MissingTool(f"{absent[1]} is not installed. Install it, or set qa_gates.commands.")
    return result


NODE = Node()
