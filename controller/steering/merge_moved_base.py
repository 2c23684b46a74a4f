"""`maestro update`: merges the moved base into a run's branch. The merge is a task, and is judged as any other."""

from collections.abc import Sequence

from blackboard.errors import UsageError
from blackboard.model.requirements import Requirement
from blackboard.model.run import Verdict
from blackboard.model.steering import PendingMerge
from blackboard.model.walk_through import WALK_PREFIX
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Change, Transaction
from controller.steering.branch import Branch
from controller.steering.reopening import free_id, last_author, open_round
from controller.views.evidence import final_verdict
from harness.git.merging import Side
from knowledge_sources.prompting import render


def update_run(
    board: Blackboard, revision: str = "", name: str = "", fetched: Sequence[str] = (), by_follower: bool = False
) -> bool:
    """Open a round that merges `revision`, by default the branch that the run started from. False if nothing is new."""
    branch = Branch(board, fetched)
    run = branch.run
    repository = branch.repository
    revision = revision or run.base_branch or "HEAD"
    if not (commit := repository.resolve(revision)):
        raise UsageError(f"{run.repo} has no commit {revision!r}. Give --from a branch, a tag or a commit.")
    source = Side(commit, name or revision)
    if repository.contains(run.base, commit):
        if not run.merging and not branch.added_commits:
            return False
        source = Side(run.base, source.name)
    elif branch.head == run.branch_base:
        raise UsageError(f"{run.branch} holds no change to merge {source.name} into. Start a new run.")
    elif repository.contains(commit, run.head):  # Also, the environment must never come from an agent's commit.
        raise UsageError(f"{source.name} holds the work of {run.branch} already. Start a new run for more.")
    open_round(board, "update", branch, merge_task(board, branch, source), by_follower)
    return True


def merge_task(board: Blackboard, branch: Branch, source: Side) -> Change:
    """The change that makes `source` the run's base, and adds the task that merges it."""
    before = branch.run
    transport = branch.transport
    tree, conflicts = branch.merge_with(source)
    commit = transport.store.commit(tree, source.commit, "Merged")
    changed = transport.store.changed(source.commit, commit)
    is_merged = branch.repository.contains(branch.head, source.commit)
    parents = [branch.head] if is_merged else [branch.head, source.commit]
    shares = [transport.publish(commit)]
    if before.base not in transport.store.boundaries:  # A snapshot of uncommitted work, on which attempts rest.
        shares.append(transport.publish(before.base))
    verdict = final_verdict(before, board.all(Verdict))
    # Commands and walk-throughs are no tests. They are criteria, and so are judged again anyway.
    proving_tests = [name for name in verdict.proof if not name.startswith(("`", WALK_PREFIX))] if verdict else []
    if branch.added_commits:  # They may have renamed those tests.
        proving_tests = []

    def write(tx: Transaction) -> None:
        run = tx.run()
        requirements = tx.tree()
        id = run.merging.task if run.merging else free_id(requirements, "U")
        task = tx.ensure(Requirement(id=id, description="", merges=True, by_user=False, reminded=True))
        task.description = render("merge_task", source=source.name, conflicts=conflicts, requirement=run.requirement)
        task.assignee = last_author(tx, conflicts)
        task.changes_tests = sorted({name for each in requirements for name in each.changes_tests})
        task.must_pass = proving_tests  # so that resolving a conflict cannot drop the branch's work with its tests
        task.feedback = []
        task.kept = ""
        run.merging = PendingMerge(
            task=id,
            source=source.name,
            earlier_base=run.branch_base,
            parents=parents,
            commit=commit,
            changed=changed,
            conflicts=conflicts,
        )
        run.base = source.commit
        run.user_planned = True
        for share in shares:
            share(tx)

    return write
