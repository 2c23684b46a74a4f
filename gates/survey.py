"""The projects of a repository and the tools that they lack, for `maestro doctor` and `maestro init`."""

from dataclasses import dataclass

from gates.core.settings import GateSettings
from gates.languages.base.project_shell import RequiredTool
from gates.worktree import worktree_context
from harness.git.repository import Repository
from harness.sandbox.registry import open_sandbox


@dataclass(frozen=True)
class Surveyed:
    folder: str
    language: str
    missing: list[RequiredTool]


def survey(repository: Repository, settings: GateSettings) -> list[Surveyed]:
    """Each project in the repository, with the tools that it lacks. This runs none of the project's code."""
    with worktree_context(repository, repository.resolve("HEAD"), settings, open_sandbox("none")) as ctx:
        found = []
        for project in ctx.head.projects:
            project_shell = ctx.head.project_shell(project, "test_runner")
            toolchain = project.toolchain
            used = (tool for tool in toolchain.tools(project_shell) if ctx.head.tools(project, tool.gate) is toolchain)
            missing = [tool for tool in used if settings.enabled(tool.gate) and not project_shell.finds(tool.program)]
            found.append(Surveyed(project.folder, toolchain.name, missing))
        return found
