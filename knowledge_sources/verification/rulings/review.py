"""What the reviewer is asked about one epoch, what it hands in, and what that means for the run."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel, Field

from blackboard.model.requirements import Requirement, RequirementTree
from blackboard.model.run import Attempt, AttemptStatus, Epoch, Evidence, Failure, Inspection
from blackboard.model.steering import Instruction
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import GATEKEEPER, REVIEWER
from knowledge_sources.verification.rulings.disputes import charged_to
from knowledge_sources.verification.rulings.instructions import node_of
from knowledge_sources.verification.rulings.questions import Dispute
from knowledge_sources.verification.turns import merged_attempts, reviews_beside_suite


class Judgement(BaseModel):
    reason: str = Field(description="With file and line")
    met: bool
    task: str = Field(default="", description="For an instruction that is not met, the task that should meet it")


class Point(BaseModel):
    point: str = Field(description="One thing that the user asked for")
    reason: str = Field(description="With file and line")
    met: bool
    task: str = Field(default="", description="If it is not met, the id of the task that should meet it")


class Answer(BaseModel):
    question: int = Field(description="Its number")
    reason: str
    approve: bool


class Defect(BaseModel):
    path: str
    line: int
    kind: Literal["contract", "correctness", "security", "quality"] = "correctness"
    message: str


class Review(BaseModel):
    criteria: list[Judgement]
    approve: bool
    defects: list[Defect]
    requirement: list[Point] = []
    rulings: list[Answer] = []


@dataclass(frozen=True)
class Docket:
    epoch: Epoch
    tree: RequirementTree
    attempts: list[Attempt]  # of this epoch
    landed: list[Attempt]  # of earlier ones
    is_last: bool  # the epoch completes the tree, so the user's own requirement is judged
    prose: list[tuple[Requirement, str]]  # the criteria to judge
    instructions: dict[int, Instruction]  # to judge after the criteria, by number
    found: Inspection  # by the gates and by proof
    disputes: list[Dispute]

    @classmethod
    def of(cls, work: Work, epoch: Epoch) -> Self:
        """The last epoch gets every prose criterion, as any may have been broken since it was judged."""
        tree = work.board.tree()
        complete = tree.complete_with(epoch.merged_tasks)
        is_last = len(complete) == len(tree.requirements)
        due = [each for each in complete if is_last or each.id in epoch.merged_tasks]
        attempts = merged_attempts(work.board, epoch.id)
        landed = [each for each in work.board.all(Attempt) if each.status is AttemptStatus.COMMITTED]
        if REVIEWER not in epoch.inspections and reviews_beside_suite(work.board, epoch):
            found = _found_before_merge([*landed, *attempts])
        else:
            found = epoch.inspections.get(GATEKEEPER, Inspection())
        return cls(
            epoch=epoch,
            tree=tree,
            attempts=attempts,
            landed=landed,
            is_last=is_last,
            prose=[(each, criterion.text) for each in due for criterion in each.acceptance_criteria if criterion.text],
            instructions={number: work.run.instructions[number - 1] for number in epoch.instructions if is_last},
            found=found,
            disputes=work.board.many(Dispute, found.disputes),
        )

    def rulings(self, review: Review) -> Iterator[tuple[Dispute, Answer]]:
        """The reviewer is told that approving the change confirms each question that it does not answer."""
        answers = {answer.question: answer for answer in review.rulings}
        for number, dispute in enumerate(self.disputes, 1):
            if number in answers:
                yield dispute, answers[number]
            elif review.approve:
                yield dispute, Answer(question=number, reason="The reviewer approved the change.", approve=True)

    def inspection(self, work: Work, review: Review) -> Inspection:
        everyone = [attempt.task for attempt in self.attempts]
        held = [*self.landed, *self.attempts]
        inspection = Inspection(disputes=self.found.disputes)
        failures = inspection.failures
        for (requirement, text), judgement in zip(self.prose, review.criteria[: len(self.prose)], strict=True):
            inspection.evidence.append(
                Evidence(node=requirement.id, criterion=text, met=judgement.met, detail=judgement.reason)
            )
            if not judgement.met:
                blamed = [task.id for task in self.tree.tasks_under(requirement) if task.id in everyone] or everyone
                message = f"Not met: {text} ({judgement.reason})"
                failures.append(Failure(source="review", subject=text, message=message, blamed=blamed))
        for (number, told), judgement in zip(
            self.instructions.items(), review.criteria[len(self.prose) :], strict=True
        ):
            inspection.evidence.append(
                Evidence(node=node_of(number), criterion=told.text, met=judgement.met, detail=judgement.reason)
            )
            if not judgement.met:
                message = f"The user's instruction is not met: {told.text} ({judgement.reason})"
                failure = Failure(source="review", subject=node_of(number), message=message)
                tasks = told.tasks or [judgement.task]
                failures.append(self._charged(work, failure, [each for each in held if each.task in tasks]))
        for point in review.requirement if self.is_last else []:
            inspection.points.append(Evidence(node="", criterion=point.point, met=point.met, detail=point.reason))
            if not point.met:
                message = f"The requirement is not met: {point.point} ({point.reason})"
                failure = Failure(source="review", subject=point.point, message=message)
                failures.append(self._charged(work, failure, [each for each in held if each.task == point.task]))
        for dispute, answer in self.rulings(review):
            if not answer.approve:
                failure = Failure(
                    source="review", subject=dispute.id, message=f"{dispute.question} No: {answer.reason}"
                )
                failures.append(self._charged(work, failure, [each for each in held if each.task == dispute.task]))
        for defect in review.defects:
            message = f"{defect.message} ({defect.kind})"
            failure = Failure(source="review", path=defect.path, line=defect.line, message=message)
            if review.approve and defect.kind != "security":
                failures.append(failure.model_copy(update={"advice": True}))
            else:
                failures.append(self._charged(work, failure, [each for each in held if defect.path in each.changed]))
        if not review.approve and all(failure.advice for failure in failures):
            failures.append(Failure(source="review", message="The reviewer did not approve, and named no defect."))
        return inspection

    def _charged(self, work: Work, failure: Failure, authors: list[Attempt]) -> Failure:
        """Charge a finding to its authors in this epoch, else to the last that has landed, else to the whole epoch."""
        present = [attempt.task for attempt in authors if attempt in self.attempts]
        if authors and not present:
            return charged_to(work, failure, authors[-1])
        return failure.model_copy(update={"blamed": present or [attempt.task for attempt in self.attempts]})


def _found_before_merge(attempts: list[Attempt]) -> Inspection:
    """What proof found in each task's latest attempt."""
    latest = {each.task: each.inspection for each in sorted(attempts, key=lambda attempt: attempt.number)}.values()
    return Inspection(
        proofs=[proof for each in latest for proof in each.proofs],
        expectations=[expectation for each in latest for expectation in each.expectations],
    )
