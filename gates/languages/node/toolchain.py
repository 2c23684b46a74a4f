"""Node and TypeScript: eslint, the build script or tsc, and the project's own tests."""

import json
import posixpath
import re
from dataclasses import replace

from gates.core.result import Finding, MissingTool, Skipped, ToolFailed
from gates.core.test_results import TestRun
from gates.languages.base.project_shell import ProjectShell, Read, RequiredTool
from gates.languages.base.toolchain import Toolchain
from gates.languages.node.package import builds_an_app, package_manager
from gates.languages.node.package import manifest as manifest
from gates.languages.node.package import scripts as scripts
from gates.languages.node.test_syntax import TEST_SYNTAX, TRICKS
from gates.suites.diagnosis import lacks_a_built_module, lacks_a_file, names_build_output
from gates.suites.node import run_node_tests, usual_node_tests
from gates.suites.preparation import uses_build_output
from gates.suites.running import missing_program
from harness.sandbox.protocol import Result

_NPM = RequiredTool("npm", "test_runner", "Install Node.js 20 or newer.")
_ESLINT = RequiredTool("eslint", "lint", "Add it with `npm install --save-dev eslint`.")
_BIOME = RequiredTool("biome", "lint", "Add it with `npm install --save-dev @biomejs/biome`.")
_TSC = RequiredTool("tsc", "build_check", "Add it with `npm install --save-dev typescript`.")
_ESLINT_CONFIGS = [
    *(f"eslint.config.{end}" for end in ("js", "mjs", "cjs", "ts", "mts", "cts")),
    *(f".eslintrc{end}" for end in ("", ".js", ".cjs", ".json", ".yml", ".yaml")),
]
_BIOME_ERROR = re.compile(r"^::error title=([^,]+),file=([^,]+),line=(\d+)[^:]*::(.*)$", re.M)
_PARSE_WITH_BABEL = """
const [file, language] = process.argv.slice(1);
const plugins = [language, "decorators", "decoratorAutoAccessors", ...(file.endsWith("ts") ? [] : ["jsx"])];
require("@babel/parser").parse(require("fs").readFileSync(file, "utf8"), { sourceType: "unambiguous", plugins });
"""
_TSC_ERROR = re.compile(r"^(.+?)\((\d+),\d+\): error (TS\d+): (.*)$", re.M)


class Node(Toolchain):
    name = "node"
    version_command = "node --version"
    suffixes = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
    manifests = ("package.json",)
    tests_need_build = True
    names_test_files = True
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

    def usual_commands(self, project: ProjectShell) -> dict[str, str]:
        commands = {"test_runner": usual_node_tests(project)}
        if _configures_eslint(project):
            commands["lint"] = "eslint FILES"
        if "build" in scripts(project.read, project.folder):
            commands["build_check"] = f"{package_manager(project, project.folder)} run build"
        elif project.has("tsconfig.json"):
            commands["build_check"] = "tsc --noEmit"
        return commands

    def tools(self, project: ProjectShell) -> list[RequiredTool]:
        typed = project.has("tsconfig.json") and "build" not in scripts(project.read, project.folder)
        if _uninstalled(project):  # until the packages are installed, there is no telling which tools they bring
            return [_NPM]
        tools = [_NPM]
        if _configures_eslint(project):
            tools.append(_ESLINT)
        if typed:
            tools.append(_TSC)
        return tools

    def parses(self, project: ProjectShell, path: str) -> bool:
        if b"@flow" in (project.read(path) or b"")[:2000]:
            return True  # only the project's own build can read Flow's type annotations
        if path.endswith((".js", ".mjs", ".cjs")) and project.finds("node"):
            # Check copies named .mjs and .cjs. Under its own name, `node --check` passes a file that uses `import`
            # without parsing it, if package.json sets no `type`.
            source = (project.read(path) or b"").decode(errors="replace")
            copies = (str(project.shell.give(f"s.{end}js", source)) for end in "mc")
            if any(project.run(["node", "--check", copy]).ok for copy in copies):
                return True
        language = "typescript" if path.endswith(("ts", "tsx")) else "flow"
        if project.finds("node") and project.run(["node", "-e", _PARSE_WITH_BABEL, project.local(path), language]).ok:
            return True
        _need(project, _TSC)
        options = ["--noEmit", "--noResolve", "--noLib", "--allowJs", "--jsx", "preserve", "--target", "esnext"]
        config = {"files": [str(project.shell.root / path)]}
        result = project.run(["tsc", "-p", str(project.shell.give("tsconfig.json", json.dumps(config))), *options])
        # With --noLib, tsc stops after parsing, so any error that names a file is a syntax error.
        return not _TSC_ERROR.search(result.output)

    def lint(self, project: ProjectShell, files: list[str]) -> list[Finding]:
        if not _configures_eslint(project) and project.inherited("biome.json", "biome.jsonc"):
            return _biome(project, files)
        _need(project, _ESLINT)
        if not _configures_eslint(project):
            raise Skipped("the project has no eslint configuration")
        report = project.shell.scratch / "eslint.json"
        linted = []
        for batch in project.batches(files):
            result = project.run(["eslint", "--format", "json", "--output-file", str(report), *batch])
            if not (written := project.shell.collect(report)):
                raise ToolFailed(project.failure("eslint", result).message)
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
            result = _run_build_script(project)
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

    def builds_before_tests(self, project: ProjectShell) -> bool:
        """Whether the tests use an earlier build's output. Without a rebuild they would pass whatever the change."""
        folder = project.shell.tree / project.folder
        outputs = ["dist", "build", "lib"] if (folder / "src").is_dir() else ["dist", "build"]
        present = [name for name in outputs if (folder / name).is_dir()]
        return bool(present) and uses_build_output(project, present)

    def may_lack_build(self, project: ProjectShell, run: TestRun) -> bool:
        if "build" not in scripts(project.read, project.folder):
            return False
        if names_build_output(project, run):
            return True
        unloaded = not run.has_named_tests or lacks_a_built_module(project, run)
        is_program = "bin" in manifest(project.read, project.folder)  # a test may run the built program
        return (unloaded or is_program or lacks_a_file(run)) and not builds_an_app(project)

    def test(self, project: ProjectShell) -> TestRun:
        try:
            return run_node_tests(project)
        except MissingTool as cause:
            if _uninstalled(project):
                raise _not_installed(project) from cause
            raise


def _biome(project: ProjectShell, files: list[str]) -> list[Finding]:
    _need(project, _BIOME)
    found = []
    for batch in project.batches(files):
        options = ["--reporter=github", "--no-errors-on-unmatched", "--max-diagnostics=none"]
        result = project.run_whole(["biome", "lint", *options, *batch])
        errors = [each for each in _BIOME_ERROR.findall(result.output) if each[0].startswith(("lint", "parse"))]
        if not result.ok and not errors:
            raise ToolFailed(project.failure("biome", result).message)
        found += [
            Finding(path=project.path(path), line=int(line), message=f"{rule}: {text}", subject=rule)
            for rule, path, line, text in errors
        ]
    return found


def _configures_eslint(project: ProjectShell) -> bool:
    return bool(project.inherited(*_ESLINT_CONFIGS)) or "eslintConfig" in manifest(project.read, project.folder)


def _uninstalled(project: ProjectShell) -> bool:
    own = manifest(project.read, project.folder)
    declared = own.get("devDependencies") or own.get("dependencies")
    return bool(declared) and not project.shell.environment.nearest(project.folder, ["node_modules"])


def _need(project: ProjectShell, tool: RequiredTool) -> None:
    project.need(replace(tool, fix=f"Run `npm install` {project.where}.") if _uninstalled(project) else tool)


def _not_installed(project: ProjectShell) -> MissingTool:
    return MissingTool(f"its packages are not installed. Run `npm install` {project.where}, or pass --install.")


def _run_build_script(project: ProjectShell) -> Result:
    manager = package_manager(project, project.folder)
    project.need(replace(_NPM, program=manager))
    result = project.run([manager, "run", "build"])
    if program := missing_program(result):
        if _uninstalled(project):
            raise _not_installed(project)
        if program in ("pnpm", "yarn", "bun", "bunx", "tsc"):
            raise MissingTool(f"{program} is not installed. Install it, or set qa_gates.commands.")
    return result


NODE = Node()
