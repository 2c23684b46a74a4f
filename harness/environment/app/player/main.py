"""Starts the app, does what the plan asks, and writes the report that `visit.Visit` reads."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .processes import AppProcesses, StartFailure, is_taken
from .requests import send_all


def main(plan_file: str, report_file: str) -> None:
    plan = json.loads(Path(plan_file).read_text())
    report: dict[str, Any] = {}
    with ExitStack() as stack:
        stack.callback(lambda: Path(report_file).write_text(json.dumps(report)))
        addresses = list(dict.fromkeys([plan["url"], plan["api"] or plan["url"]]))
        if taken := next(filter(is_taken, addresses), None):
            report["obstacle"] = f"Another program listens at {taken}. Stop it, or give the app another port."
            return
        app = stack.enter_context(AppProcesses(plan["processes"]))
        browser = None
        if plan["browser"]:  # It is launched while the app starts.
            from .browser import BrowserFailure, open_browser

            try:
                browser = stack.enter_context(open_browser(plan["browser"]))
            except BrowserFailure as failure:
                report["browser_failure"] = str(failure)
        try:
            app.wait_until_ready(addresses, plan["timeout"], knows_all=bool(plan["api"]))
        except StartFailure as failure:
            report["start_failure"] = str(failure)
            return
        report["started"] = True
        Path(report_file).write_text(json.dumps(report))  # in case the page hangs, and the command is stopped
        servers = [plan["api"]] if plan["api"] else app.servers(addresses)
        report["answers"] = send_all(servers, plan["login"], plan["requests"])
        if browser and plan["steps"]:
            from .walk import walk

            report["walk"] = walk(browser, app.servers(addresses), plan)
