"""Pipenv, for a project with a Pipfile."""

from harness.environment.installers.python.project import PIP, PythonProject
from harness.environment.installers.recipe import Program, Recipe

# Pipenv's own pip does not start on an old Python, and an old Pipenv lacks these commands.
_THROUGH_PIP = f'pipenv requirements --dev > "$HOME/locked.txt" && {PIP} -r "$HOME/locked.txt"'


def recipe(project: PythonProject) -> Recipe | None:
    if not project.has("Pipfile") or (project.ci.lists and not project.has("Pipfile.lock")):
        return None
    files = project.tree.present(project.folder, ["Pipfile", "Pipfile.lock"])
    lock = project.lock("Pipfile.lock", "pipenv upgrade --dev", _THROUGH_PIP, files[:1])
    install = "pipenv verify && pipenv sync --dev" if lock else "pipenv install --dev"
    return project.complete(
        Recipe(
            str(project.folder),
            "pipenv",
            [install, *project.beside_lock("Pipfile.lock")],
            {file: project.tree.text(file) for file in files},
            lock=lock,
            fallbacks=[[f"pipenv verify && {_THROUGH_PIP}"]] if lock else [],
            programs=[Program("pipenv", "pypi")],
            exports='PIPENV_PYPI_MIRROR="$PIP_INDEX_URL"',
            variables={"PIPENV_VERBOSITY": "-1", "PIPENV_NOSPIN": "1"},
        )
    )
