"""Yarn 1, and Yarn 2 and later, which is another program with other options."""

import re

from harness.environment.installers.node.project import REBUILD, NodeProject
from harness.environment.installers.recipe import Program, Recipe

_BY_LOCK_FORMAT = {"4": "2", "5": "3", "6": "3"}


def recipe(project: NodeProject) -> Recipe:
    newer = re.search(r"^__metadata:\n +version: (\d+)", project.text("yarn.lock"), re.M)
    version = project.version_of("yarn", _BY_LOCK_FORMAT.get(newer[1], "4") if newer else "1")
    return project.complete(_classic(project) if version.split(".")[0] == "1" else _modern(project, version))


def _classic(project: NodeProject) -> Recipe:
    install = "yarn install --non-interactive --ignore-engines --production=false"
    frozen = f"{install} --frozen-lockfile"
    return Recipe(
        str(project.folder),
        "yarn",
        [frozen],
        {},
        lock=project.lock(f"{install} --ignore-scripts && rm -rf node_modules", exact=False),
        fallbacks=[[f"{frozen} --ignore-scripts", REBUILD]],
        programs=[Program("yarn", "npm", "1")],
        exports='YARN_REGISTRY="$npm_config_registry"',
    )


def _modern(project: NodeProject, version: str) -> Recipe:
    lock = project.lock("yarn install --no-immutable --mode=update-lockfile || yarn install --no-immutable")
    install = f"yarn install {'--immutable' if lock else '--no-immutable'}"
    return Recipe(
        str(project.folder),
        "yarn",
        [install],
        {},
        lock=lock,
        fallbacks=[[f"{install} --mode=skip-build", REBUILD]],
        programs=[Program("yarn", "npm", version, package="@yarnpkg/cli-dist")],
        exports='YARN_NPM_REGISTRY_SERVER="${npm_config_registry%/}" YARN_HTTPS_PROXY="$HTTPS_PROXY" '
        'YARN_HTTP_PROXY="$HTTP_PROXY" YARN_ENABLE_HARDENED_MODE=0',
        # Plug'n'Play keeps packages in a cache outside the tree, which later commands would not have.
        variables={"YARN_NODE_LINKER": "node-modules", "YARN_ENABLE_TELEMETRY": "0"},
    )
