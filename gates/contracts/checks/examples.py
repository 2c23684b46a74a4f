"""Runs a contract's examples against its owner's code, in the sandbox."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any

from gates.app.examples import send_examples
from gates.app.runner import AppRunner
from gates.contracts.check import Report
from gates.contracts.checks.conformance import find_symbol, route_for
from gates.contracts.checks.http_examples import examples_of, request_of, wrong_answer
from gates.contracts.checks.violations import Violation
from gates.contracts.reading.values import SourceLocation
from gates.contracts.schemas.schema import CodeSymbol, Endpoint, Terms
from gates.contracts.surface import SOCKET
from gates.contracts.tree import InterfaceTree
from gates.core.context import GateContext
from gates.core.projects import REPOSITORY, owners

_NOT_FOUND = "its application was not found"


@dataclass
class ExampleCase:
    item: Endpoint | CodeSymbol
    example: Any
    location: SourceLocation
    job: dict[str, Any]  # what the runner is told


Tried = tuple[ExampleCase, dict[str, Any]]


def try_examples(ctx: GateContext, report: Report) -> None:
    """Run the contracts' examples, and add to the report those that fail or cannot be run."""
    departed = {each.about.partition(":")[0] for each in (*report.violations, *report.known)}
    trial = _Trial(ctx, report.tree, report.unchecked, AppRunner.of(ctx))
    for terms in report.contracts:
        for failure in trial.failures(terms, departed):
            (report.known if _failed_before(ctx, report, terms, failure) else report.violations).append(failure)
    report.examples = trial.ran


def _failed_before(ctx: GateContext, report: Report, terms: Terms, failure: Violation) -> bool:
    if not (terms.before and ctx.base and report.tree.base):
        return False
    trial = _Trial(replace(ctx, head=ctx.base), report.tree.base, [], AppRunner.of(ctx))
    earlier = trial.failures(terms.before, ())
    return any(each.subject == failure.subject for each in earlier)


@dataclass
class _Trial:
    ctx: GateContext
    tree: InterfaceTree
    unchecked: list[str]
    runner: AppRunner | None
    ran: int = 0

    def failures(self, terms: Terms, departed: Collection[str]) -> Iterator[Violation]:
        """Run one contract's examples, and yield a violation for each that fails.

        Items in `departed` are skipped, as they have already been reported as missing or different.
        """
        items = [item for item in terms.interface.items.values() if f"{terms.id} {item.key}" not in departed]
        endpoints = [case for item in items if isinstance(item, Endpoint) for case in self._of_endpoint(item)]
        symbols = [case for item in items if isinstance(item, CodeSymbol) for case in self._of_symbol(item)]
        for case, outcome in (*self._send(terms, endpoints), *self._run_by_file(symbols)):
            if why := _why_unchecked(outcome):
                self.unchecked.append(f"an example of {case.item} ({why})")
                continue
            self.ran += 1
            if str(case.item) in self.unchecked:  # Its server cannot be read, but it has now answered.
                self.unchecked.remove(str(case.item))
            if fault := outcome["fault"] if "fault" in outcome else _wrong_answer(case, outcome):
                message = f"An example of {case.item} in the {terms} fails against its owner's code:\n{fault}"
                about = f"{terms.id} {case.item.key}: {case.item.examples.index(case.example) + 1}"
                yield Violation("failed_example", *case.location, message, about, case.location.file, terms.owner)

    def _send(self, terms: Terms, cases: list[ExampleCase]) -> list[Tried]:
        """Send the endpoints' examples to the running app, or where there is none, call its code in one process."""
        login = terms.interface.login
        examples = [(case.item, case.example) for case in cases if isinstance(case.item, Endpoint)]
        if examples and self.runner and (outcomes := send_examples(self.runner, self.ctx.head, login, examples)):
            return list(zip(cases, outcomes, strict=True))
        if login:
            return [(case, {"unchecked": "its login needs a running app"}) for case in cases]
        not_found = [(case, {"unchecked": _NOT_FOUND}) for case in cases if not case.job["file"]]
        return [*not_found, *self._run_by_file([case for case in cases if case.job["file"]])]

    def _run_by_file(self, cases: list[ExampleCase]) -> Iterator[Tried]:
        for file in dict.fromkeys(case.job["file"] for case in cases):
            own = [case for case in cases if case.job["file"] == file]
            yield from zip(own, self._run(file, own), strict=True)

    def _of_symbol(self, symbol: CodeSymbol) -> Iterator[ExampleCase]:
        for example in symbol.examples:
            if isinstance(example, str) and ">>> " in example and (module := self.tree.module(symbol.module)):
                location = find_symbol(self.tree, symbol.module, symbol.parsed.name)[1]
                yield ExampleCase(
                    symbol, example, location, {"file": module.path, "module": symbol.module, "session": example}
                )

    def _of_endpoint(self, endpoint: Endpoint) -> Iterator[ExampleCase]:
        route = route_for(self.tree, endpoint)
        location = SourceLocation(route.file, route.line) if route else SourceLocation("", 0)
        file, _, app = (route.app if route else "").rpartition(":")
        for example in examples_of(endpoint):
            request = request_of(endpoint, example)
            if "{" in request.url or endpoint.method == SOCKET:
                why = "it gives no value for a parameter" if "{" in request.url else "it is for a WebSocket"
                self.unchecked.append(f"an example of {endpoint} ({why})")
            else:
                yield ExampleCase(endpoint, example, location, {"file": file, "app": app, **request.model_dump()})

    def _run(self, file: str, cases: list[ExampleCase]) -> list[dict[str, Any]]:
        head = self.ctx.head
        python = file.endswith(".py")
        folder = next((project.folder for project in owners(head.projects, file)), ".")
        project_shell = head.project_shell(REPOSITORY, "contracts").at(folder)
        shell = project_shell.shell
        name = "run_examples.py" if python else "run_examples.mjs"
        if not (program := shell.which("python3" if python else "node", folder)):
            return [{"lacking": "python3" if python else "node"}] * len(cases)
        runner = shell.give(name, (files(__package__) / "runners" / name).read_text())
        jobs = shell.give("examples.json", json.dumps([case.job for case in cases]))
        answers = shell.scratch / "answers.json"
        command = [program, str(runner), str(shell.root), str(jobs), str(answers)]
        result = project_shell.run(command, shown=f"the examples for {file}")
        if written := shell.collect(answers):
            return list(json.loads(written))
        return [{"fault": f"Running it ended with {result.ending}:\n{result.tail()}"}] * len(cases)


def _why_unchecked(outcome: dict[str, Any]) -> str:
    if lacking := outcome.get("lacking"):
        return f"{lacking} is not installed"
    if why := outcome.get("unbuilt"):
        return f"could not build the app: {why}"
    return str(outcome.get("unchecked", ""))


def _wrong_answer(case: ExampleCase, outcome: dict[str, Any]) -> str:
    if not isinstance(case.item, Endpoint):
        return ""
    difference = wrong_answer(case.item, case.example, outcome["status"], outcome["body"])
    answer = f"{case.job['method']} {case.job['url']} gave {outcome['status']} {outcome['body'][:300].strip()}"
    return difference and f"{answer}, {difference}"
