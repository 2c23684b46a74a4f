"""The review agent: judges the merged tree. It can block an epoch, never pass one."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from blackboard.model.contracts import Contract
from blackboard.model.jobs import Decision
from blackboard.model.run import Epoch, Failure, Inspection, Run
from blackboard.store.transaction import Change, Reader, Transaction
from gates.core.projects import is_test
from harness.actions.edits import Edit
from harness.budget import AgentStopped
from harness.policy.dangerous_code import added_dangers
from harness.policy.validator import Refused
from knowledge_sources.agent.agent_workspace import open_agent_harness
from knowledge_sources.agent.conversation import Opening, converse
from knowledge_sources.agent.llm.window import DEFAULT_CONTEXT_TOKENS
from knowledge_sources.agent.tools.board import BoardTools
from knowledge_sources.agent.tools.browser import Browsing
from knowledge_sources.agent.tools.commands import Running
from knowledge_sources.agent.tools.files import Reading
from knowledge_sources.agent.tools.toolbox import Toolbox
from knowledge_sources.context.briefing import brief
from knowledge_sources.context.diffs import numbered, within
from knowledge_sources.prompting import render
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import REVIEWER
from knowledge_sources.source import AGENT_QUEUE, Bid
from knowledge_sources.verification.gaps import gaps_in
from knowledge_sources.verification.rulings.questions import Dispute
from knowledge_sources.verification.rulings.review import Answer, Defect, Docket, Judgement, Point, Review
from knowledge_sources.verification.turns import awaiting, record

_DIFF = 60_000  # characters
_OLD_FAILURES = 5  # More would crowd out the other gaps.


class Reviewer:
    name = REVIEWER
    queue = AGENT_QUEUE
    watches: tuple[str, ...] = ("run", "epoch:*")

    def precondition(self, board: Reader, run: Run) -> Iterator[Bid]:
        if epoch := awaiting(board, run, self.name):
            again = "-again" if self.name in epoch.inspections else ""
            yield Bid(job=f"review-{epoch.id}{again}", subject=epoch.id)

    def act(self, work: Work) -> Change:
        docket = Docket.of(work, work.board.get(Epoch, work.job.subject))
        try:
            review = self._read(work, docket)
        except AgentStopped as cause:  # Nobody is blamed, so the attempts are kept and reviewed again.
            failure = Failure(source="review", message=f"The reviewer gave no verdict: {cause}.")
            return lambda tx: record(tx, docket.epoch.id, Inspection(failures=[failure]))
        inspection = docket.inspection(work, review)

        def write(tx: Transaction) -> None:
            for dispute, ruling in docket.rulings(review):
                ruled = tx.get(Dispute, dispute.id)
                ruled.decision = Decision.APPROVED if ruling.approve else Decision.REJECTED
                ruled.reason = ruling.reason
                tx.log("DISPUTE_RULING", dispute.task, status=ruled.decision.lower(), note=ruling.reason)
            record(tx, docket.epoch.id, inspection)

        return write

    def _read(self, work: Work, docket: Docket) -> Review:
        epoch = docket.epoch
        store = work.transport.obtain(epoch.base, epoch.merged)
        changed = store.changed(epoch.base, epoch.merged)
        budget_tracker = work.budget_tracker(work.job.id)
        to_judge = len(docket.prose) + len(docket.instructions)

        def read_diff(path: str) -> str:
            """Read all that this run has changed in one file or folder."""
            patch = store.git("diff-tree", "-r", "--patch", work.run.base, epoch.merged, "--", harness.resolve(path))
            return numbered(patch) or f"{path} is unchanged."

        def submit_review(
            criteria: Annotated[list[Judgement], Field(min_length=to_judge, max_length=to_judge)],
            approve: bool,
            defects: list[Defect] = [],  # noqa: B006
            requirement: list[Point] = [],  # noqa: B006
            rulings: list[Answer] = [],  # noqa: B006
        ) -> dict[str, Any]:
            """Hand in the review, with a judgement for each numbered criterion, in order. Keep reasons short."""
            for defect in defects:
                defect.path = harness.resolve(defect.path)
                if defect.path not in changed and not harness.workspace.holds(defect.path):
                    raise Refused(f"There is no file {defect.path}. The change is in: {', '.join(changed[:30])}.")
            if unknown := [each.question for each in rulings if not 1 <= each.question <= len(docket.disputes)]:
                raise Refused(f"There is no question {unknown[0]}. You were asked {len(docket.disputes)}.")
            review = Review(
                criteria=criteria, approve=approve, defects=defects, requirement=requirement, rulings=rulings
            )
            return review.model_dump()

        def opening() -> Opening:
            context = work.settings.agent(self.name).context_tokens or DEFAULT_CONTEXT_TOKENS
            diff, unshown = within(store.diff(epoch.base, epoch.merged, "--patch", "-M"), min(context, _DIFF))
            in_the_diff = [path for path in changed if path not in unshown]
            new_files = [path for path in in_the_diff if store.read(epoch.base, path) is None]
            # The diff is the code that matters, so there are no excerpts. A tiny repository is still shown whole.
            briefing = brief(harness, work.run.requirement, changed, room=0, shown_elsewhere=new_files)
            tests = [
                Edit(path, store.read(epoch.base, path), store.read(epoch.merged, path))
                for path in changed
                if is_test(path)
            ]
            prompt = render(
                "reviewer_task",
                run=work.run,
                briefing=briefing,
                docket=docket,
                later=[task for task in docket.tree.unfinished() if task.id not in epoch.merged_tasks],
                earlier=[path for path in store.changed(work.run.base, epoch.merged) if path not in changed],
                gaps=[*gaps_in(docket.found, _OLD_FAILURES), *(f"In a test: {each}" for each in added_dangers(tests))],
                contracts=work.board.all(Contract),
                diff=diff,
                in_the_diff=in_the_diff,
                unshown=unshown,
            )
            system = render("reviewer", instructions=work.settings.agent(self.name).instructions)
            return Opening(system=system, task=prompt, all_files=briefing.all_files)

        with open_agent_harness(work, epoch.merged, scope=[]) as harness:
            running = Running(harness, budget_tracker, work.settings.command_timeout)
            reading = Reading(harness, numbered=True).tools()
            others = [*BoardTools(work).tools(), *Browsing(work, harness, budget_tracker).tools()]
            toolbox = Toolbox(work.journal, harness, [*reading, read_diff, running.run, *others], submit_review)
            return Review.model_validate(converse(work, budget_tracker, toolbox, opening))
