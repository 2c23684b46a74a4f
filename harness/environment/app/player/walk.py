"""Takes the steps of a walk-through, and reports how the page looks at their end."""

import base64
import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urljoin, urlsplit

from playwright.sync_api import BrowserContext, Error, Locator, Page, Route

from . import finding, stub
from .browser import ConfinedBrowser
from .recorder import Recorder

MAX_SCREENSHOT_BYTES = 200_000

_MAX_TREE_CHARACTERS = 12_000
_POLL_MILLISECONDS = 25
_SETTLE_SECONDS = 2  # that a step waits for a request before it begins. A long poll never ends.
_LOAD_SECONDS = 30  # that a request may take before a step stops waiting for it

T = TypeVar("T")
Json = dict[str, Any]


class StepFailure(Exception):
    pass


def walk(browser: ConfinedBrowser, servers: list[str], plan: Json) -> Json:
    context = browser.context_for(servers)
    context.set_default_timeout(_LOAD_SECONDS * 1000)
    context.on("dialog", lambda dialog: dialog.accept())
    recorder = Recorder(context, servers)
    if plan["stubs"]:
        _answer_from_stubs(context, plan["stubs"])
    walker = _Walker(context, recorder, plan["url"], plan["step_timeout"])
    failure = walker.take(plan["steps"])
    return {
        "failure": failure,
        "address": walker.page.url,
        **walker.look(plan["looks"]),
        "cookies": [cookie["value"] for cookie in context.cookies()],
        "console": recorder.console,
        "failed_requests": recorder.failed_requests,
        "exchanges": list(recorder.exchanges.values()),
    }


class _Walker:
    def __init__(self, context: BrowserContext, recorder: Recorder, url: str, patience: float) -> None:
        self._context = context
        self._recorder = recorder
        self._url = url
        self._patience = patience
        self._first_page = context.new_page()
        self._last_seen = ""

    @property
    def page(self) -> Page:
        """The tab that was opened last."""
        return (self._context.pages or [self._first_page])[-1]

    def take(self, steps: list[Json]) -> str:
        """Why the steps cannot be taken, or "" if they all were."""
        place = "Opening the app"
        try:
            if "goto" not in steps[0]:
                self._goto(self._url, expects_error=False)
                self._settle()
            for number, (step, following) in enumerate(zip(steps, [*steps[1:], {}], strict=True), 1):
                place = f"Step {number} ({next(iter(step))})"
                self._step(step, following)
                self._settle()
        except StepFailure as failure:
            return f"{place}: {failure}"
        except Error as error:
            return f"{place}: {error.message[:600]}"
        return ""

    def look(self, wanted: bool) -> Json:
        """The page's accessibility tree and screenshot, as far as they can be had."""
        seen: Json = {}
        if not wanted:
            return seen
        self._context.set_default_timeout(10_000)
        with suppress(Error):
            seen["tree"] = self.page.locator("body").first.aria_snapshot()[:_MAX_TREE_CHARACTERS]
            if self._last_seen:
                self.page.get_by_text(self._last_seen).filter(visible=True).evaluate_all(
                    "found => found[0]?.scrollIntoViewIfNeeded()"
                )
            for quality in (75, 40, 10):
                picture = self.page.screenshot(type="jpeg", quality=quality, animations="disabled")
                if len(picture) <= MAX_SCREENSHOT_BYTES:
                    seen["screenshot"] = base64.b64encode(picture).decode()
                    break
        return seen

    def _step(self, step: Json, following: Json) -> None:
        match step:
            case {"goto": path}:
                self._goto(urljoin(self._url, path), expects_error="see" in following)
            case {"fill": fields}:
                for label, value in fields.items():
                    self._fill(label, value)
            case {"click": name}:
                target = self._wait_for(
                    lambda: finding.clickable(self.page, name), f"Nothing to click is named {name!r}."
                )
                target.click(timeout=self._action_milliseconds)
            case {"press": key}:
                self.page.keyboard.press(key)
            case {"see": text}:
                self._wait_for(lambda: finding.shows(self.page, text), f"The page does not show {text!r}.")
                self._last_seen = text
            case {"not_see": text}:
                self._wait_for(lambda: not finding.shows(self.page, text), f"The page shows {text!r}.")

    def _goto(self, address: str, expects_error: bool) -> None:
        """Open a page, and wait for it to show something. With `expects_error`, a page such as "not found" will do."""
        response = self.page.goto(address)
        if response and 400 <= response.status < 500 and not expects_error:
            raise StepFailure(f"{urlsplit(address).path} gave {response.status}.")
        with suppress(StepFailure):  # A script may draw it later, and a blank page would pass any `not_see`.
            self._wait_for(lambda: self.page.inner_text("body").strip(), "The page is blank.")

    def _fill(self, label: str, value: str) -> None:
        field: Locator = self._wait_for(lambda: finding.field(self.page, label), f"No field is labelled {label!r}.")
        kind = field.evaluate("field => field.getAttribute('role') || field.type")
        if kind in ("select-one", "select-multiple"):
            field.select_option(value, timeout=self._action_milliseconds)
        elif kind in ("checkbox", "radio", "switch"):
            field.set_checked(value.lower() not in ("false", "no", "off", ""), timeout=self._action_milliseconds)
        else:
            field.fill(value, timeout=self._action_milliseconds)

    @property
    def _action_milliseconds(self) -> float:
        """For a control that is there to become usable."""
        return max(self._patience, 10) * 1000

    def _wait_for(self, condition: Callable[[], T | None], failure: str) -> T:
        """The condition's first true value. Time in which the page waits for the app does not count."""
        began = time.monotonic()
        deadline = began + self._patience
        while True:
            self._raise_any_fault()
            is_last_try = time.monotonic() > min(deadline, began + self._patience + _LOAD_SECONDS)
            with suppress(Error):  # The page may be in the midst of a navigation.
                if found := condition():
                    return found
            if is_last_try:
                raise StepFailure(failure)
            self.page.wait_for_timeout(_POLL_MILLISECONDS)
            if self._recorder.is_loading(_LOAD_SECONDS):
                deadline = time.monotonic() + self._patience

    def _settle(self) -> None:
        """Let the page finish what the step set off, so that its errors are seen and the next step does not race it."""
        deadline = time.monotonic() + 2 * _SETTLE_SECONDS
        self.page.wait_for_timeout(_POLL_MILLISECONDS)
        while self._recorder.is_loading(_SETTLE_SECONDS) and time.monotonic() < deadline:
            self.page.wait_for_timeout(_POLL_MILLISECONDS)
        self._raise_any_fault()

    def _raise_any_fault(self) -> None:
        if self._recorder.faults:
            raise StepFailure(self._recorder.faults[0])


def _answer_from_stubs(context: BrowserContext, stubs: list[Json]) -> None:
    def answer(route: Route) -> None:
        request = route.request
        example = stub.example_for(stubs, request.method, request.url, request.post_data_buffer or b"")
        if example and request.resource_type in ("fetch", "xhr"):
            route.fulfill(
                status=example["status"], content_type="application/json", body=json.dumps(example["response"])
            )
        else:
            route.fallback()

    context.route(lambda address: stub.serves(stubs, address), answer)
