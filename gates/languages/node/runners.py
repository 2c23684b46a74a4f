"""What can be told of a test script by reading it."""

import re

_ALWAYS_TRUE = r"(?:true|:|exit(?: 0)?|echo\b[^&|;]*|node (?:-e|--eval) +[\"']+(?:process\.exit\(0?\))?[\"']+)"
_RUNNERS = {
    "node": r"\b(node|tsx)\b[^&|;]* --test\b(?!-)",
    "bun": r"\bbun test\b",
    "jest": r"\b(jest|(react-scripts|craco|react-app-rewired) test)\b",
    "vitest": r"\bvitest\b",
    "mocha": r"(\b|_)mocha\b",
    "ava": r"\bava\b",
    "jasmine": r"\bjasmine\b",
    "tap": r"\btape?\b",
}


def runner_of(script: str, scripts: dict[str, str]) -> str | None:
    """The name of the known test runner that this script, or a script that it calls, runs. None if there is none."""
    called = " ".join(scripts.get(name, "") for name in re.findall(r"\brun ([\w:-]+)", script))
    return next((name for name, pattern in _RUNNERS.items() if re.search(pattern, f"{script} {called}")), None)


def cannot_fail(script: str) -> bool:
    """Whether it runs nothing, or ends in success whatever happened."""
    nothing = rf"\s*{_ALWAYS_TRUE}\s*(?:(?:&&|;)\s*{_ALWAYS_TRUE}\s*)*(?:#.*)?"
    return bool(re.fullmatch(nothing, script) or re.search(rf"(?:\|\||;)\s*{_ALWAYS_TRUE}\s*$", script))
