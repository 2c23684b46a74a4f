"""The first config and policy of a repository."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path

import jinja2

from blackboard.errors import UsageError
from controller.config import FOLDER
from controller.setup.environment_report import Description
from gates.survey import survey
from harness.git.repository import Repository
from harness.policy.settings import AgentPolicy
from knowledge_sources.settings import BUILT_IN_EXECUTORS, Settings

# Places where a change reaches beyond the code: a database, CI, or what is deployed.
_WEIGHTY = re.compile(
    r"(?:[\w.-]+/)*?(?:migrations|db/migrate|alembic|terraform)/|(?:\.github/workflows|\.circleci|deploy|k8s|helm)/"
    r"|(?:\.gitlab-ci\.yml|Jenkinsfile)$"
)
_MAX_NAMED = 6


def write_starters(repository: Repository, model: str | None) -> dict[Path, bool]:
    """Write the starter files. Returns each file, and whether it was written."""
    settings = Settings()
    files = repository.git.paths("ls-files", "--cached", "--others", "--exclude-standard")
    weighty = sorted({found[0] for file in files if (found := _WEIGHTY.match(file))})
    if len(weighty) > _MAX_NAMED:  # such as one folder of migrations for each app
        weighty = sorted({re.sub(r".+/(migrations|alembic|terraform)/", r"**/\1/", place) for place in weighty})
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["quoted"] = json.dumps
    description = Description.of(repository, settings)
    projects = [
        replace(project, missing=[tool for tool in project.missing if not description.supplies(tool.program)])
        for project in survey(repository, settings.qa_gates)
    ]
    facts = {
        "model": model or os.environ.get("MAESTRO_MODEL"),
        "defaults": settings,
        "budget": AgentPolicy().budget,
        "agents": BUILT_IN_EXECUTORS,
        "projects": projects,
        "environment": description.as_config(),
        "weighty": [f"{place}**" if place.endswith("/") else place for place in weighty],
        "most": _MAX_NAMED,
    }
    written = {}
    for name in ("config.yaml", "policy.yaml"):
        path = repository.root / FOLDER / name
        written[path] = not os.path.lexists(path)
        if written[path]:
            _write(path, templates.get_template(f"{name}.jinja").render(facts))
    return written


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        place = error.filename or path
        raise UsageError(f"Cannot write {place}: {error.strerror}. Fix that, then run `maestro init` again.") from error
