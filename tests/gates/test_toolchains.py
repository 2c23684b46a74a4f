"""A clean and a broken project on each real toolchain."""

import json
import os

import pytest

from tests.kit import CALC, RIGHT, needs

PYTHON = CALC | {"calc.py": RIGHT}
TYPESCRIPT = {
    ".gitignore": "node_modules\n",
    "package.json": json.dumps({"type": "module", "scripts": {"test": "vitest run"}}),
    "tsconfig.json": json.dumps(
        {"compilerOptions": {"strict": True, "types": [], "lib": ["es5"]}, "files": ["add.ts"]}
    ),
    "eslint.config.js": 'export default [{ files: ["*.js"], rules: { "no-undef": "error" } }];\n',
    "add.ts": "export const add = (a: number, b: number): number => a + b;\n",
    "add.test.ts": (
        'import { expect, it } from "vitest";\nimport { add } from "./add";\n\n'
        'it("adds", () => {\n  expect(add(1, 2)).toBe(3);\n});\n'
    ),
}
GO = {
    "go.mod": "module calc\n\ngo 1.19\n",
    "sum/add.go": "package sum\n\nfunc Add(a, b int) int { return a + b }\n",
    "sum/add_test.go": (
        'package sum\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) {\n'
        '\tif got := Add(1, 2); got != 3 {\n\t\tt.Errorf("got %d", got)\n\t}\n}\n'
    ),
}
RUST = {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n\n[lib]\ndoctest = false\n',
    "src/lib.rs": "pub mod sum;\n",
    "src/sum.rs": (
        "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n\n#[cfg(test)]\nmod tests {\n"
        "    #[test]\n    fn adds() {\n        assert_eq!(super::add(1, 2), 3);\n    }\n}\n"
    ),
}


def changed(files, path, old, new):
    assert old in files[path]
    return {path: files[path].replace(old, new)}


def faults(result):
    return [(each.path, each.line) for each in result.findings]


def assert_clean(results):
    statuses = {
        name: results[name].status for name in ("syntax_check", "lint", "build_check", "test_runner") if name in results
    }
    assert list(statuses.values()) == ["passed"] * 4, results
    assert not any(result.blocks for result in results.values()), results


def test_python(project, command, gate):
    project.commit(PYTHON)
    assert_clean(command(base=None))
    project.write({"calc.py": RIGHT.replace("a + b", "a - b"), "a.py": "print(x)\n", "b.py": "\nreturn 1\n"})
    assert ("a.py", 1) in faults(gate("lint"))
    assert faults(gate("build_check")) == [("b.py", 2)]
    assert faults(command("test_runner")["test_runner"]) == [("tests/test_add.py", 5)]


@needs("npm")
def test_typescript(project, command, gate, node_modules):
    project.commit(TYPESCRIPT)
    (project.root / "node_modules").symlink_to(node_modules)
    assert_clean(command(base=None))
    project.write(
        {"newest.ts": "export class Box { static accessor value = 1 }\nexport type Later = import('./add').T[];\n"}
    )
    assert gate("syntax_check").status == "passed"
    project.write(
        {"a.js": "\nmissing();\n", "add.ts": "\nexport const add = (a: number, b: number): string => a - b;\n"}
    )
    assert faults(gate("lint")) == [("a.js", 2)]
    assert faults(command("build_check")["build_check"]) == [("add.ts", 2)]
    (finding,) = gate("test_runner", base=None, build_check=False).findings
    assert (finding.subject, finding.related) == ("add.test.ts::adds", ("add.ts",))


@needs("go")
def test_go(project, command, gate):
    project.commit(GO)
    assert_clean(command(base=None, sandbox="bwrap", timeout=300))
    project.write({"sum/log.go": 'package sum\n\nimport "fmt"\n\nfunc Log() { fmt.Printf("%d", "a") }\n'})
    assert faults(gate("lint")) == [("sum/log.go", 5)]
    project.write({"sum/log.go": "package sum\n\nvar X int = missing\n"})
    assert faults(command()["build_check"]) == [("sum/log.go", 3)]
    project.write({"sum/log.go": None} | changed(GO, "sum/add.go", "a + b", "a - b"))
    (finding,) = gate("test_runner").findings
    assert (finding.subject, finding.line, "got -1" in finding.message) == ("sum/add_test.go::TestAdd", 7, True)
    project.write({"sum/exit.go": 'package sum\n\nimport "os"\n\nfunc init() { os.Exit(0) }\n'})
    assert [each.subject for each in gate("test_integrity").findings] == ["sum/add_test.go::TestAdd"]


@needs("cargo", "cargo-clippy")
def test_rust(project, command, gate):
    project.commit(RUST)
    assert_clean(command(base=None, sandbox="bwrap", timeout=300))
    project.write({"src/lib.rs": "pub mod sum;\npub fn empty(v: &[i32]) -> bool {\n    v.len() == 0\n}\n"})
    assert [(each.subject, each.line) for each in gate("lint").findings] == [("clippy::len_zero", 3)]
    project.write({"src/lib.rs": 'pub mod sum;\npub const X: i32 = "a";\n'})
    assert faults(command()["build_check"]) == [("src/lib.rs", 2)]
    project.write(RUST | changed(RUST, "src/sum.rs", "a + b", "a - b"))
    (finding,) = gate("test_runner").findings
    assert (finding.subject, finding.line) == ("src/sum.rs::tests::adds", 9)
    project.write(changed(RUST, "src/sum.rs", "a + b", "std::process::exit(a + b - 3)"))
    assert "ended before its tests did" in gate("test_runner", base=None).findings[0].message
    assert project.git("status", "--porcelain") == " M src/sum.rs\n"


@pytest.mark.parametrize(
    ("manifest", "program"), [("App.csproj", "dotnet"), ("Gemfile", "bundle"), ("Package.swift", "swift")]
)
def test_other_languages_run_their_usual_command(project, gate, tmp_path, monkeypatch, manifest, program):
    """The program is a stand-in, which shows only that it is called and that its failure counts."""
    (tmp_path / program).write_text('#!/bin/sh\necho "called with $*"\nexit 1\n')
    (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    project.commit({manifest: ""})
    (finding,) = gate("test_runner", base=None).findings
    assert "called with" in finding.message and "test" in finding.message.partition("called with")[2]


@needs("node", "go")
def test_the_toolchain_that_is_first_on_the_users_path_is_the_one_that_runs(project, command, maestro, tmp_path):
    (tmp_path / "go").write_text("#!/bin/sh\necho the chosen Go\nexit 1\n")
    (tmp_path / "go").chmod(0o755)
    maestro.env["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    project.commit(GO)
    assert "the chosen Go" in command("build_check", base=None)["build_check"].findings[0].message
