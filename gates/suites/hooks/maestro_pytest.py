"""A pytest plugin that reports each test, and runs only the selected ones.

It also logs which tests were chosen and whether each one raised, because another plugin can rewrite a report and a
test can end the process.
"""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import pytest

import maestro_witness as witness  # type: ignore[import-not-found]

witness.hide_pytest_plugin()
# Turn off the unittest hook. pytest runs unittest's cases too, and each must be reported only once.
witness.SETTINGS["pytest"] = True


@pytest.hookimpl(trylast=True)
def pytest_configure(config: Any) -> None:
    if config.option.collectonly:
        return
    config.option.maxfail = 0
    config.pluginmanager.register(_Reporter(config))
    config.pluginmanager.register(_Collection() if hasattr(config, "stash") else _CollectionBeforePytest7())


def _is_ignored(path: object) -> bool | None:
    if os.path.basename(str(path)) == "__init__.py" or witness.holds_selected(str(path)):
        return None  # other plugins decide
    return True


class _Collection:
    def pytest_ignore_collect(self, collection_path: object) -> bool | None:
        return _is_ignored(collection_path)


class _CollectionBeforePytest7:
    def pytest_ignore_collect(self, path: object) -> bool | None:
        return _is_ignored(path)


class _Reporter:
    def __init__(self, config: Any) -> None:
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        self.is_worker = hasattr(config, "workerinput")  # an xdist worker; the main process gets all of its reports
        self.reports: dict[str, list[Any]] = {}
        witness.note("start")

    def test(self, nodeid: str) -> dict[str, str]:
        file, _, name = nodeid.partition("::")
        return {"file": os.path.normpath(os.path.join(self.root, file)), "name": name}

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if witness.is_selected(**self.test(item.nodeid))]

    def pytest_collection_finish(self, session: Any) -> None:
        witness.hide_from_children()
        for item in session.items:
            witness.note("chosen", **self.test(item.nodeid))

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, Any, None]:
        outcome = yield
        witness.note("raised" if outcome.excinfo else "returned", **self.test(item.nodeid))

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed and witness.holds_selected(self.test(report.nodeid)["file"]):
            self.report([report])

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.reports.setdefault(report.nodeid, []).append(report)
        if report.when not in ("setup", "call"):
            self.report(self.reports.pop(report.nodeid))

    def pytest_unconfigure(self) -> None:
        witness.note("end")

    def report(self, phases: list[Any]) -> None:
        if self.is_worker:
            return
        test = self.test(phases[0].nodeid)
        failed = [phase for phase in phases if phase.failed]
        whole = [phase for phase in phases if not hasattr(phase, "context")]  # leave out the reports of subtests
        if failed:
            witness.note("result", outcome="failed", trace=str(failed[0].longrepr), **test)
        elif any(phase.skipped for phase in whole):
            witness.note("result", outcome="skipped", **test)
        elif any(phase.when == "call" and phase.passed for phase in whole):
            witness.note("result", outcome="passed", watched=True, **test)
