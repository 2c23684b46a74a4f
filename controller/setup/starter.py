"""The first config and policy of a repository."""

import json
import os
import re
from pathlib import Path

import jinja2

from controller.config import FOLDER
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
    """Each file, and whether it was written."""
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
    facts = {
        "model": model or os.environ.get("MAESTRO_MODEL"),
        "defaults": settings,
        "budget": AgentPolicy().budget,
        "agents": BUILT_IN_EXECUTORS,
        "projects": survey(repository, settings.qa_gates),
        "weighty": [place + "**" * place.endswith("/") for place in weighty],
        "most": _MAX_NAMED,
    }
    (repository.root / FOLDER).mkdir(exist_ok=True)
    written = {}
    for name in ("config.yaml", "policy.yaml"):
        path = repository.root / FOLDER / name
        written[path] = not os.path.lexists(path)
        if written[path]:
            path.write_text(templates.get_template(f"{name}.jinja").render(facts), encoding="utf-8")
    return written
