"""`maestro pr`: pushes what a run has checked, and opens or updates its one pull request. It is safe to repeat."""

import sys
from pathlib import Path
from typing import Any

from blackboard.errors import MaestroError, UsageError
from blackboard.home import home
from blackboard.model.events import digest
from blackboard.model.run import Run, State, Verdict
from blackboard.model.steering import PullRequest
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Transaction
from controller.forge.protocol import Pull
from controller.forge.push_checks import check_push
from controller.forge.remote import Remote, open_remote
from controller.views.report import as_markdown, landed_commits, report
from controller.views.text.commit_message import harmless
from controller.views.text.excerpts import first_sentence
from controller.views.text.formatting import one_line
from harness.git.command import IDENTITY
from harness.git.repository import Repository
from harness.git.transport import CommitTransport

_LONGEST_TITLE = 100
_NOTHING_LANDED = "Open a draft for a run that has landed no change"


class OthersPushed(UsageError):
    """The forge has commits on the run's branch that the run has not taken in."""


def remote_of(run: Run) -> Remote:
    """The run's remote. Raises UsageError unless the user may push to it."""
    remote = open_remote(Repository(Path(run.repo)), run.base_branch)
    remote.check_may_push()
    return remote


def publish(board: Blackboard, remote: Remote) -> Pull:
    run = board.run()
    if not run.state.stopped:
        raise UsageError(f"Run {run.id} has not stopped. Wait for it, or go on with it: `maestro resume {run.id}`.")
    pull = own_pull(board, remote)
    if pull and pull.state != "open":
        raise UsageError(f"{pull.url} is {pull.state}, so nothing was pushed. Start a new run for more work.")
    base = pull.base if pull else _base_for(run, remote)
    _push(board, remote, base)
    draft = run.state is not State.DONE
    body = _body(board, remote)
    if not pull:
        title = title_for(run, [commit["subject"] for commit in landed_commits(board)])
        pull = remote.forge.open_pull(run.branch, base, one_line(harmless(remote.without_secrets(title))), body, draft)
    elif recorded(board).described != digest(body):
        remote.forge.edit_pull(pull.number, body, draft)
    else:
        return pull

    def record(tx: Transaction) -> None:
        stored = tx.ensure(PullRequest())
        tx.log("PULL_REQUEST", pull.url, note="updated" if stored.url else "opened")
        stored.number = pull.number
        stored.url = pull.url
        stored.draft = draft
        stored.described = digest(body)

    board.write(record)
    return pull


def title_for(run: Run, subjects: list[str]) -> str:
    """The issue's title, or the only commit's subject, or the requirement's first sentence if that is short."""
    if run.issue:
        return run.requirement.partition("\n")[0]
    sentence = first_sentence(run.requirement).rstrip(".")
    if len(subjects) == 1 or (subjects and len(sentence) > _LONGEST_TITLE):
        return subjects[0]
    return sentence


def publish_after_run(board: Blackboard, remote: Remote) -> dict[str, Any]:
    """Publish for `--pr`. Returns the fields of the run's summary that a failure changes."""
    run = board.run()
    try:
        publish(board, remote)
    except MaestroError as error:
        kept = f"The work is safe on {run.branch}, and `maestro pr {run.id}` tries again."
        reason = f"{run.reason}\nThe pull request is not up to date. {error} {kept}"
        return {"reason": reason, "exit_code": run.exit_code or error.exit_code}
    return {}


def recorded(board: Blackboard) -> PullRequest:
    return board.find(PullRequest, "own") or PullRequest()


def own_pull(board: Blackboard, remote: Remote) -> Pull | None:
    """The run's pull request, if any.

    The forge is asked too, as a crash may have come between opening one and recording it.
    """
    branch = board.run().branch
    if number := recorded(board).number:
        pull = remote.forge.pull(number)
        if pull.state != "open" or pull.head == branch:  # A forge may forget the branch of one that is closed.
            return pull
    return remote.forge.find_open_pull(branch)


def _base_for(run: Run, remote: Remote) -> str:
    return run.base_branch if run.base_branch and remote.fetch(run.base_branch) else remote.forge.default_branch()


def _push(board: Blackboard, remote: Remote, base: str) -> None:
    run = board.run()
    repository = remote.repository
    checked = run.branch_commit(board.all(Verdict))
    CommitTransport(board, run.base).hand_over(repository, checked)
    if not (base_commit := remote.fetch(base)):
        raise UsageError(f"{remote.address.slug} has no branch {base} to open a pull request against. Push it first.")
    if checked != run.branch_base and repository.contains(base_commit, checked):
        raise UsageError(f"{base} holds the work of {run.branch} already, so there is nothing to ask for.")
    local = repository.resolve(f"refs/heads/{run.branch}")
    if local and not repository.contains(checked, local):
        print(f"Your own commits on {run.branch} are left out until `maestro update` has judged them.", file=sys.stderr)
    on_forge = remote.fetch(run.branch)
    commit = _commit_to_push(board, repository, checked, on_forge)
    if commit == on_forge:
        return
    check_push(board, remote, commit, [base_commit, on_forge] if on_forge else [base_commit])

    def record(tx: Transaction) -> None:
        tx.ensure(PullRequest()).pushed = commit
        tx.log("PUSH", commit[:12], note=run.branch)

    board.write(record)
    remote.push(commit, run.branch)


def _commit_to_push(board: Blackboard, repository: Repository, checked: str, on_forge: str | None) -> str:
    """The checked commit, or one with the same files where the forge could not take that as it is."""
    run = board.run()
    tree = f"{checked}^{{tree}}"

    def with_checked_files(message: str, *parents: str) -> str:
        options = [option for parent in parents for option in ("-p", parent)]
        return repository.git.using(**IDENTITY)("commit-tree", "--no-gpg-sign", "-m", message, *options, tree)

    if not on_forge:  # A pull request needs a commit, even a draft that only says why there is no change.
        return with_checked_files(_NOTHING_LANDED, checked) if checked == run.branch_base else checked
    if repository.contains(checked, on_forge):
        return checked
    is_ahead = repository.contains(on_forge, checked)
    if on_forge != recorded(board).pushed:
        if is_ahead:
            return on_forge
        raise OthersPushed(f"Others have pushed to {run.branch}. `maestro pr --follow` takes their commits in.")
    if not is_ahead:
        return with_checked_files("Join the run's work to what was pushed before", checked, on_forge)
    if repository.git.succeeds("diff-tree", "--quiet", "-r", on_forge, checked):
        return on_forge
    return with_checked_files("Undo the work that the run has rolled back", on_forge)


def _body(board: Blackboard, remote: Remote) -> str:
    run = board.run()

    def clean(text: str) -> str:
        return remote.without_secrets(text).replace(f"{run.repo}/", "").replace(f"{home()}/", "$MAESTRO_HOME/")

    # The names of the user's uncommitted files are nobody else's business.
    body = as_markdown(report(board) | {"left_out": []}, with_title=False, clean=clean)
    if not run.issue:
        return body
    return f"{'Closes' if run.state is State.DONE else 'For'} #{run.issue}.\n\n{body}"
