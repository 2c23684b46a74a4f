"""What must hold before commits leave the machine. A push has CI run them with its secrets."""

from collections.abc import Iterator

from blackboard.errors import NeedsPerson, UsageError
from blackboard.model.events import digest
from blackboard.model.jobs import PUSH, Approval, Decision
from blackboard.model.run import Run
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Transaction
from controller.forge.remote import Remote
from controller.views.text.formatting import counted, some
from gates.checks.secrets.baseline import fingerprint
from gates.checks.secrets.file_kinds import has_generated_attribute
from gates.checks.secrets.scan import scan
from harness.git.command import Git, GitError
from harness.git.patterns import covers
from knowledge_sources.prompting import cut
from knowledge_sources.settings import settings_of

GUARDED = (
    *("/.github", "/.gitea", "/.forgejo", "/.circleci", "/.buildkite", "/.woodpecker*", "/.ci", "/.maestro"),
    *(".gitlab-ci.yml", ".travis.yml", ".drone.yml", "*appveyor.yml", "*-pipelines.yml", "Jenkinsfile", "action.y*ml"),
)
_DETAIL_CHARACTERS = 200_000


class AwaitsPushApproval(NeedsPerson):
    pass


def check_push(board: Blackboard, remote: Remote, commit: str, on_forge: list[str]) -> None:
    """Raise unless the commits that `commit` has beyond those `on_forge` may be pushed."""
    run = board.run()
    git = remote.repository.git
    known = [f"^{each}" for each in on_forge]
    changed = {each: _changed_by(git, each) for each in git("rev-list", "--reverse", commit, *known, "--").split()}
    for each, paths in changed.items():
        if secret := next(_secrets_in(run, remote, each, paths), None):
            raise UsageError(
                f"Nothing was pushed, as the commit {each[:12]} holds {secret}. If that is no secret, push "
                f"{run.branch} yourself, and run `maestro pr` again."
            )
    bases = {run.base, *(round.base for round in run.rounds)}
    held = [base for base in bases if remote.repository.resolve(base)]
    users = {*git("rev-list", *held, *known, "--").split(), *(id for round in run.rounds for id in round.added_commits)}
    own_work = [each for each in changed if each in users]
    guarded = {each: found for each, paths in changed.items() if (found := [p for p in paths if covers(GUARDED, p)])}
    reasons = []
    if guarded:
        paths = sorted({path for paths in guarded.values() for path in paths})
        reasons.append(f"it changes what CI or Maestro runs ({some(paths)})")
    if own_work:
        reasons.append(f"it carries your own unpushed or uncommitted work ({counted(len(own_work), 'commit')})")
    if reasons:
        shown: dict[str, list[str]] = {**guarded, **{each: [] for each in own_work}}  # With no paths, git shows all.
        options = ("show", "--no-ext-diff", "--no-textconv", "--no-show-signature", "--no-color")
        detail = "\n\n".join(git(*options, each, "--", *paths) for each, paths in shown.items())
        question = f"May {run.branch} be pushed to {remote.address.slug}, though {', and '.join(reasons)}?"
        _require_approval(board, digest(f"{run.id} {question} {list(shown)}")[:8], question, detail)


def _changed_by(git: Git, commit: str) -> list[str]:
    """The files that a commit changes. For a merge, those that differ from all of its parents."""
    return git.paths("diff-tree", "-r", "-c", "--root", "--no-commit-id", "--name-only", commit)


def _secrets_in(run: Run, remote: Remote, commit: str, paths: list[str]) -> Iterator[str]:
    """Describe each secret that one commit adds. A secret that a later commit removes is pushed all the same."""
    git = remote.repository.git
    gates = settings_of(run).qa_gates
    parents = git("rev-parse", f"{commit}^@").split()

    def read(path: str, revision: str = commit) -> bytes | None:
        try:
            return git.raw("cat-file", "blob", f"{revision}:{path}")
        except GitError:  # It is deleted, or a submodule.
            return None

    message = git.raw("cat-file", "commit", commit).partition(b"\n\n")[2]
    for path, content in [("its message", message), *((path, read(path) or b"") for path in paths)]:
        if remote.token.encode() in content:
            yield f"the forge's token in {path}"
        found = scan(path, content, gates.secretscan_per_extension_thresholds)
        if found and has_generated_attribute(read, path):
            found = scan(path, content, generated=True)
        for secret in found:
            old = {each.value for parent in parents for each in scan(path, read(path, parent) or b"")}
            if secret.value not in old and fingerprint(secret.value) not in gates.secretscan_accepted:
                yield f"what looks like a secret in {path}, line {secret.line} ({secret.kind})"


def _require_approval(board: Blackboard, id: str, question: str, detail: str) -> None:
    """Ask for an approval of exactly these commits, and raise unless it has been given."""

    def ask(tx: Transaction) -> Approval:
        for other in tx.all(Approval):
            if other.job == PUSH and other.id != id and other.decision is Decision.PENDING:
                tx.remove(other)
        if not tx.find(Approval, id):
            tx.log("APPROVAL_REQUEST", id, note=question)
        shown = cut(detail, _DETAIL_CHARACTERS)
        return tx.ensure(Approval(id=id, job=PUSH, agent="pull_request", question=question, detail=shown))

    decision = board.write(ask).decision
    if decision is Decision.PENDING:
        raise AwaitsPushApproval(
            f"Nothing was pushed. {question} `maestro approvals` shows more, and `maestro approve {id}` allows it."
        )
    if decision is Decision.REJECTED:
        raise UsageError(f"Nothing was pushed, as you rejected this: {question}")
