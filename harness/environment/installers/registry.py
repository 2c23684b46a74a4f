"""The installers. Each returns a recipe for a project of its own kind, and the first that does is used."""

from collections.abc import Iterator

from harness.environment.declared.description import DeclaredEnvironment
from harness.environment.declared.source_tree import SourceTree
from harness.environment.installers.node import bun, npm, pnpm, yarn
from harness.environment.installers.node.project import node_projects
from harness.environment.installers.python import pdm, pip, pipenv, poetry, uv
from harness.environment.installers.python.project import python_projects
from harness.environment.installers.recipe import Recipe

PYTHON_INSTALLERS = (uv.recipe, poetry.recipe, pdm.recipe, pipenv.recipe, pip.recipe)
NODE_INSTALLERS = (bun.recipe, pnpm.recipe, yarn.recipe, npm.recipe)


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
    for project in node_projects(tree, declared):
        yield next(filter(None, (installer(project) for installer in NODE_INSTALLERS)))
