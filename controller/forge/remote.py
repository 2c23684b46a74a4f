"""The user's git remote, and the forge behind it. Fetching and pushing move none of their refs, and run no hook."""

from base64 import b64encode
from dataclasses import dataclass, field

from blackboard.errors import UsageError
from controller.forge.connect import Address, address_of, connect_forge
from controller.forge.protocol import Forge
from gates.checks.secrets.masking import masked
from harness.environment.variables import Variables
from harness.git.command import Git, GitError
from harness.git.repository import Repository

_PUSH = ("push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no")


@dataclass(frozen=True)
class Remote:
    repository: Repository
    address: Address
    forge: Forge
    token: str = field(repr=False)

    def check_may_push(self) -> None:
        """Raise UsageError unless the token sees the repository and git may push to it. Nothing is sent."""
        self.forge.default_branch()
        try:
            self._git(*_PUSH, "--dry-run", "--", self.address.git_url, "HEAD:refs/heads/maestro/permission-check")
        except GitError as error:
            cause = self.without_token(str(error))
            raise UsageError(
                f"You may not push to {self.address.slug}: {cause}\nGive the token write access."
            ) from None

    def fetch(self, branch: str) -> str | None:
        """The commit at which the forge has this branch, which the repository then holds. None if it has none."""
        ref = f"refs/heads/{branch}"
        listed = (line.split("\t") for line in self._git("ls-remote", "--", self.address.git_url, ref).splitlines())
        commit = next((id for id, name in listed if name == ref), None)
        if commit and not self.repository.resolve(commit):
            self._git(*_FETCH, "--", self.address.git_url, ref)
        return commit

    def push(self, commit: str, branch: str) -> None:
        """Push, never by force: git refuses unless the commit holds all that the forge has on the branch."""
        self._git(*_PUSH, "--", self.address.git_url, f"{commit}:refs/heads/{branch}")

    def without_token(self, text: str) -> str:
        """Remove the token from the forge's text, which goes on to Redis and to models."""
        return text.replace(self.token, "[token]").replace("\0", "").encode(errors="replace").decode()

    def without_secrets(self, text: str) -> str:
        """Mask the token and all other secrets in text that is to be posted."""
        return masked(Variables.credentials().hidden(self.without_token(text)))

    @property
    def _git(self) -> Git:
        """Git with access to the remote.

        The token is given in git's environment, for this one address, and so is in no command line or file.
        """
        git = self.repository.git.using(GIT_TERMINAL_PROMPT="0")
        if not self.address.git_url.startswith("http"):
            return git
        credentials = b64encode(f"x-access-token:{self.token}".encode()).decode()
        header = f"http.{self.address.git_url}.extraHeader"
        # An empty value clears the list, in which a CI job's checkout may have left a header of its own.
        settings = [(header, ""), (header, f"Authorization: Basic {credentials}"), ("credential.helper", "")]
        first = int(git.env["GIT_CONFIG_COUNT"])
        variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
        for number, (key, value) in enumerate(settings, first):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return git.using(**variables)


def open_remote(repository: Repository, branch: str = "") -> Remote:
    """The remote that the branch tracks, by default the current one; else `origin`, or the only one."""
    git = repository.git
    names = git("remote").splitlines()
    tracked = git("config", "--default=", f"branch.{branch or repository.current_branch() or 'HEAD'}.remote")
    name = next((each for each in (tracked, "origin") if each in names), names[0] if len(names) == 1 else "")
    if not name:
        raise UsageError(f"{repository.root} has no remote `origin`. Add it: git remote add origin URL")
    if not (address := address_of(git("remote", "get-url", "--", name))):
        raise UsageError(f"The remote {name} is no repository on GitHub, Gitea or Forgejo, over HTTP or SSH.")
    return Remote(repository, address, *connect_forge(address))
