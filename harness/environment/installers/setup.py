"""The config's `setup` commands, which take the place of detection."""

import posixpath
import re

from harness.environment.declared.source_tree import SourceTree
from harness.environment.installers.recipe import Program, Recipe

_LOCK_STATE = re.compile(
    r"(^|/)([^/]*\.lock|[^/]*-lock\.\w+|[^/]*requirements[^/]*\.txt|setup\.py|pyproject\.toml|package\.json"
    r"|go\.mod|go\.sum|Cargo\.toml|Gemfile|Pipfile|pom\.xml|composer\.json|Makefile)$"
)


def recipe(tree: SourceTree, commands: list[str], detected: list[Recipe]) -> Recipe:
    """A recipe that runs the `setup` commands. They run again when a manifest, a lock or a file they name changes."""
    words = re.findall(r"[\w./+@-]+", " ".join(commands))
    named = tree.files.intersection(map(posixpath.normpath, words))
    state = {file: tree.text(file) for file in tree.files if file in named or _LOCK_STATE.search(file)}
    variables: dict[str, str] = {}
    for each in detected:
        state |= each.state
        variables |= each.variables
    programs = {"uv": Program("uv", "conda")} | {own.name: own for each in detected for own in each.programs}
    called = [each for each in detected if each.tool in words]
    return Recipe(
        ".",
        "setup",
        commands,
        state,
        python=next((each.python for each in detected if each.python is not None), ""),
        urls=[url for each in detected for url in each.urls],
        programs=[program for name, program in programs.items() if name in words],
        exports=" ".join(each.exports for each in called),
        variables=variables,
        node=next((each.node for each in called if each.node), ""),
    )
