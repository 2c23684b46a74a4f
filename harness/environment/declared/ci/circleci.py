"""Reads the jobs of a CircleCI file."""

import re
from collections.abc import Iterator
from typing import Any

from harness.environment.declared import services, versions
from harness.environment.declared.ci.job import Job, Step
from harness.environment.declared.source_tree import SourceTree, listed, mapping
from harness.environment.declared.variables import UNKNOWN, read_block

FILES = r"\.circleci/config\.ya?ml"


def jobs(tree: SourceTree, file: str) -> Iterator[Job]:
    data = tree.yaml(file)
    for name, own in mapping(data.get("jobs")).items():
        block = mapping(mapping(data.get("executors")).get(str(mapping(own).get("executor")))) | mapping(own)
        first, *others = [mapping(each) for each in listed(block.get("docker"))] or [{}]
        job = Job(file, name, env=_variables(first) | _variables(block))
        job.tools = {tool: fact.value for tool, fact in versions.of_image(_text(first.get("image")), file)}
        job.services = [
            services.of_image(_text(each.get("image")), file, _variables(each), alias=_text(each.get("name")))
            for each in others
        ]
        for run in (mapping(step).get("run") for step in listed(block.get("steps"))):
            run = run if isinstance(run, dict) else {"command": run}
            job.steps.append(
                Step(_text(run.get("command")), _text(run.get("working_directory")) or ".", _variables(run))
            )
        yield job


def _variables(block: dict[str, Any]) -> dict[str, str]:
    return {name: _text(value) for name, value in read_block(block.get("environment")).items()}


def _text(value: Any) -> str:
    return re.sub(r"<<\s*[\w.-]+\s*>>", UNKNOWN, str(value or ""))
