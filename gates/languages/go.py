"""Go: golangci-lint or `go vet`, `go build` and `go test`."""

import json
import os
import posixpath
import re
from collections import defaultdict

from platformdirs import user_cache_dir

from gates.core.result import Finding, MissingTool, Skipped
from gates.core.test_results import Case, Outcome, TestRun
from gates.languages.base.project_shell import ProjectShell, RequiredTool
from gates.languages.base.test_syntax import (
    EXITS,
    FORGES,
    SELECTS,
    Dialect,
    Trick,
    named,
)
from gates.languages.base.toolchain import Toolchain
from harness.sandbox.protocol import Result

_GO = RequiredTool("go", "test_runner", "Install Go from your system's packages, or from go.dev/dl.")
_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_UNFETCHED = re.compile(r"module lookup disabled by GOPROXY=off|dial tcp|x509: ")
_TOO_OLD = re.compile(r"requires [Gg]o (>= )?1\.\d+|invalid go version|unknown directive: toolchain")
_NEWER_LIBRARY = re.compile(r"package (slices|maps|cmp|iter|unique|log/slog|math/rand/v2) is not in (GOROOT|std)")
_NOT_COMPILED = re.compile(r"^vet: |^\S*/vet: |\(typecheck\)$|no required module|is not in (GOROOT|std)", re.M)


class Go(Toolchain):
    name = "go"
    version_command = "go version"
    suffixes = (".go",)
    manifests = ("go.mod",)
    grammar = "tree_sitter_go"
    test_syntax = Dialect(
        named("function_declaration", "(Test(?!Main$)|Fuzz|Example)"),
        r"\w+\.(Errorf?|Fatalf?|Fail|FailNow)\((?!\))|\w+\.Fail(Now)?\(|(assert|require|is|qt)\.\w+\(|assert\w*\(",
        r"\b\w+\.Skip(f|Now)?\(|recover\(\)",
    )
    tricks = (
        Trick(r"_test\.go$", r"\bos\.Exit\(0\)|syscall\.Exit\(", EXITS),
        Trick(
            r"_test\.go$", r"^//\s?(go:build|\+build)\b", "leaves the file's tests out of the build", in_new_files=False
        ),
        Trick(r"\.go$", r'"test\.(run|skip|short|list)"', SELECTS),
        Trick(r"\.go$", r"--- PASS: ", FORGES),
    )

    def usual_commands(self, project: ProjectShell) -> dict[str, str]:
        return {"lint": "go vet ./...", "build_check": "go build ./...", "test_runner": "go test ./..."}

    def tools(self, project: ProjectShell) -> list[RequiredTool]:
        return [_GO]

    def parses(self, project: ProjectShell, path: str) -> bool:
        project.need(RequiredTool("gofmt", "syntax_check", _GO.fix))
        return project.run(["gofmt", "-e", "-l", project.local(path)]).ok

    def lint(self, project: ProjectShell, files: list[str]) -> list[Finding]:
        packages = sorted({posixpath.dirname(project.local(path)) for path in files})
        # With `/...`, Go skips a folder whose files are all excluded from the build, instead of failing on it.
        packages = [f"{package}/..." if package != "." else package for package in packages]
        golangci = project.finds("golangci-lint")
        whole = ["--max-issues-per-linter=0", "--max-same-issues=0", "--allow-parallel-runners"]
        result = _run(project, ["golangci-lint", "run", *whole, *packages] if golangci else ["go", "vet", *packages])
        if result.ok or re.search(r"matched no packages|no Go files|constraints exclude all", result.output):
            return project.findings(result.output)
        if _NOT_COMPILED.search(result.output) or not _run(project, ["go", "build", "-o", os.devnull, "./..."]).ok:
            raise Skipped("the code does not compile, which build_check or test_runner reports")
        return project.findings(result.output) or [project.failure("golangci-lint" if golangci else "go vet", result)]

    def build(self, project: ProjectShell, files: list[str]) -> list[Finding]:
        result = _run(project, ["go", "build", "-o", os.devnull, "./..."])
        if result.ok or re.fullmatch(r"go: no (main )?packages to build\s*", result.output):
            return []
        return project.findings(result.output) or [project.failure("go build", result)]

    def test(self, project: ProjectShell) -> TestRun:
        result = _run(project, ["go", "test", "-json", "-count=1", "-vet=off", "./..."])
        if "matched no packages" in result.output:
            return TestRun()
        outcomes: dict[tuple[str, str], Outcome] = {}  # by package and test
        printed: dict[tuple[str, str], str] = defaultdict(str)
        plain = ""  # what the compiler said
        for line in result.output.splitlines():
            event = json.loads(line) if line.startswith('{"') else {"Output": line + "\n"}
            key = event.get("Package", ""), event.get("Test", "")
            if unbuilt := re.match(r"FAIL\s+(\S+) \[(build|setup) failed\]", event.get("Output", "")):
                outcomes[unbuilt[1], ""] = "failed"
            elif not key[0]:
                plain += event.get("Output", "")
            elif event["Action"] == "run":
                outcomes[key] = "failed"  # a test that starts and never reports an end has failed
            elif event["Action"] in _OUTCOMES:
                outcomes[key] = _OUTCOMES[event["Action"]]
            elif not re.match(r"\s*(===|---) ", event.get("Output", "")):
                printed[key] += event.get("Output", "")
        return project.checked("go test", _cases(project, outcomes, printed, plain), Result(result.exit_code, plain))


def _run(project: ProjectShell, command: list[str]) -> Result:
    project.need(_GO)
    env = {"GOFLAGS": "-buildvcs=false"}
    if project.shell.sandbox.confines:  # share no build cache, as one command could poison it for the next
        env["GOPROXY"] = "off"
    else:
        env["GOCACHE"] = os.environ.get("GOCACHE") or user_cache_dir("go-build")
    result = project.run_whole(command, env)
    own = "\n".join(line for line in result.output.splitlines() if not line.startswith('{"Time"'))
    if not result.ok and _UNFETCHED.search(own):
        raise MissingTool(f"its modules are not downloaded. Run `go mod download` {project.where}.")
    if not result.ok and (_NEWER_LIBRARY.search(own) or (_TOO_OLD.search(own) and not project.findings(own))):
        raise MissingTool("it needs a newer Go than is installed. Install one from go.dev/dl.")
    return result


def _cases(
    project: ProjectShell, outcomes: dict[tuple[str, str], Outcome], printed: dict[tuple[str, str], str], plain: str
) -> TestRun:
    declared = re.search(rb'^module\s+"?([^\s"]+)', project.read(project.path("go.mod")) or b"", re.M)
    module = declared[1].decode() if declared else ""
    run = TestRun()
    sources: dict[str, list[str]] = defaultdict(list)  # by folder
    for path in sorted(path for path in project.files if path.endswith(".go")):
        sources[posixpath.dirname(path) or "."].append(path)
    homes: dict[tuple[str, str], str] = {}
    for folder in {project.path("." + package.removeprefix(module)) for package, _ in outcomes}:
        for path in (path for path in sources[folder] if path.endswith("_test.go")):
            homes |= {
                (folder, name.decode()): path for name in re.findall(rb"\nfunc (\w+)\(", project.read(path) or b"")
            }
    explained = {package for (package, test), outcome in outcomes.items() if test and outcome == "failed"}
    for (package, test), outcome in outcomes.items():
        folder = project.path("." + package.removeprefix(module))
        path = homes.get((folder, test.partition("/")[0]), folder)
        if not test and (outcome != "failed" or package in explained):
            continue
        case = Case(path=path, outcome=outcome)
        if outcome == "failed":
            said = printed[package, test] if test else plain + printed[package, test]
            line = re.search(rf"\b{re.escape(posixpath.basename(path))}:(\d+)", said)
            case.message = said.strip()[:1000] or "a subtest failed"
            case.line = int(line[1]) if line else 0
            case.related = [other for other in sources[folder] if not other.endswith("_test.go")]
        run.add(f"{path}::{test}" if test else path, case)
    return run
