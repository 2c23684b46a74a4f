"""Reads the jobs of a GitLab CI file."""

from collections.abc import Iterator
from typing import Any

from harness.environment.declared import services, versions
from harness.environment.declared.ci.job import Job, Step
from harness.environment.declared.source_tree import SourceTree, listed, mapping
from harness.environment.declared.variables import expanded, read_block

FILES = r"\.gitlab-ci\.yml"


def jobs(tree: SourceTree, file: str) -> Iterator[Job]:
    data = tree.yaml(file)
    shared = {key: data[key] for key in ("image", "services", "before_script") if key in data}
    for name, own in data.items():
        layers = [data.get(str(parent)) for parent in listed(mapping(own).get("extends"))] + [own]
        block = shared | mapping(data.get("default"))
        job = Job(file, name)
        for layer in map(mapping, [{"variables": data.get("variables")}, *layers]):
            block |= layer
            job.env |= {key: expanded(value, job.env) for key, value in read_block(layer.get("variables")).items()}
        if name.startswith(".") or "script" not in block:
            continue
        job.tools = {tool: fact.value for tool, fact in versions.of_image(_image(block.get("image"), job), file)}
        for service in listed(block.get("services")):
            image = _image(service, job)
            alias = mapping(service).get("alias") or image.partition(":")[0].replace("/", "-")
            job.services.append(services.of_image(image, file, job.env, alias=str(alias)))
        lines = [
            line for key in ("before_script", "script") for each in listed(block.get(key)) for line in listed(each)
        ]
        job.steps = [Step("\n".join(map(str, lines)))]
        yield job


def _image(entry: Any, job: Job) -> str:
    return expanded(str(entry.get("name") if isinstance(entry, dict) else entry), job.env)
