"""pnpm."""

import re

from harness.environment.installers.node.project import REBUILD, NodeProject
from harness.environment.installers.recipe import Program, Recipe

_BY_LOCK_FORMAT = {"5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8"}
_NEEDS_NODE = {"8": ">=16.14", "9": ">=18.12", "10": ">=18.12", "11": ">=22.13"}


def recipe(project: NodeProject) -> Recipe:
    lock_format = re.match(r"lockfileVersion: '?([\d.]+)", project.text("pnpm-lock.yaml"))
    version = project.version_of("pnpm", _BY_LOCK_FORMAT.get(lock_format[1], "") if lock_format else "")
    # From version 10 a package's build script runs only if the project lists it, which an older project does not.
    lists_builds = "BuiltDependencies" in project.text("package.json") or project.text("pnpm-workspace.yaml")
    version = version or ("10" if lists_builds else "9")
    install = 'pnpm install --store-dir "$HOME/store"'
    lock = project.lock(f"{install} --no-frozen-lockfile --lockfile-only --ignore-scripts")
    install += " --frozen-lockfile" if lock else " --no-frozen-lockfile"
    own = Recipe(
        str(project.folder),
        "pnpm",
        [install],
        {},
        lock=lock,
        fallbacks=[[f"{install} --ignore-scripts", REBUILD]],
        programs=[Program("pnpm", "npm", version)],
        exports='pnpm_config_registry="$npm_config_registry"',
        # Without these, `pnpm run` would try to install again, or to fetch another version of itself.
        variables={
            "pnpm_config_verify_deps_before_run": "false",
            "pnpm_config_pm_on_fail": "ignore",
        },
        node=_NEEDS_NODE.get(version.split(".")[0], ""),
    )
    return project.complete(own)
