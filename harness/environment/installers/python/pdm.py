"""PDM, for a project with a pdm.lock."""

import shlex

from harness.environment.installers.python.project import PythonProject
from harness.environment.installers.recipe import Program, Recipe


def recipe(project: PythonProject) -> Recipe | None:
    if not project.has("pdm.lock"):
        return None
    text = project.text("pdm.lock")
    # PDM installs development groups by default. An extra can be installed only if it is in the lock.
    extras = [f"--group={name}" for name in project.chosen_extras(project.extras) if f'"{name}"' in text]
    install = f"pdm lock --check && pdm sync {shlex.join(extras)}".strip()
    after = ["python -m compileall -qq .venv/lib || true", *project.beside_lock("pdm.lock")]
    return project.complete(
        Recipe(
            str(project.folder),
            "pdm",
            [install, *after],
            {str(project.folder / "pdm.lock"): text},
            lock=project.lock("pdm.lock", "pdm lock --update-reuse", "pdm sync"),
            fallbacks=[[f"{install} --no-self", *after]],
            programs=[Program("pdm", "pypi", "2", package="pdm[locked]")],  # the extra pins PDM's own dependencies
            exports='PDM_PYPI_URL="$PIP_INDEX_URL"',
            variables={"PDM_CHECK_UPDATE": "false"},
        )
    )
