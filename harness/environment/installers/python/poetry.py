"""Poetry, at the major version that wrote the lock."""

import re
import shlex

from harness.environment.installers.python.project import PythonProject
from harness.environment.installers.recipe import Program, Recipe

# Poetry 1.8 runs a module of `packaging` with the project's Python. Newer releases of `packaging` do not parse on an
# old Python, so it is pinned.
_OLD = Program("poetry", "pypi", "1.8", beside=("packaging==24.2",))


def recipe(project: PythonProject) -> Recipe | None:
    own = project.tool("poetry")
    listed = set(own.get("dependencies", {})) - {"python"} or own.get("group") or own.get("dev-dependencies")
    if not (project.has("poetry.lock") or listed):
        return None
    text = project.text("poetry.lock")
    is_old = bool(text) and not re.search(r'^lock-version = "2\.[1-9]', text, re.M) and not project.metadata
    groups = [*own.get("group", {}), *([] if is_old else project.groups)]
    chosen = [f"--extras={name}" for name in project.chosen_extras([*project.extras, *own.get("extras", {})])]
    chosen += [f"--with={name}" for name in project.chosen_groups(groups)]
    chosen += [f"--without={name}" for name in groups if name in ("doc", "docs") and name not in project.ci.groups]
    install = f"poetry install --no-interaction --compile {shlex.join(chosen)}".strip()
    beside = project.beside_lock("poetry.lock")
    return project.complete(
        Recipe(
            str(project.folder),
            "poetry",
            [install, *beside],
            {str(project.folder / "poetry.lock"): text},
            lock=project.lock("poetry.lock", "poetry lock --no-update" if is_old else "poetry lock"),
            fallbacks=[[f"{install} --no-root", *beside]],  # many applications cannot be installed as a package
            programs=[_OLD if is_old else Program("poetry", "pypi", "2")],
            exports="POETRY_KEYRING_ENABLED=false",
        )
    )
