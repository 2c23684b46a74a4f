"""The pure core of proof, against a table of what each experiment shows."""

import pytest

from gates.checks.proof import rules
from gates.checks.proof.rules import MAX_MUTANTS, Candidate, Part, Seen

PASSED, FAILED, UNLOADED = Seen.PASSED, Seen.FAILED, Seen.UNLOADED
F, G, FILE = Part("f", True, returns_a_value=True), Part("g", True), Part("page.html", False)
NEW, OLD = Candidate("new", is_new=True, names_outside_code=False), Candidate("old", is_new=False)


class Table:
    """A test passes unless the table says otherwise. Its keys are "old", "old again", a part, or (part, "constant")."""

    def __init__(self, table):
        self.table, self.runs = table, 0

    def on_old_code(self, ids, again=False):
        return self._seen([self.table.get("old again" if again and "old again" in self.table else "old", {})], ids)

    def without(self, parts, ids, constant=False):
        return self._seen([self.table.get((part, "constant") if constant else part, {}) for part in parts], ids)

    def _seen(self, rows, ids):
        self.runs += 1
        return {id: next((row[id] for row in rows if id in row), PASSED) for id in ids}


@pytest.mark.parametrize(
    ("candidate", "parts", "table", "proved"),
    [
        pytest.param(NEW, [F], {"old": {"new": FAILED}, F: {"new": FAILED}}, True, id="fails on old code and emptied"),
        pytest.param(NEW, [F], {"old": {"new": UNLOADED}, F: {"new": FAILED}}, True, id="imports what is new"),
        pytest.param(NEW, [F], {F: {"new": FAILED}}, False, id="passes on the old code"),
        pytest.param(NEW, [F], {"old": {"new": FAILED}}, False, id="survives emptying"),
        pytest.param(NEW, [F], {"old": {"new": FAILED}, "old again": {}, F: {"new": FAILED}}, False, id="flaky"),
        pytest.param(NEW, [F], {"old": {"new": UNLOADED}, F: {"new": UNLOADED}}, False, id="fails only at import"),
        pytest.param(NEW, [F], {"old": {"new": FAILED}, F: {"new": UNLOADED}}, True, id="called at import"),
        pytest.param(NEW, [F], {"old": {"new": FAILED}, (F, "constant"): {"new": FAILED}}, True, id="expects false"),
        pytest.param(NEW, [F], {"old": {"new": Seen.NOT_RUN}, F: {"new": FAILED}}, False, id="skipped on old code"),
        pytest.param(OLD, [F], {"old": {"old": UNLOADED}, F: {"old": FAILED}}, False, id="old, in a broken file"),
        pytest.param(OLD, [F], {"old": {"old": FAILED}, F: {"old": FAILED}}, True, id="old, with new data"),
        pytest.param(NEW, [FILE], {"old": {"new": FAILED}}, True, id="no function to empty"),
        pytest.param(NEW, [FILE], {"old": {"new": UNLOADED}}, False, id="imports a name and does not use it"),
        pytest.param(Candidate("new", True), [FILE], {"old": {"new": UNLOADED}}, True, id="checks a new constant"),
        pytest.param(
            Candidate("new", True, checks_a_value=False, only_checks_existence=True),
            [FILE],
            {"old": {"new": FAILED}},
            False,
            id="checks that a name exists",
        ),
    ],
)
def test_what_is_proof(candidate, parts, table, proved):
    assert rules.find_proof([candidate], parts, Table(table)).tests == ([candidate.id] if proved else [])


def test_a_function_is_untested_only_if_no_test_at_all_fails_without_it():
    h = Part("h", True)
    run = Table({"old": {"new": FAILED}, F: {"new": FAILED}, G: {"old": FAILED}})
    proof = rules.find_proof([NEW], [F, G, h, FILE], run)
    assert rules.unnoticed([F, G, h, FILE], proof, ["new"], ["old"], run) == [h, FILE]


def test_a_large_change_is_proved_in_a_bounded_number_of_runs():
    parts = [Part(f"f{n}", True) for n in range(100)]
    run = Table({"old": {"new": FAILED}, parts[-1]: {"new": FAILED}})
    assert rules.find_proof([NEW], parts, run).tests == ["new"]
    assert run.runs == 2 + MAX_MUTANTS + 1


def test_tests_alone_must_fail_while_running_when_code_is_emptied():
    at_import = {G: {"new": UNLOADED}}
    assert rules.tests_of_existing_code([NEW], [[G, F]], Table(at_import | {F: {"new": FAILED}})) == ["new"]
    assert rules.tests_of_existing_code([NEW], [[G, F]], Table(at_import)) == []
    vacuous = Candidate("new", True, checks_a_value=False, only_checks_existence=True)
    assert rules.tests_of_existing_code([vacuous], [[F]], Table({F: {"new": FAILED}})) == []


def test_a_function_is_listed_as_untested_though_a_constant_beside_it_is_proved():
    run = Table({"old": {"new": UNLOADED}})
    proof = rules.find_proof([Candidate("new", True)], [G], run)
    assert proof.tests == ["new"] and rules.unnoticed([G], proof, ["new"], [], run) == [G]


def test_a_failure_on_code_that_lacks_other_work_too_is_no_proof_by_itself():
    assert rules.find_proof([NEW], [FILE], Table({"old": {"new": FAILED}}), undoes_more=True).tests == []
