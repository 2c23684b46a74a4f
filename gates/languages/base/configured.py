"""A command from `qa_gates.commands`, in the place of a toolchain's own."""

import shlex
from dataclasses import replace

from gates.core.result import Finding, MissingTool, Skipped
from gates.core.test_results import TestRun
from gates.languages.base.junit import read_junit
from gates.languages.base.project_shell import ProjectShell
from gates.languages.base.toolchain import Toolchain
from gates.suites.running import NOT_FOUND, run_steps
from gates.suites.steps import is_simple, step_in
from harness.sandbox.protocol import Result


class Configured(Toolchain):
    """Runs the user's command for a gate.

    In the command, `{files}` stands for the changed files, and `{junit}` for the file to write per-test results to.
    """

    tests_need_build = True

    def __init__(self, command: str) -> None:
        self.command = command
        self.program = next((word for word in command.split() if "=" not in word), "")

    def lint(self, project: ProjectShell, files: list[str]) -> list[Finding]:
        batches = project.batches(files) if "{files}" in self.command else [[]]
        if not batches:
            raise Skipped("no source file changed")
        found = []
        for batch in batches:
            result = self._run(project, self.command.replace("{files}", shlex.join(batch)))
            found += (
                [] if result.ok else project.findings(result.output) or [project.failure(f"`{self.command}`", result)]
            )
        return found

    def build(self, project: ProjectShell, files: list[str]) -> list[Finding]:
        # Report the failure as a whole. The output's lines may be mere warnings, and if the base had those too, the
        # failure would be excused with them.
        result = self._run(project, self.command.replace("{files}", shlex.join(map(project.local, files))))
        return [] if result.ok else [project.failure(f"`{self.command}`", result)]

    def test(self, project: ProjectShell) -> TestRun:
        if "{junit}" not in self.command:
            return self._observed(project)
        report = project.shell.scratch / "junit.xml"
        what = f"`{self.command}`"
        result = self._run(project, self.command.replace("{junit}", shlex.quote(str(report))))
        if written := project.shell.collect(report):
            run = read_junit(project, [written])
            return project.checked(what, run, result) if run.cases else run
        if result.ok:
            result = Result(1, f"It wrote no report to {{junit}}.\n{result.tail()}")
        return project.as_one_test(what, result)

    def _observed(self, project: ProjectShell) -> TestRun:
        """Run the command with hooks, to get per-test results from any known runner that it starts."""
        step = replace(step_in(project.folder, self.command), name=f"`{self.command}`")
        run = run_steps(project, [step], ("python", "node"))
        if run.having("failed") and not is_simple(step.command) and not project.only:
            run.itemised = False  # an old failure may hide a new one in another part of the command
        return run

    def _run(self, project: ProjectShell, command: str) -> Result:
        result = project.run(command, shown=self.command)
        # A missing script of the project's own is a failure. Only a missing program on PATH is a missing tool.
        absent = "/" not in self.program and f"{self.program}: command not found" in result.output
        if result.exit_code == NOT_FOUND and absent:
            raise MissingTool(f"{self.program} is not installed. Install it, or change qa_gates.commands.")
        return result
