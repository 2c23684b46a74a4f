"""The tables of installers, and the choice of one for each project in a tree."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from harness.environment.declared.description import DeclaredEnvironment
from harness.environment.declared.source_tree import SourceTree
from harness.environment.installers.node import bun, npm, pnpm, yarn
from harness.environment.installers.node.project import NodeProject, node_projects
from harness.environment.installers.python import pdm, pip, pipenv, poetry, uv
from harness.environment.installers.python.project import python_projects
from harness.environment.installers.recipe import Recipe


class NodeInstaller(NamedTuple):
    recipe: Callable[[NodeProject], Recipe]
    lock_files: tuple[str, ...]  # the files which show that a project uses it


# Each returns None for a project of another kind, and the first recipe is used. pip takes any project, so it is last.
PYTHON_INSTALLERS = (uv.recipe, poetry.recipe, pdm.recipe, pipenv.recipe, pip.recipe)

# By the name of the program. If a project has the lock files of several and names none of them, the first is used.
NODE_INSTALLERS = {
    "bun": NodeInstaller(bun.recipe, ("bun.lock", "bun.lockb")),
    "pnpm": NodeInstaller(pnpm.recipe, ("pnpm-lock.yaml", "pnpm-workspace.yaml")),
    "yarn": NodeInstaller(yarn.recipe, ("yarn.lock",)),
    "npm": NodeInstaller(npm.recipe, ("npm-shrinkwrap.json", "package-lock.json")),
}


def recipes(tree: SourceTree, declared: DeclaredEnvironment) -> list[Recipe]:
    return [*_for_python(tree, declared), *_for_node(tree, declared)]


def _for_python(tree: SourceTree, declared: DeclaredEnvironment) -> Iterator[Recipe]:
    covered: set[str] = set()  # the manifests of a workspace's members
    for project in python_projects(tree, declared):
        if project.manifest in covered:
            continue
        try:
            recipe = next(filter(None, (installer(project) for installer in PYTHON_INSTALLERS)), None)
        except pip.MALFORMED:
            recipe = pip.for_malformed(project)
        if recipe:
            covered.update(recipe.state)
            yield recipe


def _for_node(tree: SourceTree, declared: DeclaredEnvironment) -> Iterator[Recipe]:
    locks = {name: installer.lock_files for name, installer in NODE_INSTALLERS.items()}
    for project in node_projects(tree, declared, locks):
        yield NODE_INSTALLERS[project.tool].recipe(project)
