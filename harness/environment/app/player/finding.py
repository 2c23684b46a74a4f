"""Finds things on a page as a person would: by role, label and text. Only what is visible counts."""

import re
from collections.abc import Iterable
from functools import reduce
from typing import Any

from playwright.sync_api import Locator, Page

_CLICKABLE: tuple[Any, ...] = ("button", "link", "tab", "menuitem", "option", "checkbox", "radio", "switch", "combobox")
_FIELDS = "input, textarea, select, [contenteditable], [role=checkbox], [role=switch]"
_VISIBLE_TEXT = """body => {
    const inShadows = root => [...root.querySelectorAll("*")].flatMap(({ shadowRoot }) =>
        shadowRoot ? [...shadowRoot.children, ...inShadows(shadowRoot)] : []);
    return [body, ...inShadows(body).filter(each => each.checkVisibility())].map(each => each.innerText).join(" ");
}"""


def clickable(page: Page, name: str) -> Locator | None:
    """An exact name comes before one that only holds it, and a control before other text."""
    ways = []
    for exact in (True, False):
        ways.append(reduce(Locator.or_, (page.get_by_role(role, name=name, exact=exact) for role in _CLICKABLE)))
        ways.append(page.get_by_text(name, exact=exact))
    return _first_visible(ways)


def field(page: Page, label: str) -> Locator | None:
    finders = (page.get_by_label, page.get_by_placeholder)
    fields = page.locator(_FIELDS)
    return _first_visible(find(label, exact=exact).and_(fields) for exact in (True, False) for find in finders)


def shows(page: Page, text: str) -> bool:
    """Whether the page's visible text holds this, in any case and spacing. A number must be there whole."""
    pattern = re.escape(_plain(text))
    if text.strip()[0].isdigit():
        pattern = rf"(?<!\d)(?<!\d[.,]){pattern}"
    if text.strip()[-1].isdigit():
        pattern = rf"{pattern}(?![.,]?\d)"
    return bool(re.search(pattern, _plain(page.locator("body").first.evaluate(_VISIBLE_TEXT))))


def _first_visible(ways: Iterable[Locator]) -> Locator | None:
    visible = (way.filter(visible=True) for way in ways)
    return next((way.first for way in visible if way.count()), None)


def _plain(text: str) -> str:
    return " ".join(text.split()).casefold()
