"""What a toolchain offers."""

from collections.abc import Callable, Mapping

from gates.core.result import Finding, Skipped
from gates.core.test_results import TestRun
from gates.languages.base.project_shell import ProjectShell, Read, RequiredTool
from gates.languages.base.test_syntax import Dialect, Trick

WARNING = "warning: "
"""Starts the message of a lint finding that the linter itself would not fail on."""


class Toolchain:
    """How to lint, build and test one language.

    A method raises Skipped or MissingTool if it cannot make its check. In this base class they all do.
    """

    name = "repository"
    suffixes: tuple[str, ...] = ()
    manifests: tuple[str, ...] = ()  # file names, or suffixes such as `.csproj`
    needs_manifest = True
    tests_need_build = False  # whether `build` writes anything that tests may use
    names_test_files = False  # whether each test is reported with its file
    manifest_parsers: Mapping[str, Callable[[str], object]] = {}  # by file name; each raises ValueError
    version_command = ""  # prints the runtime's version on its first line
    grammar = ""  # a tree-sitter wheel, as `module` or `module:function`
    test_syntax: Dialect | None = None
    inline_tests = False  # whether tests stand in ordinary source files
    tricks: tuple[Trick, ...] = ()

    def grammar_of(self, path: str) -> str:
        return self.grammar

    def is_manifest(self, name: str) -> bool:
        return any(name == each or (each.startswith(".") and name.endswith(each)) for each in self.manifests)

    def makes_project(self, read: Read, path: str) -> bool:
        return self.is_manifest(path.rpartition("/")[2])

    def includes(self, read: Read, outer: str, inner: str) -> bool:
        """Whether the commands of the project in the folder `outer` also cover the one in `inner`."""
        return False

    def usual_commands(self, project: ProjectShell) -> dict[str, str]:
        """By gate, its command as a person would type it. Agents are told these."""
        return {}

    def tools(self, project: ProjectShell) -> list[RequiredTool]:
        """The programs that this project's gates need."""
        return []

    def parses(self, project: ProjectShell, path: str) -> bool:
        """Whether the language's own parser accepts a file that tree-sitter refused."""
        raise Skipped("it has no parser of its own")

    def lint(self, project: ProjectShell, files: list[str]) -> list[Finding]:
        """The linter's findings in these files. Each finding's `subject` is its rule."""
        raise Skipped("no linter is known. Set qa_gates.commands.lint")

    def build(self, project: ProjectShell, files: list[str]) -> list[Finding]:
        raise Skipped("no build is known. Set qa_gates.commands.build_check")

    def builds_before_tests(self, project: ProjectShell) -> bool:
        """Whether to build before the tests are even tried."""
        return self.tests_need_build

    def may_lack_build(self, project: ProjectShell, run: TestRun) -> bool:
        """Whether this run, of its own tests or a sibling's, may have failed for want of this project's build."""
        return self.tests_need_build

    def test(self, project: ProjectShell) -> TestRun:
        raise Skipped("no test command is known. Set qa_gates.commands.test_runner")
