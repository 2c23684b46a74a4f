"""Swift: `swift build` and `swift test`."""

from gates.languages.base.command_toolchain import BuildCommands, CommandToolchain
from gates.languages.base.project_shell import RequiredTool
from gates.languages.base.test_syntax import (
    Dialect,
    either,
    marked,
    named,
)

_SWIFT = RequiredTool("swift", "test_runner", "Install Swift.")


class Swift(CommandToolchain):
    name = "swift"
    suffixes = (".swift",)
    manifests = ("Package.swift",)
    grammar = "tree_sitter_swift"
    syntax_command = "swiftc -parse"
    commands = (BuildCommands("", _SWIFT, "swift build", "swift test"),)
    test_syntax = Dialect(
        either(named("function_declaration", "test"), marked("function_declaration", "@Test")),
        r"XCTAssert|XCTFail|#expect|#require",
        r"XCTSkip|\.disabled\(|XCTExpectFailure|withKnownIssue",
    )
