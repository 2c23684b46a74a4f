"""GitHub and GitHub Enterprise. PyGithub authenticates, spaces requests out and waits for rate limits."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import httpx
from github import Auth, Github, GithubException, GithubRetry, RateLimitExceededException
from requests import RequestException
from requests.utils import parse_header_links

from blackboard.errors import InfrastructureError, UsageError
from controller.forge.protocol import Comment, FailedCheck, Issue, Json, NotAllowed, NotFound, Pull, refusal

_NEEDS = "write access to contents and pull requests, and read access to issues, checks, commit statuses and actions"
_LOG_CHARACTERS = 6000


class _RateLimitRetry(GithubRetry):
    def increment(self, method: Any = None, url: Any = None, response: Any = None, *more: Any, **named: Any) -> Any:
        """GitHub reports a rate limit with 403 or 429, and PyGithub reads the time to wait only from the first."""
        if response is not None and response.status == 429:
            response.status = 403
        return super().increment(method, url, response, *more, **named)


class GitHub:
    def __init__(self, api: str, slug: str, token: str) -> None:
        # Only a rate limit is tried again. After a server's error or a lost reply, a comment may have been posted.
        retry = _RateLimitRetry(total=5, read=0, status_forcelist=[429], allowed_methods=None)
        self._requester = Github(auth=Auth.Token(token), base_url=api, retry=retry, timeout=60).requester
        self._root = f"/repos/{slug}"
        self._owner = slug.partition("/")[0]

    def default_branch(self) -> str:
        return str(self._ask("GET", "")["default_branch"])

    def may_write(self, login: str) -> bool:
        try:
            answer = self._ask("GET", f"/collaborators/{quote(login, safe='')}/permission")
        except NotFound:
            return False
        return answer["permission"] in ("admin", "write")  # `maintain` is given as write, and `triage` as read.

    def issue(self, number: int) -> Issue:
        data = self._ask("GET", f"/issues/{number}")
        return Issue(data["title"], data.get("body") or "")

    def comments(self, number: int) -> list[Comment]:
        return [Comment.of("comment", each) for each in self._all(f"/issues/{number}/comments")]

    def review_comments(self, number: int) -> list[Comment]:
        # Read first, so that each one's review is known below. A pending review is seen only by its author.
        on_lines = self._all(f"/pulls/{number}/comments")
        reviews = self._all(f"/pulls/{number}/reviews")
        pending = {each["id"] for each in reviews if each["state"] == "PENDING"}
        found = [Comment.of("review", each) for each in reviews if each["state"] in ("COMMENTED", "CHANGES_REQUESTED")]
        for each in on_lines:
            if each["pull_request_review_id"] not in pending:
                line = each.get("line") or each.get("original_line") or 0
                place = {"path": each["path"], "line": -line if each.get("side") == "LEFT" else line}
                thread = str(each.get("in_reply_to_id") or each["id"])  # Only a thread's first comment takes replies.
                found.append(Comment.of("line", each, hunk=each["diff_hunk"], thread=thread, **place))
        return found

    def reply(self, number: int, comment: Comment, body: str) -> None:
        path = f"/pulls/{number}/comments/{comment.thread}/replies" if comment.thread else f"/issues/{number}/comments"
        self._ask("POST", path, {"body": body})

    def pull(self, number: int) -> Pull:
        return Pull.of(self._ask("GET", f"/pulls/{number}"))

    def find_open_pull(self, branch: str) -> Pull | None:
        return next(map(Pull.of, self._all("/pulls", state="open", head=f"{self._owner}:{branch}")), None)

    def open_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        fields = {"head": branch, "base": base, "title": title, "body": body, "draft": draft}
        try:
            return Pull.of(self._ask("POST", "/pulls", fields))
        except UsageError as error:
            if not draft or not _lacks_drafts(error):
                raise
        return self.open_pull(branch, base, title, body, draft=False)  # The body's first line says that it is not DONE.

    def edit_pull(self, number: int, body: str, draft: bool) -> None:
        edited = self._ask("PATCH", f"/pulls/{number}", {"body": body})
        if edited.get("draft", False) == draft:
            return
        mutation = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"  # REST has neither.
        try:
            with _explained(mutation):
                self._requester.graphql_named_mutation(
                    mutation, {"pullRequestId": edited["node_id"]}, "clientMutationId"
                )
        except UsageError as error:
            if not _lacks_drafts(error):
                raise

    def failed_checks(self, commit: str) -> list[FailedCheck]:
        runs = self._all(f"/commits/{commit}/check-runs", within="check_runs")
        statuses = self._all(f"/commits/{commit}/status", within="statuses")
        failed_runs = [each for each in runs if each["conclusion"] in ("failure", "timed_out")]
        failed_statuses = [each for each in statuses if each["state"] in ("failure", "error")]
        return [
            *(FailedCheck(each["name"], self._output_of(each)) for each in failed_runs),
            *(FailedCheck(each["context"], each["description"] or "") for each in failed_statuses),
        ]

    def _output_of(self, check_run: Json) -> str:
        parts = [check_run["output"][name] for name in ("title", "summary", "text")]
        if (check_run["app"] or {}).get("slug") == "github-actions":
            parts.append(self._log_of(check_run["id"]))
        return "\n".join(filter(None, parts))

    def _log_of(self, job: int) -> str:
        """The part of a job's log that leads up to its last error. The download's address needs no token."""
        try:
            with _explained("a job's log"):
                headers, _ = self._requester.requestJsonAndCheck("GET", f"{self._root}/actions/jobs/{job}/logs")
            log = httpx.get(headers["location"], follow_redirects=True, timeout=60).raise_for_status().text
        except (NotAllowed, NotFound, httpx.HTTPError):
            return "(The job's log could not be read.)"
        before, marker, after = log.rpartition("##[error]")
        return (before + marker + after.partition("\n")[0] if marker else log)[-_LOG_CHARACTERS:]

    def _ask(self, method: str, path: str, body: Json | None = None) -> Any:
        with _explained(f"{method} {self._root}{path}"):
            return self._requester.requestJsonAndCheck(method, self._root + path, input=body)[1]

    def _all(self, path: str, within: str = "", **query: str) -> list[Json]:
        """The items of every page. `within` names the list, where the answer is an object."""
        items: list[Json] = []
        address: str | None = self._root + path
        parameters: Json | None = {"per_page": 100, **query}
        while address:
            with _explained(f"GET {self._root}{path}"):
                headers, page = self._requester.requestJsonAndCheck("GET", address, parameters)
            items += page[within] if within else page
            links = parse_header_links(headers.get("link", ""))
            address = next((link["url"] for link in links if link.get("rel") == "next"), None)
            parameters = None
        return items


def _lacks_drafts(error: UsageError) -> bool:
    """Whether the error says that drafts are not supported, as in private repositories on some plans."""
    return "draft pull requests are not supported" in str(error).lower()


@contextmanager
def _explained(request: str) -> Iterator[None]:
    try:
        yield
    except GithubException as error:
        data = error.data if isinstance(error.data, dict) else {}
        details = [each.get("message") if isinstance(each, dict) else each for each in data.get("errors", [])]
        message = ". ".join(filter(None, [data.get("message"), *details]))
        status = 429 if isinstance(error, RateLimitExceededException) else error.status
        raise refusal(request, status, message, _NEEDS) from error
    except RequestException as error:
        raise InfrastructureError(f"GitHub did not answer {request}: {error}. Try again later.") from error
