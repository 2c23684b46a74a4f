"""Gitea and Forgejo, over the REST API that they share."""

import re
import time
from itertools import count
from typing import Any
from urllib.parse import quote

import httpx

from blackboard.errors import InfrastructureError
from controller.forge.protocol import Comment, FailedCheck, Issue, Json, NotAllowed, NotFound, Pull, refusal

_NEEDS = "the scopes write:repository and write:issue, and its account write access to the repository"
_DRAFT = "WIP: "  # A draft is a pull request whose title starts so.
_DRAFT_PREFIX = re.compile(r"(?i)^(WIP:|\[WIP\]) *")
_TRIES = 5  # under a rate limit, which only a proxy in front of the server sets


class Gitea:
    def __init__(self, api: str, slug: str, token: str) -> None:
        self._client = httpx.Client(base_url=api, headers={"Authorization": f"token {token}"}, timeout=60)
        self._root = f"/repos/{slug}"

    def default_branch(self) -> str:
        return str(self._ask("GET", "").json()["default_branch"])

    def may_write(self, login: str) -> bool:
        try:
            answer = self._ask("GET", f"/collaborators/{quote(login, safe='')}/permission").json()
        except NotFound:
            return False
        except NotAllowed as error:  # Only the repository's admins may ask about others.
            if self._send("GET", "/teams").status_code != httpx.codes.METHOD_NOT_ALLOWED:
                raise NotAllowed(
                    "Gitea tells only a repository's admins who may write to it. "
                    "In an organisation, give the token's account admin access to the repository."
                ) from error
            # It has no teams, so its assignees are exactly those who may write. A team's readers would be among them.
            return any(each["login"] == login for each in self._ask("GET", "/assignees").json())
        return answer["permission"] in ("owner", "admin", "write")

    def issue(self, number: int) -> Issue:
        data = self._ask("GET", f"/issues/{number}").json()
        return Issue(data["title"], data["body"])

    def comments(self, number: int) -> list[Comment]:
        return [Comment.of("comment", each) for each in self._ask("GET", f"/issues/{number}/comments").json()]

    def review_comments(self, number: int) -> list[Comment]:
        found = []
        for review in self._all(f"/pulls/{number}/reviews"):
            if review["state"] == "PENDING" or review["dismissed"]:
                continue
            if review["state"] in ("COMMENT", "REQUEST_CHANGES"):
                found.append(Comment.of("review", review))
            path = f"/pulls/{number}/reviews/{review['id']}/comments"
            for each in self._ask("GET", path).json() if review["comments_count"] else []:
                place = {"path": each["path"], "line": each["position"] or -each["original_position"]}
                found.append(Comment.of("line", each, hunk=each["diff_hunk"], thread=review["commit_id"], **place))
        return found

    def reply(self, number: int, comment: Comment, body: str) -> None:
        """Reply in the comment's thread.

        A thread is all comments on one line. Posting a review would also submit one that the account has begun.
        """
        reviews = f"/pulls/{number}/reviews"
        if comment.path and all(each["state"] != "PENDING" for each in self._all(reviews)):
            side = "new_position" if comment.line > 0 else "old_position"
            on_line = {"path": comment.path, side: abs(comment.line), "body": body}
            self._ask("POST", reviews, json={"event": "COMMENT", "commit_id": comment.thread, "comments": [on_line]})
        else:
            self._ask("POST", f"/issues/{number}/comments", json={"body": body})

    def pull(self, number: int) -> Pull:
        return Pull.of(self._ask("GET", f"/pulls/{number}").json())

    def find_open_pull(self, branch: str) -> Pull | None:
        own = (each for each in self._all("/pulls", state="open") if each["head"]["repo_id"] == each["base"]["repo_id"])
        return next((Pull.of(each) for each in own if each["head"]["ref"] == branch), None)

    def open_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        fields = {"head": branch, "base": base, "title": _DRAFT + title if draft else title, "body": body}
        return Pull.of(self._ask("POST", "/pulls", json=fields).json())

    def edit_pull(self, number: int, body: str, draft: bool) -> None:
        title = _DRAFT_PREFIX.sub("", self._ask("GET", f"/pulls/{number}").json()["title"])
        self._ask("PATCH", f"/pulls/{number}", json={"title": _DRAFT + title if draft else title, "body": body})

    def failed_checks(self, commit: str) -> list[FailedCheck]:
        statuses = sorted(self._all(f"/commits/{commit}/statuses"), key=lambda each: each["id"])
        latest = {each["context"]: each for each in statuses}
        failed = [each for each in latest.values() if each["status"] in ("failure", "error")]
        return [FailedCheck(each["context"], each["description"]) for each in failed]

    def _all(self, path: str, **query: str) -> list[Json]:
        """The items of every page. The server may give fewer to a page than it is asked for."""
        items: list[Json] = []
        pages = count(1)
        while True:
            response = self._ask("GET", path, params={"page": next(pages), "limit": 50, **query})
            page = response.json() or []
            items += page
            if not page or len(items) >= float(response.headers.get("x-total-count", "inf")):
                return items

    def _ask(self, method: str, path: str, **options: Any) -> httpx.Response:
        response = self._send(method, path, **options)
        if response.is_success:
            return response
        is_json = "json" in response.headers.get("content-type", "")
        message = (response.json().get("message") if is_json else "") or response.reason_phrase
        raise refusal(f"{method} {self._root}{path}", response.status_code, message, _NEEDS)

    def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        for tries_left in reversed(range(_TRIES)):
            try:
                response = self._client.request(method, self._root + path, **options)
            except httpx.HTTPError as error:
                raise InfrastructureError(
                    f"{self._client.base_url} did not answer: {error}. Try again later."
                ) from error
            if response.status_code != httpx.codes.TOO_MANY_REQUESTS or not tries_left:
                break
            seconds = response.headers.get("retry-after", "")
            time.sleep(int(seconds) if seconds.isdigit() else 60)
        return response
