"""What Maestro needs of a forge, for one repository on it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Protocol, Self

from blackboard.errors import InfrastructureError, MaestroError, UsageError

Json = dict[str, Any]


@dataclass(frozen=True)
class Issue:
    title: str
    body: str


@dataclass(frozen=True)
class Comment:
    key: str  # tells it from all other comments and reviews
    author: str  # empty for an account that is gone, and for a bot
    body: str
    url: str
    changed: datetime  # when it was written or last edited
    path: str = ""  # with the fields below: for a comment on a line of the diff
    line: int = 0  # negative on the old side
    hunk: str = ""
    thread: str = ""  # what the forge needs to put a reply beneath it

    @classmethod
    def of(cls, kind: str, data: Json, **place: Any) -> Self:
        """Build one from the fields that GitHub and Gitea name alike."""
        user = data["user"] or {}
        return cls(
            key=f"{kind}-{data['id']}",
            author="" if user.get("type") == "Bot" else user.get("login", ""),
            body=data.get("body") or "",
            url=data["html_url"],
            changed=datetime.fromisoformat(data.get("updated_at") or data["submitted_at"]),
            **place,
        )


@dataclass(frozen=True)
class Pull:
    number: int
    url: str
    state: Literal["open", "closed", "merged"]
    head: str  # the names of its branches
    base: str

    @classmethod
    def of(cls, data: Json) -> Self:
        state: Any = "merged" if data["merged_at"] else data["state"]
        return cls(data["number"], data["html_url"], state, data["head"]["ref"], data["base"]["ref"])


@dataclass(frozen=True)
class FailedCheck:
    name: str
    output: str


class Forge(Protocol):
    """One repository on a forge.

    Each method raises what `refusal` returns if the forge says no. Lists are whole, and oldest first.
    """

    def default_branch(self) -> str: ...

    def may_write(self, login: str) -> bool:
        """Whether this account may push to the repository."""

    def issue(self, number: int) -> Issue: ...

    def comments(self, number: int) -> list[Comment]:
        """The comments on an issue, or in a pull request's conversation."""

    def review_comments(self, number: int) -> list[Comment]:
        """The comments on lines of the diff, and the texts of reviews that do not approve."""

    def reply(self, number: int, comment: Comment, body: str) -> None:
        """Post a reply in the comment's thread if it has one, and else in the conversation."""

    def pull(self, number: int) -> Pull: ...

    def find_open_pull(self, branch: str) -> Pull | None: ...

    def open_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull: ...

    def edit_pull(self, number: int, body: str, draft: bool) -> None:
        """Set the description and whether it is a draft. The title stays, as a person may have improved it."""

    def failed_checks(self, commit: str) -> list[FailedCheck]: ...


class NotAllowed(UsageError):
    """The token lacks a permission."""


class NotFound(UsageError):
    """There is no such thing, or none that the token may see."""


def refusal(request: str, status: int, message: str, needs: str) -> MaestroError:
    """The error for a forge's answer. `needs` says what a token must be allowed on that forge."""
    said = f"The forge answered {request} with {status}: {message.strip().rstrip('.')[:500]}."
    if status == 401:
        return UsageError(f"{said} The token is wrong, or has expired.")
    if status == 403:
        return NotAllowed(f"{said} The token needs {needs}.")
    if status == 404:
        return NotFound(f"{said} Either it does not exist, or the token may not see it. The token needs {needs}.")
    if status == 429 or status >= 500:
        return InfrastructureError(f"{said} Try again later.")
    return UsageError(said)
