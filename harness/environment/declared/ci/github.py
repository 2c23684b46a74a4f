"""Reads the jobs of a GitHub Actions workflow that run on Linux."""

import itertools
import posixpath
import re
import sys
from collections.abc import Iterator
from typing import Any

from harness.environment.declared import services, versions
from harness.environment.declared.ci.expressions import evaluate, filled, holds
from harness.environment.declared.ci.job import Job, Step
from harness.environment.declared.source_tree import SourceTree, listed, mapping
from harness.environment.declared.variables import UNKNOWN, read_block

FILES = r"\.github/workflows/[^/]+\.ya?ml"
_ROUTINE = ("push", "pull_request", "merge_group", "workflow_call")
_OTHER_SYSTEM = re.compile(r"windows|macos", re.I)
_UNUSUAL = re.compile(r"pypy|graalpy|pyodide|nightly|canary|-dev\b|\d\.\d+t\b|\b(main|next|min\w*|lowest|oldest)\b")
_VERSION_INPUTS = {"python-version": "python", "node-version": "nodejs", "bun-version": "bun"}
_MAX_COMBINATIONS = 256  # GitHub's own limit


def jobs(tree: SourceTree, file: str) -> Iterator[Job]:
    workflow = tree.yaml(file)
    triggers = workflow.get("on") or ""
    routine = any(event in _ROUTINE for event in (triggers if isinstance(triggers, dict) else listed(triggers)))
    for name, block in mapping(workflow.get("jobs")).items():
        block = mapping(block)
        choices = [
            _JobReader(tree, workflow, block, matrix, Job(file, name, routine=routine))
            for matrix in sorted(_combinations(mapping(block.get("strategy")).get("matrix")), key=_distance)
        ]
        if on_linux := [choice for choice in choices if choice.is_on_linux()]:
            job = on_linux[0].read()
            # Accept any Node version in the matrix. Python stays as chosen, since other matrix keys often depend on it.
            if nodes := [wanted for choice in on_linux if (wanted := choice.node_range())]:
                job.tools["nodejs"] = "|".join(dict.fromkeys(nodes))
            yield job


def _combinations(matrix: Any) -> list[dict[str, Any]]:
    """The jobs that a matrix makes, by GitHub's rules for `exclude` and `include`."""
    axes = {key: _values(values) for key, values in mapping(matrix).items() if key not in ("include", "exclude")}
    product = itertools.islice(itertools.product(*axes.values()), _MAX_COMBINATIONS if axes else 0)
    excluded = [mapping(each) for each in listed(mapping(matrix).get("exclude"))]
    made = [dict(zip(axes, values, strict=True)) for values in product]
    made = [each for each in made if not any(all(each.get(k) == v for k, v in out.items()) for out in excluded)]
    added = []
    for extra in map(mapping, listed(mapping(matrix).get("include"))):
        extended = [each for each in made if all(each[key] == value for key, value in extra.items() if key in axes)]
        for each in extended:
            each.update(extra)
        if not extended:
            added.append(extra)
    return made + added or [{}]


def _values(axis: Any) -> list[Any]:
    if isinstance(axis, list):
        return axis
    return listed(evaluate(str(axis).strip("${} "), {})) or [UNKNOWN]


def _distance(matrix: dict[str, Any]) -> tuple[bool, float]:
    """A sort key for matrix combinations: ordinary ones first, then by how near their Python is to Maestro's.

    Maestro's own Python is preferred because it needs no download.
    """
    text = " ".join(str(value) for value in matrix.values())
    minors = [re.match(r"3\.(\d+)", str(value)) for key, value in matrix.items() if key.lower().startswith("py")]
    distance = min((abs(int(found[1]) - sys.version_info.minor - 0.4) for found in minors if found), default=9)
    return bool(_UNUSUAL.search(text)), distance


class _JobReader:
    def __init__(
        self, tree: SourceTree, workflow: dict[str, Any], block: dict[str, Any], matrix: dict[str, Any], job: Job
    ) -> None:
        self._tree = tree
        self._workflow = workflow
        self._block = block
        self._job = job
        called = mapping(mapping(workflow.get("on")).get("workflow_call"))
        self._contexts: dict[str, Any] = {
            "matrix": matrix,
            "env": job.env,
            "inputs": _defaults(called),
            "runner": {"os": "Linux", "temp": "/tmp"},
            "github": {"workspace": "."},
        }
        for each in (workflow, block, mapping(block.get("container"))):
            job.env.update(self._filled(each.get("env")))

    def is_on_linux(self) -> bool:
        labels = [filled(label, self._contexts) for label in listed(self._block.get("runs-on"))]
        return not _OTHER_SYSTEM.search(" ".join(labels))

    def node_range(self) -> str:
        inputs = (mapping(mapping(step).get("with")) for step in listed(self._block.get("steps")))
        wanted = (filled(each.get("node-version"), self._contexts) for each in inputs)
        return versions.runtime_range("nodejs", next(filter(None, wanted), ""))

    def read(self) -> Job:
        job = self._job
        container = self._block.get("container")
        image = filled(container.get("image") if isinstance(container, dict) else container, self._contexts)
        job.tools |= {tool: fact.value for tool, fact in versions.of_image(image, job.source)}
        for alias, service in mapping(self._block.get("services")).items():
            service = service if isinstance(service, dict) else {"image": service}
            if image := filled(service.get("image"), self._contexts):
                ports = [] if container else [filled(port, self._contexts) for port in listed(service.get("ports"))]
                job.services.append(
                    services.of_image(image, job.source, self._filled(service.get("env")), ports, alias)
                )
        if job.services:  # Django's settings often choose the CI's database by this variable
            job.env["GITHUB_WORKFLOW"] = job.name
        if service := services.named_in(str(self._block.get("uses", "")).partition("@")[0].rpartition("/")[2]):
            # A reusable workflow is not read, so its name is the only sign of a service.
            job.services.append(services.of_image(service, job.source))
        defaults = [mapping(mapping(each.get("defaults")).get("run")) for each in (self._block, self._workflow)]
        folder = next(filter(None, (each.get("working-directory") for each in defaults)), ".")
        self._read_steps(self._block.get("steps"), folder, depth=0)
        return job

    def _read_steps(self, steps: Any, folder: str, depth: int) -> None:
        for step in map(mapping, listed(steps)):
            if not holds(step.get("if"), self._contexts):
                continue
            inputs = self._filled(step.get("with"))
            action = str(step.get("uses", "")).partition("@")[0]
            if script := filled(step.get("run"), self._contexts) or inputs.get("run") or inputs.get("command"):
                place = posixpath.normpath(filled(step.get("working-directory", folder), self._contexts) or ".")
                self._job.steps.append(Step(script, place, self._filled(step.get("env"))))
            if action.startswith("./") and depth < 3:
                self._read_local_action(action, inputs, depth)
            elif action:
                self._read_action(action, inputs)

    def _read_local_action(self, action: str, inputs: dict[str, str], depth: int) -> None:
        files = [posixpath.normpath(f"{action}/action.{ending}") for ending in ("yml", "yaml")]
        data = self._tree.yaml(next((file for file in files if file in self._tree.files), files[0]))
        outer = self._contexts
        self._contexts = outer | {"inputs": _defaults(data) | inputs}
        self._read_steps(mapping(data.get("runs")).get("steps"), ".", depth + 1)
        self._contexts = outer

    def _read_action(self, action: str, inputs: dict[str, str]) -> None:
        named = {tool: inputs[key] for key, tool in _VERSION_INPUTS.items() if inputs.get(key, "").strip()}
        if action == "pnpm/action-setup" and inputs.get("version", "").strip():
            named["pnpm"] = inputs["version"]
        for tool, text in named.items():
            if wanted := versions.runtime_range(tool, text.strip().splitlines()[-1]):
                self._job.tools[tool] = wanted
        if action == "actions/download-artifact":
            self._job.tests_artifact = True
        if service := services.named_in(action):
            self._job.services.append(services.of_action(service, inputs, self._job.source))

    def _filled(self, block: Any) -> dict[str, str]:
        return {name: filled(value, self._contexts) for name, value in read_block(block).items()}


def _defaults(block: dict[str, Any]) -> dict[str, Any]:
    return {name: mapping(each).get("default", "") for name, each in mapping(block.get("inputs")).items()}
