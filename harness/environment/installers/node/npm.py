"""npm, which comes with Node. It takes every project that names no other installer."""

from harness.environment.installers.node.project import REBUILD, NodeProject
from harness.environment.installers.recipe import Recipe

_OPTIONS = "--no-audit --no-fund --include=dev"


def recipe(project: NodeProject) -> Recipe:
    update = f"npm install --package-lock-only --ignore-scripts {_OPTIONS}"
    lock = project.lock(f"{update} || {update} --legacy-peer-deps", exact='"packages"' in _lock_text(project))
    install = f"npm {'ci' if lock else 'install --no-save'} {_OPTIONS}"
    fallbacks = [[f"{install} --legacy-peer-deps"], [f"{install} --legacy-peer-deps --ignore-scripts", REBUILD]]
    return project.complete(Recipe(str(project.folder), "npm", [install], {}, lock=lock, fallbacks=fallbacks))


def _lock_text(project: NodeProject) -> str:
    """The text of npm's lock. Format 1 has no `packages` key, and so does not record the manifest's ranges."""
    return project.text("npm-shrinkwrap.json") or project.text("package-lock.json")
