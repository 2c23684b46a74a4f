"""Java: Maven or Gradle."""

import posixpath

from gates.languages.base.command_toolchain import BuildCommands, CommandToolchain
from gates.languages.base.project_shell import Read, RequiredTool
from gates.languages.base.test_syntax import (
    SELECTS,
    Dialect,
    Trick,
    marked,
)

_GRADLE_SETTINGS = ("settings.gradle", "settings.gradle.kts")
_MAVEN = BuildCommands(
    marker="pom.xml",
    tool=RequiredTool("mvn", "test_runner", "Install Maven."),
    build="mvn -B -q compile",
    test="mvn -B -q test -Dmaven.test.failure.ignore=true",
    reports="**/surefire-reports/TEST-*.xml",
    offline="-o",
)


def _gradle(marker: str, tool: RequiredTool, program: str) -> BuildCommands:
    command = f"{program} --no-daemon --console=plain"
    reports = "**/build/test-results/**/*.xml"
    return BuildCommands(
        marker, tool, f"{command} classes", f"{command} cleanTest test --continue", reports, "--offline"
    )


class Java(CommandToolchain):
    name = "java"
    version_command = "java -version"
    suffixes = (".java",)
    manifests = ("pom.xml", "build.gradle", "build.gradle.kts", *_GRADLE_SETTINGS)
    grammar = "tree_sitter_java"
    commands = (
        _MAVEN,
        _gradle("gradlew", RequiredTool("java", "test_runner", "Install a JDK."), "sh gradlew"),
        _gradle("", RequiredTool("gradle", "test_runner", "Install Gradle."), "gradle"),
    )
    test_syntax = Dialect(
        marked("method_declaration", r"@\w*Test\b"),
        r"(\w+\.)?(assert|verify|fail)",
        r"@Disabled|@Ignore|assume\w+\(",
    )
    tricks = (
        Trick(r"(^|/)pom\.xml$", r"<(skipTests|maven\.test\.\w+|testFailureIgnore)>\s*true|<exclude>.*Test", SELECTS),
        Trick(r"\.gradle(\.kts)?$", r"ignoreFailures|test\.enabled|excludeTestsMatching", SELECTS),
    )

    def includes(self, read: Read, outer: str, inner: str) -> bool:
        """Whether `outer` lists `inner` as a Maven module or Gradle subproject. Those are built from the top."""
        listings = (read(posixpath.normpath(f"{outer}/{name}")) or b"" for name in ("pom.xml", *_GRADLE_SETTINGS))
        return any(posixpath.basename(inner).encode() in listing for listing in listings)
