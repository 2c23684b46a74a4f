"""Judges one runnable criterion. The user's must exit 0. The planner's is excused old failures, and may be replaced."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from blackboard.model.jobs import Decision
from blackboard.model.requirements import Requirement
from blackboard.model.run import Attempt, Evidence, Failure
from gates.checks.integrity.comparison import short_name
from harness.sandbox.threads import cores, side_by_side
from knowledge_sources.prompting import fenced
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import CRITIC
from knowledge_sources.verification.criteria import CRITERION, CommandOutcome, run_criterion
from knowledge_sources.verification.rulings.disputes import decide
from knowledge_sources.verification.rulings.questions import Dispute, Topic, has_critic

_CHANGE_OF_FOLDER = re.compile(r"^\s*cd [^&;|]+&&")


def in_force(work: Work, requirement: Requirement, command: str) -> str:
    """The command, or what the critic has put in its place. That may be nothing."""
    ruling = ruling_against(work, requirement, command)
    return ruling.replacement if ruling else command


def ruling_against(work: Work, requirement: Requirement, command: str) -> Dispute | None:
    return _ruling(work, requirement, command, Decision.APPROVED)


def with_critics_advice(work: Work, requirement: Requirement, failure: Failure) -> Failure:
    """A criterion's failure. If the critic has upheld the criterion, its second line says what to fix."""
    if not (ruling := _ruling(work, requirement, failure.subject, Decision.REJECTED)):
        return failure
    advice = f"The critic found this check right, and said of {ruling.attempt}: {ruling.reason}"
    heading, _, output = failure.message.partition("\n")
    return failure.model_copy(update={"message": f"{heading}\n{advice}\n{output}"})


def _ruling(work: Work, requirement: Requirement, title: str, decision: Decision) -> Dispute | None:
    dispute = work.board.find(Dispute, Dispute.id_of(Topic.CHECK, [requirement.id, title]))
    return dispute if dispute and dispute.decision is decision else None


def run_criteria(work: Work, commit: str, requirements: list[Requirement]) -> Callable[[str], CommandOutcome]:
    """Run each of their commands once, several at a time if none can disturb another.

    Returns a function that gives a command's outcome, and runs any that the critic names later.
    """
    outcome_of = cache(partial(run_criterion, work.gate_environment, commit))
    commands = dict.fromkeys(in_force(work, each, command) for each in requirements for command in each.commands)
    steps = [partial(outcome_of, command) for command in commands if command]
    side_by_side(steps, at_once=cores() if work.gates_are_isolated else 1)
    return outcome_of


def critic_finds_wrong(
    work: Work,
    requirement: Requirement,
    title: str,
    author: Attempt | None,
    question: str,
    detail: str,
    is_about_steps: bool = False,
) -> bool:
    """Put a criterion of the planner's that has failed to the critic, once. One of the user's is never put."""
    if work.run.is_users(requirement) or not has_critic(work.settings) or not author:
        return False
    dispute = Dispute(
        id=Dispute.id_of(Topic.CHECK, [requirement.id, title]),
        topic=Topic.CHECK,
        task=author.task,
        attempt=author.id,
        question=question,
        detail=detail,
        is_about_steps=is_about_steps,
    )
    return decide(work, dispute, (CRITIC,)).decision is Decision.APPROVED


@dataclass(frozen=True)
class AcceptanceCheck:
    work: Work
    requirement: Requirement
    written: str  # the command as the plan has it
    outcome_of: Callable[[str], CommandOutcome]  # of a command, on the tree that is judged

    def judge(self, old_failures: list[Failure]) -> tuple[Evidence, Failure | None]:
        """Judge one criterion. `old_failures` are the tests that fail here as they do on the base."""
        evidence = Evidence(node=self.requirement.id, criterion=self.written, met=None)
        command = self.written
        if ruling := ruling_against(self.work, self.requirement, command):
            evidence.detail = f"The critic found this check wrong: {ruling.reason} "
            if not (command := ruling.replacement):
                evidence.waived = True
                return evidence, None
            evidence.detail += f"In its place, `{command}`: "
        ran = self.outcome_of(command)
        evidence.detail += ran.ending
        evidence.met = ran.ok
        is_users = self.work.run.is_users(self.requirement)
        if not ran.ok and not is_users and fails_only_as_on_the_base(command, ran, old_failures):
            evidence.detail += ", only for tests that fail on the base too"
            evidence.met = True
        if evidence.met:
            return evidence, None
        message = f"{self.requirement.id}: `{command}` ended with {ran.ending}:\n{ran.output}"
        return evidence, Failure(source=CRITERION, subject=command, message=message, related=ran.related)

    def is_found_wrong(self, failure: Failure, author: Attempt | None) -> bool:
        if failure.subject != self.written:  # The critic has replaced it already.
            return False
        question = f"The planner's check `{self.written}` fails, though the gates pass. Is the check wrong?"
        return critic_finds_wrong(self.work, self.requirement, self.written, author, question, fenced(failure.message))


def fails_only_as_on_the_base(command: str, ran: CommandOutcome, old_failures: list[Failure]) -> bool:
    """Whether it is one run of tests, and all that it reports as failed is old and was not asked for by name."""
    if not ran.failed_tests or re.search(r"[&;|\n]", _CHANGE_OF_FOLDER.sub("", command)):
        return False
    reported = [each for each in old_failures if (short_name(each.subject) or each.path) in ran.output]
    names = [name for each in reported for name in (each.path.rpartition("/")[2], short_name(each.subject)) if name]
    return len(reported) == ran.failed_tests and not any(name in command for name in names)
