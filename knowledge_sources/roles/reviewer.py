"""The review agent: judges the merged tree once the gates have passed it. It can block an epoch, never pass one."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from blackboard.model.contracts import Contract
from blackboard.model.requirements import Requirement, RequirementTree
from blackboard.model.run import Attempt, Epoch, Evidence, Failure, Inspection, Run
from blackboard.store.transaction import Change, Reader
from harness.budget import AgentStopped
from harness.policy.validator import Refused
from knowledge_sources.agent.agent_workspace import open_agent_harness
from knowledge_sources.agent.conversation import Opening, converse
from knowledge_sources.agent.llm.window import DEFAULT_CONTEXT_TOKENS
from knowledge_sources.agent.tools.board import BoardTools
from knowledge_sources.agent.tools.files import Reading
from knowledge_sources.agent.tools.toolbox import Toolbox
from knowledge_sources.context.briefing import brief
from knowledge_sources.context.diffs import numbered, within
from knowledge_sources.prompting import render
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import REVIEWER
from knowledge_sources.source import AGENT_QUEUE, Bid
from knowledge_sources.verification.turns import awaiting, merged_attempts, record

_DIFF = 60_000  # characters

Prose = list[tuple[Requirement, str]]


class Judgement(BaseModel):
    reason: str = Field(description="With file and line")
    met: bool


class Defect(BaseModel):
    path: str
    line: int
    kind: Literal["contract", "correctness", "security", "quality"] = "correctness"
    message: str


class Review(BaseModel):
    criteria: list[Judgement]
    approve: bool
    defects: list[Defect]


class Reviewer:
    name = REVIEWER
    queue = AGENT_QUEUE
    watches: tuple[str, ...] = ("run", "epoch:*")

    def precondition(self, board: Reader, run: Run) -> Iterator[Bid]:
        if epoch := awaiting(board, run, self.name):
            yield Bid(job=f"review-{epoch.id}", subject=epoch.id)

    def act(self, work: Work) -> Change:
        epoch = work.board.get(Epoch, work.job.subject)
        tree = work.board.tree()
        attempts = merged_attempts(work.board, epoch.id)
        prose = _due(tree, epoch)
        try:
            inspection = _inspection(self._read(work, epoch, tree, prose), prose, attempts, tree)
        except AgentStopped as cause:  # nobody is blamed, so the attempts are kept and reviewed again
            inspection = Inspection(
                failures=[Failure(source="review", message=f"The reviewer gave no verdict: {cause}.")]
            )
        return lambda tx: record(tx, epoch.id, inspection)

    def _read(self, work: Work, epoch: Epoch, tree: RequirementTree, prose: Prose) -> Review:
        store = work.transport.obtain(epoch.base, epoch.merged)
        changed = store.changed(epoch.base, epoch.merged)

        def read_diff(path: str) -> str:
            """Read the change to one file or folder."""
            patch = store.git("diff-tree", "-r", "--patch", epoch.base, epoch.merged, "--", harness.resolve(path))
            return numbered(patch) or f"{path} is unchanged."

        def submit_review(
            criteria: Annotated[list[Judgement], Field(min_length=len(prose), max_length=len(prose))],
            approve: bool,
            defects: list[Defect] = [],  # noqa: B006
        ) -> dict[str, Any]:
            """Hand in the review: a judgement for each numbered criterion, in order; whether the change may land;
            and, if it may not, the defects that must be mended first."""
            for defect in defects:
                defect.path = harness.resolve(defect.path)
                if defect.path not in changed and not harness.workspace.holds(defect.path):
                    raise Refused(f"There is no file {defect.path}. The change is in: {', '.join(changed[:30])}.")
            return Review(criteria=criteria, approve=approve, defects=defects).model_dump()

        def opening() -> Opening:
            briefing = brief(harness, work.run.requirement, changed, room=2000)
            context = work.settings.agent(self.name).context_tokens or DEFAULT_CONTEXT_TOKENS
            diff, unshown = within(store.diff(epoch.base, epoch.merged, "--patch", "-M"), min(context, _DIFF))
            prompt = render(
                "reviewer_task",
                run=work.run,
                briefing=briefing,
                tasks=[tree[id] for id in epoch.merged_tasks],
                later=[task for task in tree.unfinished() if task.id not in epoch.merged_tasks],
                prose=[text for _, text in prose],
                contracts=work.board.all(Contract),
                diff=diff,
                unshown=unshown,
            )
            system = render("reviewer", instructions=work.settings.agent(self.name).instructions)
            return Opening(system=system, task=prompt, all_files=briefing.all_files)

        with open_agent_harness(work, epoch.merged, scope=[]) as harness:
            tools = [*Reading(harness, numbered=True).tools(), read_diff, *BoardTools(work).tools()]
            toolbox = Toolbox(work.journal, harness, tools, submit_review)
            return Review.model_validate(converse(work, work.budget_tracker(work.job.id), toolbox, opening))


def _due(tree: RequirementTree, epoch: Epoch) -> Prose:
    """The prose criteria of this epoch's tasks. The epoch that completes the tree gets all, as any may have broken."""
    complete = tree.complete_with(epoch.merged_tasks)
    last = len(complete) == len(tree.requirements)
    return [
        (requirement, criterion.text)
        for requirement in complete
        for criterion in requirement.acceptance_criteria
        if criterion.text and (requirement.id in epoch.merged_tasks or last)
    ]


def _inspection(review: Review, prose: Prose, attempts: list[Attempt], tree: RequirementTree) -> Inspection:
    everyone = [attempt.task for attempt in attempts]
    inspection = Inspection()
    for (requirement, text), judgement in zip(prose, review.criteria, strict=True):
        inspection.evidence.append(
            Evidence(node=requirement.id, criterion=text, met=judgement.met, detail=judgement.reason)
        )
        if not judgement.met:
            blamed = [task.id for task in tree.tasks_under(requirement) if task.id in everyone] or everyone
            message = f"Not met: {text} ({judgement.reason})"
            inspection.failures.append(Failure(source="review", subject=text, message=message, blamed=blamed))
    for defect in review.defects:
        blamed = [attempt.task for attempt in attempts if defect.path in attempt.changed] or everyone
        advice = review.approve and defect.kind != "security"
        place = defect.model_dump(include={"path", "line"})
        message = f"{defect.message} ({defect.kind})"
        inspection.failures.append(Failure(source="review", message=message, blamed=blamed, advice=advice, **place))
    if not review.approve and not inspection.blocking:
        inspection.failures.append(
            Failure(source="review", message="The reviewer did not approve, and named no defect.")
        )
    return inspection
