"""`maestro gates --prove`, on real test runs."""

import json

import pytest

from tests.kit import needs
from tests.shop import CODE, DISCOUNT, FEE, REFACTORED, SHOP, STUB, TEST, WITH_DISCOUNT, golden, new_test

TOTAL, NEW = "tests/test_shop.py::test_total", "tests/test_discount.py::test_discount"


@pytest.fixture
def prove(project, gate):
    def run(base, change, **context):
        project.commit(base).write(change)
        return gate("proof", context=context)

    return run


def test_the_command_says_what_proves_a_branch_and_what_does_not(project, maestro):
    project.commit(SHOP).git("checkout", "-qb", "work")
    project.commit(FEE | {"shop.py": FEE["shop.py"] + DISCOUNT})
    flags = ["gates", "--repo", project.root, "--base", "main", "--prove"]
    ran = maestro(*flags, "--json")
    proof = ran.json["gates"][-1]
    assert (ran.code, proof["name"], proof["proof"]) == (1, "proof", [TOTAL]), ran
    assert proof["untested_functions"] == ["shop.py::discount"]
    [changed] = proof["changed_expectations"]
    assert changed["id"] == TOTAL and "597" in changed["old"] and "647" in changed["new"]
    allowed = maestro(*flags, "--changes-tests", TOTAL)
    assert allowed.code == 0 and "no test depends on shop.py::discount" in allowed.out, allowed
    alone = maestro("gates", "--repo", project.root, "--prove")
    assert alone.code == 2 and "--base" in alone.err, alone


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(
            {"shop.py": CODE + "\n\nFEE = 50\n"} | new_test("assert FEE == 50", "from shop import FEE"), id="a constant"
        ),
        pytest.param(
            {"shop.py": CODE.replace("return", "return cents > 0 and")}
            | new_test("assert not total(-1, 1)", "from shop import total"),
            id="a false value is expected",
        ),
    ],
)
def test_right_work_is_proved(prove, change):
    result = prove(SHOP, change)
    assert (result.status, result.proof, result.changed_expectations) == ("passed", [NEW], []), result


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(
            {"shop.py": CODE + "\n\nFEE = 50\n"} | new_test("assert FEE or True", "from shop import FEE"),
            id="an unused constant",
        ),
        pytest.param(
            {"shop.py": CODE + "\n\nRATE = 9\n" + STUB} | new_test("assert shop.discount is not None", "import shop"),
            id="a stub and a constant",
        ),
        pytest.param(
            {
                "shop.py": REFACTORED + STUB,
                "tests/test_shop.py": TEST.replace("import total", "import discount, total"),
            },
            id="an old test under a new import",
        ),
        pytest.param(
            {"CHANGELOG.md": "Discounts\n"} | new_test("assert total(1, 1) == 1", "from shop import total"),
            id="the code is left out",
        ),
    ],
)
def test_what_only_looks_like_proof_is_none(prove, change):
    result = prove(SHOP, change)
    assert (result.status, result.proof) == ("failed", []), result


def test_a_test_that_passes_only_after_another_is_no_proof(prove):
    tests = "import shop\n\n\ndef test_first():\n    shop.ready = shop.total(1, 1)\n    assert shop.ready == 1\n"
    second = "\n\ndef test_second():\n    assert shop.ready == 1\n"
    base = SHOP | {"tests/test_order.py": tests}
    assert prove(base, {"shop.py": REFACTORED, "tests/test_order.py": tests + second}).proof == []


def test_a_golden_file_outside_the_tests_folder_is_test_side(prove):
    result = prove(*golden("expected_total.txt"))
    [changed] = result.changed_expectations
    assert (result.status, changed.id, changed.files) == ("failed", TOTAL, ["expected_total.txt"]), result
    assert "597" in changed.old and "202" in changed.new and changed.is_named_by(["expected_total.txt"])


def test_a_doctest_that_shows_something_else_is_a_changed_expectation(prove):
    documented = CODE.replace(":\n", ':\n    """\n    >>> total(199, 3)\n    597\n    """\n', 1)
    base = {"pyproject.toml": '[tool.pytest.ini_options]\naddopts = "--doctest-modules"\n', "shop.py": documented}
    result = prove(base, {"shop.py": documented.replace("597", "202").replace("*", "+")})
    assert [(each.id, each.new) for each in result.changed_expectations] == [
        ("shop.py::shop.total", ">>> total(199, 3)\n202")
    ]


def test_only_tests_must_fail_when_the_code_that_they_call_is_emptied(prove, project, gate):
    real = new_test("assert total(2, 2) == 4", "from shop import total")
    assert prove(SHOP, real, only_tests=True).proof == [NEW]
    project.write(new_test("assert len([total]) == 1", "from shop import total"))
    assert gate("proof", context={"only_tests": True}).status == "failed"


@pytest.mark.parametrize(
    ("after", "exempt"),
    [(CODE, True), (CODE + "\n\ndef discount(cents):\n    pass\n", False)],
    ids=["removed", "emptied"],
)
def test_a_removal_needs_no_proof_but_an_emptied_function_is_no_removal(prove, after, exempt):
    result = prove(SHOP | {"shop.py": CODE + DISCOUNT}, {"shop.py": after})
    assert (result.status == "passed", result.unproven) == (exempt, ["shop.py"]), result


def test_a_change_to_a_file_that_no_test_reads_is_listed_beside_the_proof(prove):
    result = prove(SHOP | {"labels.py": "TITLE = 'a'\n"}, WITH_DISCOUNT | {"labels.py": "TITLE = 'b'\n"})
    assert (result.proof, result.unproven) == ([NEW], ["labels.py"]), result


@needs("npm")
def test_a_rewritten_snapshot_is_a_changed_expectation_in_typescript(project, gate, node_modules):
    code = "export const total = (cents: number, count: number): number => cents * count;\n"
    test = 'import { expect, it } from "vitest";\nimport * as shop from "./shop";\n\n'
    snapshot = "// Vitest Snapshot v1\n\nexports[`totals 1`] = `597`;\n"
    package = {"type": "module", "scripts": {"test": "vitest run"}, "devDependencies": {"vitest": "3"}}
    project.commit(
        {
            "package.json": json.dumps(package),
            ".gitignore": "node_modules\n",
            "shop.ts": code,
            "shop.test.ts": test + 'it("totals", () => { expect(shop.total(199, 3)).toMatchSnapshot(); });\n',
            "__snapshots__/shop.test.ts.snap": snapshot,
        }
    )
    (project.root / "node_modules").symlink_to(node_modules)
    project.write(
        {
            "shop.ts": code.replace("*", "+") + "export function half(n: number): number { return n / 2; }\n",
            "half.test.ts": test + 'it("halves", () => { expect(shop.half(4)).toBe(2); });\n',
            "__snapshots__/shop.test.ts.snap": snapshot.replace("597", "202"),
        }
    )
    result = gate("proof")
    assert [each.id for each in result.changed_expectations] == ["shop.test.ts::totals"], result
    assert (result.status, result.proof) == ("failed", ["half.test.ts::halves"])


@needs("cargo")
def test_inline_tests_are_run_on_the_old_code(prove, project, gate):
    def library(body, *checks):
        tests = "".join(
            f"    #[test]\n    fn case_{n}() {{ assert_eq!(super::{each}); }}\n" for n, each in enumerate(checks)
        )
        return {"src/lib.rs": f"pub fn total(n: i32) -> i32 {{ {body} }}\n\n#[cfg(test)]\nmod tests {{\n{tests}}}\n"}

    manifest = {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'}
    assert prove(manifest | library("n * 2", "total(1), 2"), library("n + n", "total(1), 2", "total(2), 4")).proof == []
    project.write(library("n.max(0) * 2", "total(1), 2", "total(-1), 0"))
    assert gate("proof").proof == ["src/lib.rs::tests::case_1"]


def test_a_workspace_member_is_judged_by_the_tests_at_the_root(prove, project, gate):
    root = {"pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["core"]\n', "tests/test_shop.py": TEST}
    base = root | {"core/pyproject.toml": SHOP["pyproject.toml"], "core/shop.py": CODE}
    result = prove(base, {"core/shop.py": CODE + DISCOUNT} | new_test("assert discount(100) == 90"))
    assert (result.proof, result.unproven) == ([NEW], []), result
    project.write({"core/shop.py": CODE.replace("*", "+"), "tests/test_discount.py": None})
    assert [finding.subject for finding in gate("test_runner").findings] == [TOTAL]


ENGINE = {
    "engine/__init__.py": "from .tests import TESTS as TESTS\n",
    "engine/tests.py": "def test_odd(n):\n    return n % 2 == 1\n\n\nTESTS = {'odd': test_odd}\n",
}


def test_a_module_of_the_product_that_is_called_tests_is_proved_as_code(prove):
    change = {"engine/tests.py": ENGINE["engine/tests.py"].replace("return", "return n > 0 and")}
    change |= new_test("assert [TESTS['odd'](n) for n in (-1, 1)] == [False, True]", "from engine import TESTS")
    result = prove(SHOP | ENGINE, change)
    assert (result.status, result.proof, result.changed_expectations) == ("passed", [NEW], []), result


def test_the_security_scan_reads_such_a_module_too(project, gate):
    risky = "\n\ndef load(text):\n    return eval(text)\n"
    change = {"engine/tests.py": ENGINE["engine/tests.py"] + risky, "tests/test_shop.py": TEST + risky}
    project.commit(SHOP | ENGINE).write(change)
    assert [finding.path for finding in gate("sast_scan").findings] == ["engine/tests.py"]


@pytest.mark.extended
def test_new_functions_are_tried_first_and_those_past_the_limit_are_named(prove):
    steps = "".join(f"\n\ndef step{n}():\n    return {n + 1}\n" for n in range(14))
    check = new_test("assert all(getattr(shop, f'step{n}')() for n in range(14))", "import shop")
    result = prove(SHOP, {"shop.py": CODE.replace("cents * count", "count * cents") + steps} | check)
    assert "These were not: shop.py::step12, shop.py::step13, shop.py::total." in " ".join(result.unchecked), result


def test_an_import_that_the_change_adds_does_not_make_tests_code(prove):
    change = ENGINE | {"engine/tests.py": ENGINE["engine/tests.py"].replace("return", "return n > 0 and")}
    result = prove(SHOP | ENGINE | {"engine/__init__.py": ""}, change)
    assert result.status == "failed" and result.unproven == ["engine/__init__.py"], result


def test_a_file_whose_tests_run_is_never_code(prove):
    refuses = "import pytest\n\nfrom shop import total\n\n\ndef test_none():\n"
    base = {
        "pytest.ini": "[pytest]\npython_files = tests.py test_*.py\npythonpath = .\n",
        "tests.py": refuses + "    with pytest.raises(TypeError):\n        total(None, 1)\n",
        "main.py": "from tests import test_none\n",
    }
    change = {"shop.py": CODE.replace("cents *", "(cents or 0) *"), "tests.py": refuses + "    total(None, 1)\n"}
    result = prove(SHOP | base, change)
    assert [each.id for each in result.changed_expectations] == ["tests.py::test_none"], result
