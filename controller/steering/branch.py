"""The branch of a run that has ended, with the commits that people have added to it."""

from collections.abc import Sequence
from pathlib import Path

from blackboard.errors import UsageError
from blackboard.model.run import Verdict
from blackboard.model.steering import PullRequest
from blackboard.store.board import Blackboard
from controller.views.text.formatting import some
from harness.git.merging import Side, commit_merge, merge_trees
from harness.git.repository import Repository
from harness.git.transport import CommitTransport


class Branch:
    """A run's branch with the commits that people added.

    Reads the user's repository, and changes nothing of the run. `head` is what the next round starts from.
    """

    def __init__(self, board: Blackboard, fetched: Sequence[str] = ()) -> None:
        """`fetched` are commits that the forge has on the branch."""
        run = self.run = board.run()
        if not run.has_ended:
            raise UsageError(
                f"Run {run.id} has not ended. `maestro tell` gives it an instruction, and `maestro resume` goes on."
            )
        if run.replays:
            raise UsageError(f"Run {run.id} is a replay. Go on with the run {run.replays} instead.")
        self.repository = Repository(Path(run.repo))
        self._refuse_if_checked_out()
        self.transport = CommitTransport(board, run.base)
        self.transport.hand_over(self.repository, run.head)
        self.delivered = run.branch_commit(board.all(Verdict))
        self.head = run.head
        pull = board.find(PullRequest, "own")
        pushed = self.repository.resolve(pull.pushed) if pull and pull.pushed else None
        local = self.repository.resolve(f"refs/heads/{run.branch}")
        if local and self._was_rewritten(local):
            self.transport.take_in(self.repository, local)
            self.head = local
        else:
            for commit in filter(None, [local, pushed, *fetched]):
                self._add(commit)
        known = [f"^{commit}" for commit in (run.head, pushed) if commit]
        self.added_commits = self.repository.git("rev-list", self.head, *known, "--").split()
        self.added_files = self.transport.store.changed(run.head, self.head)

    def merge_with(self, theirs: Side) -> tuple[str, list[str]]:
        """The tree in which git merges this commit with the head, and the paths that conflict."""
        git = self.repository.git
        if not git.succeeds("merge-base", self.head, theirs.commit):
            raise UsageError(f"{theirs.name} shares no history with {self.run.branch}, so they cannot be merged.")
        ancestor = git("merge-base", self.head, theirs.commit)
        self.transport.take_in(self.repository, ancestor)
        self.transport.take_in(self.repository, theirs.commit)
        return merge_trees(self.transport.store, ancestor, Side(self.head, self.run.branch), theirs)

    def _refuse_if_checked_out(self) -> None:
        work_trees = self.repository.git("worktree", "list", "--porcelain").splitlines()
        if f"branch refs/heads/{self.run.branch}" in work_trees:
            raise UsageError(
                f"{self.run.branch} is checked out, and Maestro never touches your work tree. "
                "Commit your work there, switch to another branch, and try again."
            )

    def _was_rewritten(self, local: str) -> bool:
        """Whether the user has amended or rebased it. It is then taken as it is."""
        contains = self.repository.contains
        return not contains(local, self.delivered) and not contains(self.head, local)

    def _add(self, commit: str) -> None:
        if self.repository.contains(self.head, commit):
            return
        if self.repository.contains(commit, self.head):
            self.transport.take_in(self.repository, commit)
            self.head = commit
            return
        tree, conflicts = self.merge_with(Side(commit, "the added commits"))
        if conflicts:
            raise UsageError(
                f"The commit {commit[:12]} conflicts with the run's own work, {self.head[:12]}, in {some(conflicts)}. "
                f"Merge the two on {self.run.branch}, and try again."
            )
        message = f"Merge the commits that were added to {self.run.branch}"
        self.head = commit_merge(self.transport.store, tree, [self.head, commit], message)
        self.transport.hand_over(self.repository, self.head)
