import json

import pytest

from tests.kit import CALC, needs

NODE = {
    "web/package.json": json.dumps({"type": "module", "scripts": {"test": "node --test"}}),
    "web/sum.js": "export const sum = (a, b) => a + b;\n",
    "web/sum.test.js": (
        'import test from "node:test";\nimport assert from "node:assert";\nimport { sum } from "./sum.js";\n'
        'test("sums", () => assert.equal(sum(1, 2), 3));\ntest("is old and broken", () => assert.fail());\n'
    ),
}


@pytest.mark.parametrize(
    ("path", "source"),
    [("x.py", "def f():\n    a = 1\n      b = 2\n"), ("x.py", "\n\nf(a=1, 2)\n"), ("x.ts", "\n\nconst x: = ;\n")],
)
def test_a_syntax_error_is_found_with_its_line_and_stops_the_later_gates(project, gates, path, source):
    project.commit(CALC).write({path: source})
    results = gates()
    assert list(results) == ["syntax_check"]
    assert (results["syntax_check"].findings[0].path, results["syntax_check"].findings[0].line) == (path, 3)


def test_old_findings_are_reported_and_only_new_ones_block(project, gates):
    project.commit({**CALC, "old.py": "import os\n"}).write({"old.py": "X = 1\nimport os\n"})
    results = gates()
    assert not any(result.blocks for result in results.values())
    assert [len(results[name].known) for name in ("lint", "test_runner")] == [1, 1]
    assert gates(base=None)["lint"].status == "failed"

    project.write({"tests/test_new.py": "def test_new():\n    assert 1 == 2\n"})
    (finding,) = gates()["test_runner"].findings
    assert (finding.subject, finding.line) == ("tests/test_new.py::test_new", 2)


def test_no_tests_collected_is_skipped_not_passed(project, gates):
    project.commit({"a.py": "A = 1\n"}).write({"a.py": "A = 2\n"})
    assert gates()["test_runner"].status == "skipped"


@needs("npm")
@pytest.mark.parametrize("sandbox", ["none", "bwrap"])
def test_node_tests_are_compared_one_by_one(project, gates, sandbox):
    project.commit(CALC | NODE).write({"web/sum.js": "export const sum = (a, b) => a - b;\n"})
    result = gates(sandbox=sandbox)["test_runner"]
    assert [(each.subject, each.related) for each in result.findings] == [("web/sum.test.js::sums", ("web/sum.js",))]
    assert [each.subject for each in result.known] == ["web/sum.test.js::is old and broken"]


def test_a_new_secret_is_found_and_never_shown_whole(project, maestro):
    key = "ghp_" + "Qx7Lm2Zr9Tb4Wk8Hn3Vd6Yc1Js5Fp0GaEu4R"
    project.commit(CALC).write({"settings.txt": f"\ntoken: {key}\n"})
    ran = maestro("gates", "--repo", project.root, "--base", "HEAD", "--only", "secretscan", "--json")
    assert (ran.code, ran.json["passed"], ran.json["gates"][0]["findings"][0]["line"]) == (1, False, 2), ran
    assert key not in ran.out
