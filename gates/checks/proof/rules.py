"""What counts as proof. Nothing here touches a file or starts a process: it is handed a way to run tests."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Protocol

MAX_MUTANTS = 12
"""How many parts of one change are tried one by one. The rest are tried together."""


class Seen(Enum):
    """What became of one test on one tree."""

    PASSED = auto()
    FAILED = auto()  # it ran, and failed
    UNLOADED = auto()  # its file failed at import or compilation
    NOT_RUN = auto()  # skipped or absent


@dataclass(frozen=True)
class Candidate:
    """A test or runnable criterion that passes on the new code."""

    id: str
    is_new: bool  # its body is new or altered, or it did not pass in the baseline
    checks_a_value: bool = True  # it has an assertion that can fail, and that checks more than existence
    only_checks_existence: bool = False
    names_outside_code: bool = True  # it uses something that the change adds outside functions
    is_inline: bool = False  # it stands in a code file, so it cannot be run on the old code


@dataclass(frozen=True)
class Part:
    """One piece of the change that can be taken out by itself: a function, or a file with no changed function."""

    name: str
    is_function: bool
    returns_a_value: bool = False
    line: int = 0  # tells apart two functions of one name


class Experiments(Protocol):
    def on_old_code(self, ids: Collection[str], again: bool = False) -> dict[str, Seen]:
        """Each test's outcome on the old code. With `again`, a test counts as failed only if it fails twice."""

    def without(self, parts: Collection[Part], ids: Collection[str], constant: bool = False) -> dict[str, Seen]:
        """Each test's outcome with these functions emptied and these files put back as they were.

        With `constant`, the emptied functions return a true value instead of nothing.
        """


@dataclass
class Proof:
    tests: list[str] = field(default_factory=list)
    fail_on_old_code: list[str] = field(default_factory=list)  # whether or not they depend on what the code does
    depended_on: set[Part] = field(default_factory=set)
    # Tests that passed in some experiment, which shows that they do not need the rest of the suite to run first.
    seen_to_pass: set[str] = field(default_factory=set)


def find_proof(
    candidates: Sequence[Candidate], parts: Sequence[Part], run: Experiments, undoes_more: bool = False
) -> Proof:
    """The candidates that fail on the old code, twice, and depend on what the new code does.

    With `undoes_more`, the old code also lacks another task's work, so a failure there says little by itself.
    """
    # An unchanged test may have new data, so those are tried too, but only if no new test fails.
    failing = _fail_twice([each for each in candidates if each.is_new], run)
    failing = failing or _fail_twice([each for each in candidates if not each.is_new], run)
    proof = Proof(fail_on_old_code=[each.id for each in failing])
    if not failing:
        return proof
    functions = [part for part in parts if part.is_function]
    killers: set[str] = set()
    unloaded: set[str] = set()
    # A test that expects a false value passes with the function emptied, so a true value is tried next.
    for constant in (False, True):
        for group in _groups([each for each in functions if each.returns_a_value or not constant]):
            seen = run.without(group, proof.fail_on_old_code, constant)
            proof.seen_to_pass |= {id for id, outcome in seen.items() if outcome is Seen.PASSED}
            unloaded |= {id for id, outcome in seen.items() if outcome is Seen.UNLOADED}
            if killed_by := {id for id, outcome in seen.items() if outcome is Seen.FAILED}:
                killers |= killed_by
                proof.depended_on.update(group)
        if killers:
            break
    for candidate, outcome in failing.items():
        survived = undoes_more or (bool(functions) and candidate.id not in unloaded)
        if candidate.id in killers or _proves_by_undoing(candidate, outcome, survived):
            proof.tests.append(candidate.id)
    return proof


def unnoticed(
    parts: Sequence[Part], proof: Proof, near: Collection[str], rest: Collection[str], run: Experiments
) -> list[Part]:
    """The parts that can be taken out with no test failing. `near` are the new tests, and `rest` the others."""
    left = [part for part in parts[:MAX_MUTANTS] if part not in proof.depended_on]
    if proof.tests and len(parts) == 1 and not parts[0].is_function:  # undoing the only part gives the old code
        return []
    files = [part for part in left if not part.is_function and not _noticed(run.without([part], near))]
    functions = [part for part in left if part.is_function]
    if not functions:
        return files
    # One run with all of them emptied shows which tests to ask about each.
    suspects = _noticed(run.without(functions, [*near, *rest]))
    if len(functions) == 1 or not suspects:
        return files if suspects else functions + files
    return [part for part in functions if not _noticed(run.without([part], suspects))] + files


def tests_of_existing_code(
    new_tests: Sequence[Candidate], suspects: Iterable[Sequence[Part]], run: Experiments
) -> list[str]:
    """The new tests that fail when existing code is emptied. For a change that only adds tests.

    `suspects` are groups of functions, the likeliest first. A group that keeps the tests from loading is halved.
    """
    ids = [each.id for each in new_tests if not each.only_checks_existence]
    queue = [group for group in suspects if group]
    for _ in range(MAX_MUTANTS):
        if not ids or not queue:
            break
        group = queue.pop(0)
        seen = run.without(group, ids)
        if killers := [id for id in ids if seen[id] is Seen.FAILED]:
            return killers
        if Seen.UNLOADED in seen.values() and len(group) > 1:
            middle = len(group) // 2
            queue[:0] = [group[:middle], group[middle:]]
    return []


def _fail_twice(candidates: list[Candidate], run: Experiments) -> dict[Candidate, Seen]:
    failing = {each: Seen.UNLOADED for each in candidates if each.is_inline and each.is_new}
    left = [each for each in candidates if not each.is_inline]
    for again in (False, True):
        seen = run.on_old_code([each.id for each in left], again) if left else {}
        # An unchanged test does not count if its file merely fails to load, as a new import is enough to cause that.
        left = [
            each for each in left if seen[each.id] is Seen.FAILED or (seen[each.id] is Seen.UNLOADED and each.is_new)
        ]
    return failing | {each: seen[each.id] for each in left}


def _proves_by_undoing(candidate: Candidate, on_old_code: Seen, survived_emptying: bool) -> bool:
    """Whether a test's failure on the old code is proof by itself, though emptying a function never made it fail.

    This is the rule for code outside functions, which cannot be emptied, and for a function that is called at import,
    since emptying that only keeps the tests from loading.
    """
    if on_old_code is Seen.FAILED and not survived_emptying:
        return not candidate.only_checks_existence
    return candidate.checks_a_value and candidate.names_outside_code


def _groups(functions: Sequence[Part]) -> list[Sequence[Part]]:
    groups: list[Sequence[Part]] = [[function] for function in functions[:MAX_MUTANTS]]
    if functions[MAX_MUTANTS:]:
        groups.append(functions[MAX_MUTANTS:])
    return groups


def _noticed(seen: dict[str, Seen]) -> list[str]:
    return [id for id, outcome in seen.items() if outcome in (Seen.FAILED, Seen.UNLOADED)]
