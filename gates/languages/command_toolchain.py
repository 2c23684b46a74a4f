"""Java, .NET, Ruby and Swift: their usual commands, where those are installed."""

import posixpath
import re
import shlex
from dataclasses import dataclass

from gates.core.result import Finding, MissingTool, Skipped
from gates.core.test_results import TestRun
from gates.languages.junit import read_junit
from gates.languages.project_shell import ProjectShell, Read, RequiredTool
from gates.languages.toolchain import Toolchain
from harness.sandbox.protocol import Result

_UNFETCHED = re.compile(
    r"in offline mode|Could not transfer artifact|available for offline mode|Unable to load the service index"
    r"|Run `bundle install`"
)
_NO_TESTS = re.compile(r"\b0 (examples|runs|tests), 0 \w+|Executed 0 tests|No test is available|no tests found")


@dataclass(frozen=True)
class BuildCommands:
    marker: str  # the local file that selects it; empty for always
    tool: RequiredTool
    build: str
    test: str
    reports: str = ""  # a pattern for the JUnit files that the tests leave
    offline: str = ""  # the option that keeps it off the network


class CommandToolchain(Toolchain):
    def __init__(
        self, name: str, suffix: str, manifests: tuple[str, ...], parser: str, *recipes: BuildCommands
    ) -> None:
        self.name = name
        self.suffixes = (suffix,)
        self.manifests = manifests
        self._parser = parser
        self._recipes = recipes

    def includes(self, read: Read, outer: str, inner: str) -> bool:
        """Maven's modules, Gradle's subprojects and the projects of a solution are built from the top."""
        listings = (read(posixpath.normpath(f"{outer}/{name}")) or b"" for name in ("pom.xml", *_GRADLE_SETTINGS))
        return self is DOTNET or (self is JAVA and any(posixpath.basename(inner).encode() in each for each in listings))

    def tools(self, project: ProjectShell) -> list[RequiredTool]:
        return [self._recipe(project).tool]

    def parses(self, project: ProjectShell, path: str) -> bool:
        if not self._parser or not project.finds(self._parser.split()[0]):
            raise Skipped("it has no parser of its own")
        return project.run([*self._parser.split(), project.local(path)]).ok

    def build(self, project: ProjectShell, files: list[str]) -> list[Finding]:
        recipe = self._recipe(project)
        if not recipe.build:
            raise Skipped("there is nothing to build")
        result = _run(project, recipe, recipe.build)
        errors = "\n".join(line for line in result.output.splitlines() if re.search(r"\berror\b", line, re.I))
        return [] if result.ok else project.findings(errors) or [project.failure(recipe.build, result)]

    def test(self, project: ProjectShell) -> TestRun:
        recipe = self._recipe(project)
        folder = project.shell.tree / project.folder
        if not recipe.reports:
            result = _run(project, recipe, recipe.test)
            ran_none = _NO_TESTS.search(result.output) or (
                self is DOTNET and result.ok and "Passed" not in result.output
            )
            return TestRun() if ran_none and result.ok else project.as_one_test(recipe.test, result)
        stale = {path: path.lstat().st_mtime_ns for path in folder.glob(recipe.reports)}
        result = _run(project, recipe, recipe.test)
        fresh = [path for path in sorted(folder.glob(recipe.reports)) if stale.get(path) != path.lstat().st_mtime_ns]
        reports = [path.read_bytes() for path in fresh if path.resolve() == path and path.is_file()]
        return project.checked(recipe.test, read_junit(project, reports), result)

    def _recipe(self, project: ProjectShell) -> BuildCommands:
        return next(recipe for recipe in self._recipes if not recipe.marker or project.has(recipe.marker))


def _run(project: ProjectShell, recipe: BuildCommands, command: str) -> Result:
    project.need(recipe.tool)
    result = project.run(shlex.split(f"{command} {recipe.offline * project.shell.sandbox.confines}"))
    if not result.ok and _UNFETCHED.search(result.output):
        raise MissingTool(f"its dependencies are not downloaded. Run `{command}` once {project.where}.")
    return result


def _tool(program: str, what: str) -> RequiredTool:
    return RequiredTool(program, "test_runner", f"Install {what}.")


def _gradle(marker: str, tool: RequiredTool, program: str) -> BuildCommands:
    command = f"{program} --no-daemon --console=plain"
    reports = "**/build/test-results/**/*.xml"
    return BuildCommands(
        marker, tool, f"{command} classes", f"{command} cleanTest test --continue", reports, "--offline"
    )


_GRADLE_SETTINGS = ("settings.gradle", "settings.gradle.kts")
_MAVEN_TEST = "mvn -B -q test -Dmaven.test.failure.ignore=true"
JAVA = CommandToolchain(
    "java",
    ".java",
    ("pom.xml", "build.gradle", "build.gradle.kts", *_GRADLE_SETTINGS),
    "",
    BuildCommands(
        "pom.xml", _tool("mvn", "Maven"), "mvn -B -q compile", _MAVEN_TEST, "**/surefire-reports/TEST-*.xml", "-o"
    ),
    _gradle("gradlew", _tool("java", "a JDK"), "sh gradlew"),
    _gradle("", _tool("gradle", "Gradle"), "gradle"),
)
DOTNET = CommandToolchain(
    "dotnet",
    ".cs",
    (".sln", ".slnx", ".csproj", ".fsproj"),
    "",
    BuildCommands("", _tool("dotnet", "the .NET SDK"), "dotnet build --nologo", "dotnet test --nologo"),
)
RUBY = CommandToolchain(
    "ruby",
    ".rb",
    ("Gemfile",),
    "ruby -c",
    BuildCommands(".rspec", _tool("bundle", "Ruby and Bundler"), "", "bundle exec rspec"),
    BuildCommands("spec/spec_helper.rb", _tool("bundle", "Ruby and Bundler"), "", "bundle exec rspec"),
    BuildCommands("", _tool("bundle", "Ruby and Bundler"), "", "bundle exec rake test"),
)
SWIFT = CommandToolchain(
    "swift",
    ".swift",
    ("Package.swift",),
    "swiftc -parse",
    BuildCommands("", _tool("swift", "Swift"), "swift build", "swift test"),
)
