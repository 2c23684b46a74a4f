"""Applies the rules to one change: gathers its candidates and its parts, runs the experiments, and reports."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from enum import StrEnum
from itertools import chain

from pydantic import BaseModel

from gates.checks.integrity.comparison import may_hold_tests
from gates.checks.integrity.outline import Assertion
from gates.checks.proof import rules
from gates.checks.proof.change import Change, Files, is_code, is_manifest, is_test_side
from gates.checks.proof.functions import Edit, Function, can_be_emptied, edited, functions_of
from gates.checks.proof.inline_tests import doctest_of
from gates.checks.proof.rules import MAX_MUTANTS, Candidate, Part, Seen
from gates.checks.proof.runner import VariantRunner
from gates.core.projects import is_foreign

_NAMED = 5
_EXISTENCE = re.compile(r"\b(callable|hasattr|typeof|toBeDefined|toBeTypeOf|assertIsNotNone|is not None|isfunction)\b")
_REVERSES_A_MIGRATION = re.compile(r"(migrations?|versions)/.*(::|\.)(downgrade|down|backwards?|reverse\w*)$")


class Standing(StrEnum):
    PROVED = "proved"
    EXEMPT = "exempt"  # no test could have told: prose, a removal, or a project with no tests
    UNPROVED = "unproved"
    ONLY_TESTS = "only_tests"  # no code changed, and the tests were not shown to check any
    UNCHANGED = "unchanged"


class ProofReport(BaseModel):
    standing: Standing
    proof: list[str] = []  # the ids of the tests and criteria that prove the change
    unproven: list[str] = []  # the changed files that nothing proves
    why: str = ""  # the reason, unless the standing is PROVED
    offers_tests: bool = False  # whether the change adds or alters tests
    untested_functions: list[str] = []  # as `path::name`
    not_checked: list[str] = []


def prove(change: Change, runner: VariantRunner) -> ProofReport:
    if not change.old:
        return ProofReport(standing=Standing.UNCHANGED, why="Nothing changed.")
    prover = _Prover(change, runner)
    report = prover.report()
    report.offers_tests = bool(prover.written)
    report.not_checked += [f"{id} is new, and is skipped or expected to fail." for id in prover.skipped]
    return report


def prove_tests(change: Change, runner: VariantRunner, likely: Collection[Function] = ()) -> ProofReport:
    """Judge a change that only adds tests: one of them must fail when code that it calls is emptied.

    The `likely` functions are emptied first.
    """
    prover = _Prover(change, runner)
    new = [each for each in prover.candidates if each.id in prover.written]
    not_checked = [f"{id} is new, and is skipped or expected to fail." for id in prover.skipped]
    sources = [runner.head[each.id].path for each in new]
    if new and not any(map(can_be_emptied, sources)) and not runner.unitemised:
        tests = [each.id for each in new if each.checks_a_value]
        not_checked.append(
            "Functions are emptied only in Python, JavaScript and TypeScript, so the new tests were only run."
        )
    else:
        tests = rules.tests_of_existing_code(new, chain([prover.parts_of(likely)], prover.suspects()), prover)
    if tests:
        return ProofReport(standing=Standing.PROVED, proof=tests, offers_tests=True, not_checked=not_checked)
    why = "It adds no test that fails when the code that it calls is emptied."
    return ProofReport(standing=Standing.ONLY_TESTS, why=why, offers_tests=True, not_checked=not_checked)


class _Prover:
    """Runs the experiments that `rules` asks for on one change, and writes its report."""

    def __init__(self, change: Change, runner: VariantRunner) -> None:
        self._change = change
        self._runner = runner
        self._functions: dict[Part, Function] = {}
        passing = [id for id, case in runner.head.items() if case.outcome == "passed"]
        self.candidates = [self._candidate(id) for id in passing] + list(map(self._criterion, runner.checks))
        self.written = [id for id, case in runner.head.items() if case.path in change.old and self._is_written(id)]
        if any(map(may_hold_tests, change.test_side)):
            self.written += [id for id in runner.unitemised if id in runner.head]
        self.skipped = [id for id in self.written if runner.head[id].outcome == "skipped" and id not in runner.baseline]

    def report(self) -> ProofReport:
        change = self._change
        if not change.code:
            return self._without_code()
        # New functions come first, since only so many parts are tried one by one.
        parts = self.parts_of([*change.new_functions, *change.functions]) + self._file_parts()
        proof = self._find_proof(parts)
        without_tests = [path for path in change.code if self._runner.has_no_tests(path)]
        if not proof.tests:
            if len(without_tests) == len(change.code):
                return ProofReport(standing=Standing.EXEMPT, unproven=change.code, why="Its project has no tests.")
            if change.only_removes and (proof.fail_on_old_code or not self._adds_a_test()):
                return ProofReport(standing=Standing.EXEMPT, unproven=change.code, why="It only removes code.")
        if any(id in self._runner.walks for id in proof.tests):
            without_tests = []
        # Choose the parts to check for tests that depend on them. If there is no proof, check only the new functions,
        # since no old test can be expected to cover those.
        asked = parts
        if not proof.tests:
            asked = [] if change.ctx.keeps_behaviour else self.parts_of(change.new_functions)
        asked = [part for part in asked if part.name.partition("::")[0] not in without_tests]
        asked = [part for part in asked if not _REVERSES_A_MIGRATION.search(part.name)]
        near = [each.id for each in self.candidates if each.is_new or each.id in proof.tests]
        rest = [each.id for each in self.candidates if each.id not in near and not each.is_inline]
        unnoticed = rules.unnoticed(asked, proof, near, rest, self)
        report = ProofReport(standing=Standing.PROVED, proof=proof.tests)
        report.untested_functions = [part.name for part in unnoticed if part.is_function]
        if len(asked) > MAX_MUTANTS:
            left = [part.name for part in asked[MAX_MUTANTS:]]
            named = ", ".join(left[:_NAMED]) + (f" and {len(left) - _NAMED} more" if len(left) > _NAMED else "")
            report.not_checked.append(
                f"Only {MAX_MUTANTS} of {len(asked)} changed functions and files were each checked for a test. "
                f"These were not: {named}."
            )
        if proof.tests:
            untouched = [path for path in change.code if self._nothing_depends_on(path, parts, unnoticed, proof)]
            depended_on = {part.name.partition("::")[0] for part in proof.depended_on}
            report.unproven = sorted({*without_tests, *untouched} - depended_on)
        else:
            report.standing = Standing.UNPROVED
            report.unproven = change.code
            report.why = _why_unproved(proof, [part.name for part in parts if part.is_function])
        return report

    def on_old_code(self, ids: Collection[str], again: bool = False) -> dict[str, Seen]:
        return self._runner.run(self._change.old_code, ids, again)

    def without(self, parts: Collection[Part], ids: Collection[str], constant: bool = False) -> dict[str, Seen]:
        edits: dict[str, list[Edit]] = defaultdict(list)
        for function in (self._functions[part] for part in parts if part.is_function):
            edits[function.path] += function.to_constant if constant else function.to_empty
        files: Files = {
            **{part.name: self._change.old_code[part.name] for part in parts if not part.is_function},
            **{path: edited(self._change.ctx.head.read(path) or b"", own) for path, own in edits.items() if own},
        }
        return self._runner.run(files, ids) if files and ids else dict.fromkeys(ids, Seen.PASSED)

    def parts_of(self, functions: Collection[Function]) -> list[Part]:
        parts = {
            Part(
                str(function), is_function=True, returns_a_value=bool(function.to_constant), line=function.line
            ): function
            for function in functions
        }
        self._functions |= parts
        return list(parts)

    def suspects(self) -> Iterator[list[Part]]:
        """Two groups of functions to empty: those that the changed tests name, then all others in their projects."""
        head = self._change.ctx.head
        words = {word for path in self._change.test_side for word in re.findall(rb"\w+", head.read(path) or b"")}
        own = [path for path in head.files if any(project.contains(path) for project in self._change.ctx.touched)]
        sources = [
            path
            for path in own
            if can_be_emptied(path) and is_code(path) and not is_foreign(path) and not is_manifest(path)
        ]
        functions = [function for path in sources for function in functions_of(path, head.read(path))]
        named = {function for function in functions if function.name.rpartition(".")[2].encode() in words}
        yield self.parts_of([function for function in functions if function in named])
        yield self.parts_of([function for function in functions if function not in named])

    def _find_proof(self, parts: list[Part]) -> rules.Proof:
        """Find the tests that prove the change, leaving out any that fail merely because they are run alone.

        Such a test passes only after other tests. If no other proof is left, the search is repeated with whole suites.
        """
        candidates = [each for each in self.candidates if each.is_new or self._data_may_differ(each.id)]
        undoes_more = self._change.own_functions is not None
        proof = rules.find_proof(candidates, parts, self, undoes_more)
        tests = [id for id in proof.tests if id in self._runner.head and id not in self._runner.unitemised]
        doubtful = set(tests) - proof.seen_to_pass
        if not doubtful:
            return proof
        dependent = doubtful - self._runner.pass_alone(doubtful)
        proof.tests = [id for id in proof.tests if id not in dependent]
        if proof.tests:
            return proof
        self._runner.whole_suites = True
        return rules.find_proof(candidates, parts, self, undoes_more)

    def _without_code(self) -> ProofReport:
        change = self._change
        if not change.test_side:
            return ProofReport(standing=Standing.EXEMPT, unproven=list(change.old), why="It changes only prose.")
        if not self.written:
            why = "It changes only the tests' settings, data or helpers."
            return ProofReport(standing=Standing.UNPROVED, unproven=list(change.old), why=why)
        why = "It changes tests and no code, so there is nothing for them to prove."
        return ProofReport(standing=Standing.ONLY_TESTS, unproven=list(change.old), why=why)

    def _file_parts(self) -> list[Part]:
        with_functions = {function.path for function in self._change.functions}
        head = self._change.ctx.head
        paths = [path for path in self._change.old_code if path not in with_functions and path in head.file_set]
        return [Part(path, is_function=False) for path in paths]

    def _nothing_depends_on(self, path: str, parts: list[Part], unnoticed: list[Part], proof: rules.Proof) -> bool:
        own = [part for part in parts if part.name.partition("::")[0] == path]
        return (
            bool(own) and all(part in unnoticed for part in own) and bool(proof.depended_on or not own[0].is_function)
        )

    def _adds_a_test(self) -> bool:
        return any(id not in self._runner.baseline and not self._change.tests.earlier(id) for id in self.written)

    def _is_written(self, id: str) -> bool:
        """Whether the change adds this test or alters its body. Moving or renaming one does neither."""
        change = self._change
        path = self._runner.head[id].path
        written = change.tests.written(id)
        if written and (earlier := change.tests.earlier(id)):
            return not written.does_the_same_as(earlier)
        if id in self._runner.baseline and not written:
            return path in change.old and doctest_of(id, change.old[path]) != doctest_of(id, change.ctx.head.read(path))
        return True

    def _data_may_differ(self, id: str) -> bool:
        modules = {case.path for case in self._runner.head.values()}
        changed = [path for path in self._change.ctx.changed if is_test_side(path)]
        return self._runner.head[id].path in changed or any(path not in modules for path in changed)

    def _criterion(self, id: str) -> Candidate:
        return Candidate(id, is_new=True, names_outside_code=self._names_outside_code(id))

    def _names_outside_code(self, source: str) -> bool:
        return bool(set(re.findall(r"\w+", source)) & self._change.words_outside_functions)

    def _candidate(self, id: str) -> Candidate:
        change = self._change
        path = self._runner.head[id].path
        if id in self._runner.unitemised:
            return Candidate(id, is_new=True, names_outside_code=False)
        before = self._runner.baseline.get(id)
        was_failing = before is not None and before.outcome in ("failed", "skipped")
        did_not_load = path in self._runner.baseline
        is_new = was_failing or did_not_load or self._is_written(id)
        if not (test := change.tests.written(id)):
            is_inline = path in change.code and not was_failing
            outside = not can_be_emptied(path) or (bool(change.words_outside_functions) and not is_inline)
            return Candidate(id, is_new, is_inline=is_inline, names_outside_code=outside)
        values = [each for each in test.assertions if not _only_checks_existence(each)]
        return Candidate(
            id,
            is_new,
            checks_a_value=bool(values),
            only_checks_existence=bool(test.assertions) and not values,
            names_outside_code=not can_be_emptied(path) or self._names_outside_code(test.source),
        )


def _only_checks_existence(assertion: Assertion) -> bool:
    return bool(_EXISTENCE.search(" ".join(assertion.tokens)))


def _why_unproved(proof: rules.Proof, functions: list[str]) -> str:
    if not proof.fail_on_old_code:
        return "No test notices the change: none fails on the old code and passes on the new."
    tests = ", ".join(proof.fail_on_old_code[:5])
    if functions:
        return (
            f"No test depends on what the change does: {tests} still passes with {', '.join(functions[:10])} emptied."
        )
    return f"No test depends on what the change does: {tests} checks no value that it brings."
