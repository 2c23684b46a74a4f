"""Puts messages that were written for the terminal into the page's terms."""

import re
from typing import Any

_FLAGS = {
    "a higher --max-cost": "a higher cap",
    "--max-cost": "the cap",
    "--repo": "the Repository field",
    "--model": "the Model field",
    "--api-base": "`api_base` in the config",
    "give --agent claude": "set `preset` in the config to claude",
    "--agent": "`preset` in the config",
    "--sandbox none": "sandbox: none",
    "--plan FILE": "a plan, which only `maestro run` takes",
}
_FLAG = re.compile(rf"(?<![\w/-])({'|'.join(_FLAGS)})(?![\w/=-])")


def for_the_page(message: str) -> str:
    """The message, with each command-line flag replaced by the field or setting that does the same."""
    return _FLAG.sub(lambda flag: _FLAGS[flag[0]], message)


def reworded(run: dict[str, Any]) -> dict[str, Any]:
    """An overview with Maestro's own advice in the page's terms. What a project's commands said stays as it is."""
    if run["delivery_error"]:  # The page gives it a card of its own.
        run["reason"] = run["reason"].removesuffix(f"\n{run['delivery_error']}")
    advice = ["delivery_error", "start_error", "cap_reached"]
    if run["resumable"]:
        advice.append("reason")
    for span in run["spans"]:
        if not span["finished"]:
            span["cause"] = for_the_page(span["cause"])
    return run | {name: for_the_page(run[name]) for name in advice}
