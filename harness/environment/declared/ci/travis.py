"""Reads a Travis CI file as one job."""

import shlex
from collections.abc import Iterator
from contextlib import suppress

from harness.environment.declared import services, versions
from harness.environment.declared.ci.job import Job, Step
from harness.environment.declared.source_tree import SourceTree, listed, mapping
from harness.environment.declared.variables import expanded, read_block

FILES = r"\.travis\.yml"
_PHASES = ("before_install", "install", "before_script", "script")


def jobs(tree: SourceTree, file: str) -> Iterator[Job]:
    data = tree.yaml(file)
    job = Job(file, "test")
    for key, tool in (("python", "python"), ("node_js", "nodejs")):
        if ranges := [wanted for each in listed(data.get(key)) if (wanted := versions.runtime_range(tool, str(each)))]:
            job.tools[tool] = "|".join(ranges)
    addons = {name: version for name, version in mapping(data.get("addons")).items() if services.named_in(name)}
    images = [f"{name}:{version}" for name, version in addons.items()] + listed(data.get("services"))
    job.services = [services.of_image(str(image), file) for image in images if image not in ("docker", "xvfb")]
    env = data.get("env")
    block = env if isinstance(env, dict) else {"jobs": env}
    for line in [*listed(block.get("global")), *listed(block.get("jobs") or block.get("matrix"))[:1]]:
        with suppress(ValueError):
            values = read_block(shlex.split(line)) if isinstance(line, str) else {}  # a mapping here is a secret
            job.env |= {name: expanded(value, job.env) for name, value in values.items()}
    if data.get("language") == "node_js":
        data.setdefault("script", "npm test")
    job.steps = [Step(str(line)) for phase in _PHASES for line in listed(data.get(phase))]
    yield job
