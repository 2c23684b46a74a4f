"""A toolchain that only runs a language's usual build and test commands, where those are installed."""

import re
import shlex
from dataclasses import dataclass

from gates.core.result import Finding, MissingTool, Skipped
from gates.core.test_results import TestRun
from gates.languages.base.junit import read_junit
from gates.languages.base.project_shell import ProjectShell, RequiredTool
from gates.languages.base.toolchain import Toolchain
from harness.sandbox.protocol import Result

_UNFETCHED = re.compile(
    r"in offline mode|Could not transfer artifact|available for offline mode|Unable to load the service index"
    r"|Run `bundle install`"
)
_NO_TESTS = re.compile(r"\b0 (examples|runs|tests), 0 \w+|Executed 0 tests|No test is available|no tests found")


@dataclass(frozen=True)
class BuildCommands:
    marker: str  # these commands apply if the project has this file, or always if it is empty
    tool: RequiredTool
    build: str
    test: str
    reports: str = ""  # a pattern for the JUnit files that the tests leave
    offline: str = ""  # the option that keeps it off the network


class CommandToolchain(Toolchain):
    commands: tuple[BuildCommands, ...] = ()  # the first whose marker is present applies
    syntax_command = ""  # takes a file, and fails if that does not parse

    def ran_no_test(self, result: Result) -> bool:
        return bool(_NO_TESTS.search(result.output))

    def usual_commands(self, project: ProjectShell) -> dict[str, str]:
        commands = self._commands_for(project)
        named = {"build_check": commands.build, "test_runner": commands.test}
        return {gate: f"{command} {commands.offline}".strip() for gate, command in named.items() if command}

    def tools(self, project: ProjectShell) -> list[RequiredTool]:
        return [self._commands_for(project).tool]

    def parses(self, project: ProjectShell, path: str) -> bool:
        if not self.syntax_command and any(self.is_manifest(file.rpartition("/")[2]) for file in project.files):
            return not self.build(project, [])  # the language has no separate parser, so ask its compiler
        if not self.syntax_command or not project.finds(self.syntax_command.split()[0]):
            raise Skipped("it has no parser of its own")
        return project.run([*self.syntax_command.split(), project.local(path)]).ok

    def build(self, project: ProjectShell, files: list[str]) -> list[Finding]:
        commands = self._commands_for(project)
        if not commands.build:
            raise Skipped("there is nothing to build")
        result = _run(project, commands, commands.build)
        errors = "\n".join(line for line in result.output.splitlines() if re.search(r"\berror\b", line, re.I))
        return [] if result.ok else project.findings(errors) or [project.failure(commands.build, result)]

    def test(self, project: ProjectShell) -> TestRun:
        commands = self._commands_for(project)
        folder = project.shell.tree / project.folder
        if not commands.reports:
            result = _run(project, commands, commands.test)
            return TestRun() if result.ok and self.ran_no_test(result) else project.as_one_test(commands.test, result)
        stale = {path: path.lstat().st_mtime_ns for path in folder.glob(commands.reports)}
        result = _run(project, commands, commands.test)
        fresh = [path for path in sorted(folder.glob(commands.reports)) if stale.get(path) != path.lstat().st_mtime_ns]
        reports = [path.read_bytes() for path in fresh if path.resolve() == path and path.is_file()]
        return project.checked(commands.test, read_junit(project, reports), result)

    def _commands_for(self, project: ProjectShell) -> BuildCommands:
        return next(commands for commands in self.commands if not commands.marker or project.has(commands.marker))


def _run(project: ProjectShell, commands: BuildCommands, command: str) -> Result:
    project.need(commands.tool)
    offline = commands.offline if project.shell.sandbox.confines else ""
    result = project.run(shlex.split(f"{command} {offline}"))
    if not result.ok and _UNFETCHED.search(result.output):
        raise MissingTool(f"its dependencies are not downloaded. Run `{command}` once {project.where}.")
    return result
