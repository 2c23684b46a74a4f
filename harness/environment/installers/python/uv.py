"""uv, for a project or workspace with a uv.lock."""

import shlex
from fnmatch import fnmatchcase

from harness.environment.installers.python.project import PythonProject
from harness.environment.installers.recipe import Program, Recipe
from harness.environment.runtimes.ranges import from_manifest

_SYNC = "uv sync --locked --inexact --all-packages --compile-bytecode"


def recipe(project: PythonProject) -> Recipe | None:
    if not project.has("uv.lock"):
        return None
    tree = project.tree
    patterns = project.tool("uv").get("workspace", {}).get("members", [])
    globs = [str(project.folder / pattern) for pattern in patterns]
    others = [each for each in tree.folders_with("pyproject.toml") if each != project.folder]
    inner = [each for each in others if any(fnmatchcase(str(each), glob) for glob in globs)]
    members = [str(each / "pyproject.toml") for each in inner]
    manifests = [project.data, *map(tree.toml, members)]
    extras = [name for each in manifests for name in each.get("project", {}).get("optional-dependencies", {})]
    groups = [name for each in manifests for name in each.get("dependency-groups", {})]
    chosen = [f"--extra={name}" for name in project.chosen_extras(extras)]
    chosen += [f"--group={name}" for name in project.chosen_groups(groups)]
    install = f"{_SYNC} {shlex.join(chosen)}".strip()
    beside = project.beside_lock("uv.lock")
    own = Recipe(
        str(project.folder),
        "uv",
        [install, *beside],
        {file: tree.text(file) for file in [str(project.folder / "uv.lock"), *members]},
        lock=project.lock("uv.lock", "uv lock", install.replace("--locked", "--frozen"), [project.manifest, *members]),
        fallbacks=[[_SYNC, *beside]] if chosen else [],  # the extras and groups may exclude each other
        programs=[Program("uv", "conda", from_manifest(project.tool("uv").get("required-version", "")))],
    )
    return project.complete(own)
