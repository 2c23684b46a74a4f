"""Fills in the templates in `prompts/`."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

import yaml

if TYPE_CHECKING:
    from jinja2 import Environment


def render(template: str, **values: Any) -> str:
    return _templates().get_template(f"{template}.md").render(values).strip().encode(errors="replace").decode()


def as_yaml(value: Any) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=120).strip()


def cut(text: str, limit: int) -> str:
    """Shorten a text by cutting out its middle. A command says what it does first, and how it went last."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[... {len(text) - limit:,} characters cut ...]\n{text[-limit // 2 :]}"


def fenced(text: str) -> str:
    """The text as a code block that nothing in it can close."""
    fence = fence_for(text, 3)
    return f"{fence}\n{text.rstrip()}\n{fence}"


def fence_for(text: str, shortest: int) -> str:
    """A run of backticks that is longer than any in the text."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("knowledge_sources", "prompts")
    templates = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    templates.filters.update(yaml=as_yaml, cut=cut, fenced=fenced)
    return templates
