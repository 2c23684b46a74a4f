"""Node and TypeScript: eslint, `npm run build` or tsc, and `npm test`."""

import json
import posixpath
import re
from dataclasses import replace
from typing import Any

from gates.core.result import Finding, MissingTool, Skipped
from gates.core.test_results import TestRun
from gates.languages.base.configured import NOT_FOUND
from gates.languages.base.project_shell import ProjectShell, Read, RequiredTool
from gates.languages.base.toolchain import Toolchain
from gates.languages.node.runners import cannot_fail, runner_of
from gates.languages.node.test_syntax import TEST_SYNTAX, TRICKS
from harness.sandbox.protocol import Result

_NPM = RequiredTool("npm", "test_runner", "Install Node.js 20 or newer.")
_ESLINT = RequiredTool("eslint", "lint", "Add it with `npm install --save-dev eslint`.")
_TSC = RequiredTool("tsc", "build_check", "Add it with `npm install --save-dev typescript`.")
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
    manifest_parsers = {"package.json": json.loads}
    test_syntax = TEST_SYNTAX
    tricks = TRICKS

    def grammar_of(self, path: str) -> str:
        if path.endswith(".tsx"):
            return "tree_sitter_typescript:language_tsx"
        return "tree_sitter_typescript:language_typescript" if path.endswith("ts") else "tree_sitter_javascript"

    def includes(self, read: Read, outer: str, inner: str) -> bool:
        own = scripts(read, inner)
        workspace = "workspaces" in manifest(read, outer) or read(posixpath.normpath(f"{outer}/pnpm-workspace.yaml"))
        return not own or (bool(workspace) and "test" not in own and "test" in scripts(read, outer))

    def tools(self, project: ProjectShell) -> list[RequiredTool]:
        typed = project.has("tsconfig.json") and "build" not in scripts(project.read, project.folder)
        if _uninstalled(project):  # a run installs them, and only then is it known what they bring
            return [_NPM]
        return [_NPM] + [_ESLINT] * _configures_eslint(project) + [_TSC] * typed

    def parses(self, project: ProjectShell, path: str) -> bool:
        if b"@flow" in (project.read(path) or b"")[:2000]:
            return True  # types in JavaScript, which only the project's own build can read
        if path.endswith((".js", ".mjs", ".cjs")) and project.finds("node"):
            # Under its own name, a file with `import` in a package of no `type` would pass unread.
            source = (project.read(path) or b"").decode(errors="replace")
            return any(
                project.run(["node", "--check", str(project.shell.give(f"s.{end}js", source))]).ok for end in "mc"
            )
        _need(project, _TSC)
        options = ["--noEmit", "--noResolve", "--noLib", "--allowJs", "--jsx", "preserve", "--target", "esnext"]
        config = {"files": [str(project.shell.root / path)]}
        result = project.run(["tsc", "-p", str(project.shell.give("tsconfig.json", json.dumps(config))), *options])
        return not _TSC_ERROR.search(result.output)  # with no library it stops after parsing, at errors of no file

    def lint(self, project: ProjectShell, files: list[str]) -> list[Finding]:
        _need(project, _ESLINT)
        if not _configures_eslint(project):
            raise Skipped("the project has no eslint configuration")
        report = project.shell.scratch / "eslint.json"
        linted = []
        for batch in project.batches(files):
            result = project.run(["eslint", "--format", "json", "--output-file", str(report), *batch])
            if not (written := project.shell.collect(report)):
                raise RuntimeError(project.failure("eslint", result).message)
            linted += json.loads(written)
        return [
            Finding(
                path=project.path(file["filePath"]),
                line=item.get("line", 0),
                message=f"{item['ruleId'] or 'eslint'}: {item['message']}",
                subject=item["ruleId"] or "",
            )
            for file in linted
            for item in file["messages"]
            if item["severity"] == 2
        ]

    def build(self, project: ProjectShell, files: list[str]) -> list[Finding]:
        if "build" in scripts(project.read, project.folder):
            result = _npm(project, ["run", "--silent", "build"])
        elif project.has("tsconfig.json"):
            _need(project, _TSC)
            result = project.run_whole(["tsc", "--noEmit", "--pretty", "false"])
        else:
            raise Skipped("there is no build script and no tsconfig.json")
        if result.ok:
            return []
        return [
            Finding(path=project.path(path), line=int(line), message=f"{code}: {text}", subject=code)
            for path, line, code, text in _TSC_ERROR.findall(result.output)
        ] or [project.failure("the build", result)]

    def test(self, project: ProjectShell) -> TestRun:
        own = scripts(project.read, project.folder)
        script = own.get("test", "")
        if not script or "no test specified" in script:
            raise Skipped("package.json has no test script")
        runner = runner_of(script, own)
        if not runner:
            if cannot_fail(script):
                raise Skipped(f"the test script, `{script}`, cannot fail")
            return project.as_one_test("npm test", _npm(project, ["test", "--silent"]))
        report = project.shell.scratch / "tests.json"
        arguments, env = runner.options(project, report)
        if project.only and not project.selected_files:
            return TestRun()
        if project.only and re.search(r"\b(jest|vitest)\b", script):
            paths = [project.local(path)[2:] for path in project.selected_files]
            arguments += ["--passWithNoTests", *(paths if "vitest" in script else map(re.escape, paths))]
        result = _npm(project, ["test", "--silent", "--", *arguments], env)
        written = project.shell.collect(report)
        if written is None and result.ok and runner.always_reports:
            result = Result(1, f"The process ended before the tests were reported. Does one exit?\n{result.tail()}")
        run = runner.read(project, written or b"", result.output)
        return run if written and not run.cases else project.checked("npm test", run, result)


def _configures_eslint(project: ProjectShell) -> bool:
    return bool(project.inherited(*_ESLINT_CONFIGS)) or "eslintConfig" in manifest(project.read, project.folder)


def _uninstalled(project: ProjectShell) -> bool:
    own = manifest(project.read, project.folder)
    declared = own.get("devDependencies") or own.get("dependencies")
    return bool(declared) and not project.shell.environment.nearest(project.folder, ["node_modules"])


def _need(project: ProjectShell, tool: RequiredTool) -> None:
    project.need(replace(tool, fix=f"Run `npm install` {project.where}.") if _uninstalled(project) else tool)


def _npm(project: ProjectShell, arguments: list[str], env: dict[str, str] | None = None) -> Result:
    project.need(_NPM)
    result = project.run(["npm", *arguments], env)
    if result.exit_code == NOT_FOUND and _uninstalled(project):
        raise MissingTool(f"its script calls a program that is not installed. Run `npm install` {project.where}.")
    if result.exit_code == NOT_FOUND and (absent := re.search(r"\b(pnpm|yarn|bun|tsc): not found", result.output)):
        raise MissingTool(f"{absent[1]} is not installed. Install it, or set qa_gates.commands.")
    return result


NODE = Node()
