"""The config's `setup` commands, which take the place of detection."""

import posixpath
import re

from harness.environment.declared.source_tree import SourceTree
from harness.environment.installers import node, python
from harness.environment.installers.recipe import Recipe

_LOCK_STATE = re.compile(
    r"(^|/)([^/]*\.lock|[^/]*-lock\.\w+|[^/]*requirements[^/]*\.txt|setup\.py|pyproject\.toml|package\.json"
    r"|go\.mod|go\.sum|Cargo\.toml|Gemfile|Pipfile|pom\.xml|composer\.json|Makefile)$"
)


def recipe(tree: SourceTree, commands: list[str]) -> Recipe:
    """They run again when a manifest or lock file changes, or a file that they name."""
    detected = [*python.recipes(tree), *node.recipes(tree)]
    named = tree.files.intersection(map(posixpath.normpath, re.findall(r"[\w./+@-]+", " ".join(commands))))
    state = {file: tree.text(file) for file in tree.files if file in named or _LOCK_STATE.search(file)}
    for each in detected:
        state |= each.state
    versions = next((each.python for each in detected if each.python is not None), "")
    return Recipe(".", "setup", commands, state, versions, [url for each in detected for url in each.urls])
