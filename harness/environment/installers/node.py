"""Node projects: pnpm where there is a pnpm-lock.yaml, and otherwise npm."""

import json
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from harness.environment.declared.source_tree import SourceTree
from harness.environment.installers.recipe import Recipe

_NPM = "npm install --no-save --no-audit --no-fund"
_NEEDS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "workspaces")
_STEERS = ("name", "bin", "overrides", "resolutions", "pnpm", "packageManager", "allowScripts")
_HOOKS = ("preinstall", "install", "postinstall", "prepare")
_LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "pnpm-workspace.yaml", ".npmrc")
_DOWNLOAD = re.compile(r"(?:resolved|tarball)\"?:? \"?(?:git\+)?(https?://[^\s\"}]+)")


def recipes(tree: SourceTree) -> Iterator[Recipe]:
    folders = tree.folders_with("package.json")
    covered: set[str] = set()
    for folder in folders:
        if str(folder / "package.json") in covered:
            continue
        manifest = _manifest(tree, folder)
        locks = {file: tree.text(file) for file in tree.present(folder, _LOCKS)}
        patterns = _members(manifest, tree.text(folder / "pnpm-workspace.yaml"))
        inner = [each for each in folders if each != folder and each.is_relative_to(folder)]
        members = [each for each in inner if any(re.fullmatch(p, str(each.relative_to(folder))) for p in patterns)]
        if members or any(map(manifest.get, _NEEDS)):
            state = {str(each / "package.json"): _state(_manifest(tree, each)) for each in (folder, *members)}
            covered.update(state)
            urls = _DOWNLOAD.findall("\n".join(locks.values()))
            yield Recipe(str(folder), *_install(tree, folder, manifest), state | locks, urls=urls)


def _install(tree: SourceTree, folder: PurePosixPath, manifest: dict[str, Any]) -> tuple[str, list[str]]:
    """Not `npm ci`: an agent has no network, so it can add a dependency but cannot lock it."""
    if tree.present(folder, ["pnpm-lock.yaml", "pnpm-workspace.yaml"]):
        pinned = re.match(r"pnpm@[\d.]+", str(manifest.get("packageManager")))
        pnpm = pinned[0] if pinned else "pnpm@10"
        return "pnpm", [f"npx --yes {pnpm} install --no-frozen-lockfile", _for_scripts(pnpm)]
    like_yarn = " --legacy-peer-deps" * bool(tree.present(folder, ["yarn.lock"]))
    classic = "yarn lockfile v1" in tree.text(folder / "yarn.lock")
    return "npm", [f"{_NPM} --include=dev{like_yarn}", *[_for_scripts("yarn@1")] * classic]


def _for_scripts(package: str) -> str:
    """A project's scripts call its package manager by name, so that goes among its programs."""
    program = f"../.installer/node_modules/.bin/{package.partition('@')[0]}"
    link = f"mkdir -p node_modules/.bin && ln -sf {program} node_modules/.bin/"
    return f"{_NPM} --prefix node_modules/.installer {package} && {link}"


def _manifest(tree: SourceTree, folder: PurePosixPath) -> dict[str, Any]:
    text = tree.text(folder / "package.json")
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):  # npm says what is wrong with it
        return {"dependencies": text}


def _members(manifest: dict[str, Any], pnpm_workspace: str) -> list[str]:
    """Patterns for the folders of a workspace's packages."""
    listed = manifest.get("workspaces")
    globs = listed.get("packages") if isinstance(listed, dict) else listed
    globs = [*(globs if isinstance(globs, list) else []), *re.findall(r"^\s*- ['\"]?([^'\"\s]+)", pnpm_workspace, re.M)]
    return [re.escape(str(PurePosixPath(str(glob)))).replace(r"\*\*", ".+").replace(r"\*", "[^/]+") for glob in globs]


def _state(manifest: dict[str, Any]) -> str:
    """Without what agents often change and an install ignores, such as the test script."""
    scripts = manifest.get("scripts")
    hooks = [scripts.get(name) for name in _HOOKS if isinstance(scripts, dict)]
    return json.dumps([*map(manifest.get, (*_NEEDS, *_STEERS)), *filter(None, hooks)])
