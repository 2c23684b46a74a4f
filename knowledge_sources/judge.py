"""The base of a plugin that judges the merged tree."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path

from blackboard.model.run import Epoch, Failure, Inspection, Run
from blackboard.store.transaction import Change, Reader
from knowledge_sources.runtime.work import Work
from knowledge_sources.source import GATE_QUEUE, Bid
from knowledge_sources.verification.turns import awaiting, merged_attempts, record


class Judge(ABC):
    """A check of the merged tree, after the gates and before the reviewer. An epoch cannot commit without it."""

    name: str
    judges = True
    queue = GATE_QUEUE
    watches: tuple[str, ...] = ("run", "epoch:*")
    writes = ("epoch:* inspections",)

    @abstractmethod
    def judge(self, root: Path, changed: list[str]) -> Iterable[tuple[str, int, str]]:
        """The path, line and message of each fault. `changed` are the files under `root` that the epoch wrote."""

    def precondition(self, board: Reader, run: Run) -> Iterator[Bid]:
        if epoch := awaiting(board, run, self.name):
            yield Bid(job=f"{self.name}-{epoch.id}", subject=epoch.id)

    def act(self, work: Work) -> Change:
        epoch = work.board.get(Epoch, work.job.subject)
        inspection = Inspection()
        attempts = merged_attempts(work.board, epoch.id)
        store = work.transport.obtain(epoch.base, epoch.merged)
        with store.workspace(epoch.merged) as workspace:
            written = filter(workspace.holds, store.changed(epoch.base, epoch.merged))
            files = [path for path in written if not (workspace.root / path).is_symlink()]
            for path, line, message in self.judge(workspace.root, files):
                blamed = [attempt.task for attempt in attempts if path in attempt.changed] or epoch.merged_tasks
                failure = Failure(source=self.name, path=path, line=line, message=message, blamed=blamed)
                inspection.failures.append(failure)
        return lambda tx: record(tx, epoch.id, inspection)
