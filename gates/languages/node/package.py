"""What a package.json says."""

import json
import posixpath
import re
from typing import Any

from gates.languages.base.project_shell import ProjectShell, Read, upwards

_APP_BUILD = re.compile(r"\b(next|nuxt|nuxi|react-scripts|ng|astro|gatsby|remix|docusaurus|vue-cli-service) build")
_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}


def manifest(read: Read, folder: str) -> dict[str, Any]:
    """A folder's package.json. One that does not parse counts as empty; the syntax gate reports it."""
    try:
        content = json.loads(read(posixpath.normpath(f"{folder}/package.json")) or b"{}")
    except ValueError:
        return {}
    return content if isinstance(content, dict) else {}


def scripts(read: Read, folder: str) -> dict[str, str]:
    listed = manifest(read, folder).get("scripts")
    if not isinstance(listed, dict):
        return {}
    return {name: script for name, script in listed.items() if isinstance(script, str)}


def package_manager(project: ProjectShell, folder: str) -> str:
    """The package manager that the nearest `packageManager` field or lock file names, if installed, or else npm."""
    for path in upwards(folder, "package.json", *_LOCKS):
        place, name = posixpath.split(path)
        if name == "package.json":
            manager = str(manifest(project.read, place or ".").get("packageManager", "")).partition("@")[0]
        else:
            manager = _LOCKS[name] if path in project.files else ""
        if manager in _LOCKS.values():
            return manager if project.finds(manager) else "npm"
    return "npm"


def builds_an_app(project: ProjectShell) -> bool:
    """Whether its build script bundles an app for production, as against compiling a library."""
    script = scripts(project.read, project.folder).get("build", "")
    return bool(_APP_BUILD.search(script)) or (project.has("index.html") and "vite" in script)
