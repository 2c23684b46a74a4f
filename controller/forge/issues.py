"""`run --issue`: an issue as a requirement."""

import json
import os
import re
from datetime import datetime
from functools import cache
from pathlib import Path

from blackboard.errors import UsageError
from controller.forge.protocol import Issue, Json
from controller.forge.remote import Remote, open_remote
from harness.git.repository import Repository
from knowledge_sources.prompting import render

_REFERENCE = re.compile(
    r"#?(?P<number>[0-9]{1,9})|(?P<repository>https?://.+)/issues/(?P<listed>[0-9]{1,9})/?([#?].*)?"
)
_CODE_OR_HIDDEN = re.compile(r"(?P<code>^ {0,3}```.*?^ {0,3}```|`[^`\n]+`)|<!--.*?(?:-->|\Z)", re.S | re.M)
_INVISIBLE = re.compile("[\u200b\u2060\ufeff\U000e0000-\U000e007f]")


def read_issue(repository: Repository, reference: str, addition: str = "") -> tuple[int, str]:
    """The issue's number, and the requirement: its title and body, its comments, and what the user adds."""
    if not (named := _REFERENCE.fullmatch(reference.strip())):
        raise UsageError(f"{reference[:200]!r} is no issue. Give its number, or an address that ends in /issues/N.")
    remote = open_remote(repository)
    own = f"{remote.address.site}/{remote.address.slug}"
    if named["repository"] and named["repository"].lower() != own.lower():  # The token goes to no other host.
        raise UsageError(f"That issue is not one of {own}, which is this repository's remote. Use a clone of its own.")
    number = int(named["number"] or named["listed"])
    comments = remote.forge.comments(number)
    if event := _labelling(remote, number):
        issue = Issue(event["issue"]["title"], event["issue"].get("body") or "")
        labelled = datetime.fromisoformat(event["issue"]["updated_at"])
        comments = [each for each in comments if each.changed <= labelled]
    else:
        issue = remote.forge.issue(number)
    may_write = cache(lambda login: bool(login) and remote.forge.may_write(login))
    requirement = render(
        "issue",
        title=visible(issue.title),
        body=visible(issue.body),
        binding=[visible(each.body) for each in comments if may_write(each.author)],
        others=[visible(each.body) for each in comments if not may_write(each.author)],
        addition=addition,
    )
    return number, remote.without_token(requirement)


def visible(markdown: str) -> str:
    """The text without what a forge hides from the person who read it."""
    shown = _CODE_OR_HIDDEN.sub(lambda match: match["code"] or "", markdown.replace("\r\n", "\n"))
    return _INVISIBLE.sub("", shown).strip()


def _labelling(remote: Remote, number: int) -> Json | None:
    """The event that started this CI job, if it is a label on this issue. It holds the issue as it stood then."""
    if not (file := os.environ.get("GITHUB_EVENT_PATH")):
        return None
    event: Json = json.loads(Path(file).read_bytes())
    if event.get("action") not in ("labeled", "label_updated") or event.get("issue", {}).get("number") != number:
        return None
    if not remote.forge.may_write(login := event["sender"]["login"]):
        raise UsageError(f"{login} labelled the issue, and has no write access. Only those who have can start a run.")
    return event
