""".NET: `dotnet build` and `dotnet test`."""

from gates.languages.base.command_toolchain import BuildCommands, CommandToolchain
from gates.languages.base.project_shell import Read, RequiredTool
from gates.languages.base.test_syntax import (
    SELECTS,
    Dialect,
    Trick,
    marked,
)
from harness.sandbox.protocol import Result

_SDK = RequiredTool("dotnet", "test_runner", "Install the .NET SDK.")


class DotNet(CommandToolchain):
    name = "dotnet"
    suffixes = (".cs",)
    manifests = (".sln", ".slnx", ".csproj", ".fsproj")
    grammar = "tree_sitter_c_sharp"
    commands = (BuildCommands("", _SDK, "dotnet build --nologo", "dotnet test --nologo"),)
    test_syntax = Dialect(
        marked("method_declaration", r"\b(Fact|Theory|Test\w*)\b"),
        r"\w*Assert\.|.*\.Should",
        r"Skip=|[\[,.]Ignore\b",
    )
    tricks = (Trick(r"\.[cf]sproj$", r"<IsTestProject>\s*false|<VSTestTestCaseFilter>", SELECTS, in_new_files=False),)

    def includes(self, read: Read, outer: str, inner: str) -> bool:
        """Always true, because the projects of a solution are built from its top folder."""
        return True

    def ran_no_test(self, result: Result) -> bool:
        return super().ran_no_test(result) or "Passed" not in result.output
