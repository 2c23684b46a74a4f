"""Runs a contract's examples against its owner's code, in the sandbox."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any
from urllib.parse import quote, urlencode

from gates.contracts.check import Report
from gates.contracts.checks.conformance import find_symbol, route_for
from gates.contracts.checks.violations import Violation
from gates.contracts.http.paths import HOLE
from gates.contracts.reading.values import SourceLocation
from gates.contracts.schemas.schema import ChannelMessage, CodeSymbol, Endpoint, Terms, fault_in
from gates.contracts.surface import SOCKET
from gates.contracts.tree import InterfaceTree
from gates.core.context import GateContext
from gates.core.projects import REPOSITORY, owners


@dataclass
class ExampleCase:
    item: Endpoint | CodeSymbol
    example: Any
    location: SourceLocation
    job: dict[str, Any]  # what the runner is told


def try_examples(ctx: GateContext, report: Report) -> None:
    """Run the contracts' examples, and add to the report those that fail or cannot be run."""
    departed = {each.about.partition(":")[0] for each in (*report.violations, *report.known)}
    trial = _Trial(ctx, report.tree, report.unchecked)
    for terms in report.contracts:
        for failure in trial.failures(terms, departed):
            (report.known if _failed_before(ctx, report, terms, failure) else report.violations).append(failure)
    report.examples = trial.ran


def _failed_before(ctx: GateContext, report: Report, terms: Terms, failure: Violation) -> bool:
    if not (terms.before and ctx.base and report.tree.base):
        return False
    earlier = _Trial(replace(ctx, head=ctx.base), report.tree.base, []).failures(terms.before, ())
    return any(each.subject == failure.subject for each in earlier)


@dataclass
class _Trial:
    ctx: GateContext
    tree: InterfaceTree
    unchecked: list[str]
    ran: int = 0

    def failures(self, terms: Terms, departed: Collection[str]) -> Iterator[Violation]:
        """Run one contract's examples, and yield a violation for each that fails.

        Items in `departed` are skipped, as they have already been reported as missing or different.
        """
        by_file: dict[str, list[ExampleCase]] = {}
        for item in terms.interface.items.values():
            if not isinstance(item, ChannelMessage) and f"{terms.id} {item.key}" not in departed:
                for case in self._of_symbol(item) if isinstance(item, CodeSymbol) else self._of_endpoint(item):
                    by_file.setdefault(case.job["file"], []).append(case)
        for file, cases in by_file.items():
            for case, outcome in zip(cases, self._run(file, cases), strict=True):
                if lacking := outcome.get("lacking"):
                    self.unchecked.append(f"an example of {case.item} ({lacking} is not installed)")
                    continue
                if why := outcome.get("unbuilt"):
                    self.unchecked.append(f"an example of {case.item} (could not build the app: {why})")
                    continue
                self.ran += 1
                if fault := outcome.get("fault") or _wrong_answer(case, outcome):
                    message = f"An example of {case.item} in the {terms} fails against its owner's code:\n{fault}"
                    about = f"{terms.id} {case.item.key}: {case.item.examples.index(case.example) + 1}"
                    yield Violation("failed_example", *case.location, message, about, case.location.file, terms.owner)

    def _of_symbol(self, symbol: CodeSymbol) -> Iterator[ExampleCase]:
        for example in symbol.examples:
            if isinstance(example, str) and ">>> " in example and (module := self.tree.module(symbol.module)):
                location = find_symbol(self.tree, symbol.module, symbol.parsed.name)[1]
                yield ExampleCase(
                    symbol, example, location, {"file": module.path, "module": symbol.module, "session": example}
                )

    def _of_endpoint(self, endpoint: Endpoint) -> Iterator[ExampleCase]:
        for example in endpoint.examples:
            if not isinstance(example, dict) or not {"status", "response"} & example.keys():
                continue
            route = route_for(self.tree, endpoint)
            path = _path_of(endpoint, example)
            if "{" in path or not route or not route.app or route.method == SOCKET:
                why = "it gives no value for a parameter" if "{" in path else "its application was not found"
                self.unchecked.append(f"an example of {endpoint} ({why})")
                continue
            file, _, app = route.app.rpartition(":")
            query = urlencode(_mapping(example, "query"), doseq=True)
            job: dict[str, Any] = {
                "file": file,
                "app": app,
                "method": endpoint.method,
                "url": f"{path}?{query}" if query else path,
            }
            job["headers"] = {str(name): str(value) for name, value in _mapping(example, "headers").items()}
            job["body"] = json.dumps(example["request"]) if "request" in example else ""
            yield ExampleCase(endpoint, example, SourceLocation(route.file, route.line), job)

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


def _path_of(endpoint: Endpoint, example: dict[str, Any]) -> str:
    given = {name: quote(str(value)) for name, value in _mapping(example, "params").items()}
    return str(example.get("path") or HOLE.sub(lambda hole: given.get(hole[1], hole[0]), endpoint.path))


def _mapping(example: dict[str, Any], key: str) -> dict[str, Any]:
    return example[key] if isinstance(example.get(key), dict) else {}


def _wrong_answer(case: ExampleCase, outcome: dict[str, Any]) -> str:
    if not isinstance(case.item, Endpoint):
        return ""
    status = outcome["status"]
    body = outcome["body"]
    example = case.example
    answer = f"{case.job['method']} {case.job['url']} gave {status} {body[:300].strip()}"
    if str(status) != str(example["status"]) if "status" in example else not 200 <= status < 300:
        return f"{answer}, not status {example.get('status', '2xx')}"
    try:
        value = json.loads(body)
    except ValueError:
        value = body
    if "response" in example and not _includes(value, example["response"]):
        return f"{answer}, not {json.dumps(example['response'])}"
    fault = 200 <= status < 300 and body and fault_in(value, case.item.shapes.get("response", {}))
    return f"{answer}, which is not the shape promised: {fault}" if fault else ""


def _includes(value: Any, expected: Any) -> bool:
    """Whether the value matches `expected`. It may have more fields, since an example need not list them all."""
    if isinstance(expected, dict):
        return isinstance(value, dict) and all(k in value and _includes(value[k], v) for k, v in expected.items())
    if isinstance(expected, list):
        return isinstance(value, list) and len(value) == len(expected) and all(map(_includes, value, expected))
    return bool(value == expected)
