"""Bun."""

from harness.environment.installers.node.project import NodeProject
from harness.environment.installers.recipe import Program, Recipe


def recipe(project: NodeProject) -> Recipe:
    lock = project.lock("bun install --lockfile-only --ignore-scripts")
    install = "bun install --frozen-lockfile" if lock else "bun install"
    own = Recipe(
        str(project.folder),
        "bun",
        [install],
        {},
        lock=lock,
        fallbacks=[[f"{install} --ignore-scripts"]],
        programs=[Program("bun", "npm", project.version_of("bun"))],
        exports='BUN_CONFIG_REGISTRY="$npm_config_registry"',
    )
    return project.complete(own)
