"""A Node project or workspace, as every installer reads it."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from harness.environment.declared.description import CONFIG, DeclaredEnvironment
from harness.environment.declared.source_tree import SourceTree, Unreadable, listed, mapping
from harness.environment.installers.recipe import Lock, Program, Recipe

LockFiles = Mapping[str, tuple[str, ...]]
"""For each package manager, the names of the files which show that a project uses it."""

_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "pnpm-workspace.yaml")
_NEEDS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "workspaces")
_STEERS = ("name", "bin", "overrides", "resolutions", "pnpm", "packageManager", "allowScripts")
_HOOKS = ("preinstall", "install", "postinstall", "prepare")
_DOWNLOAD = re.compile(r"(?:resolved|tarball)\"?:? \"?(?:git\+)?(https?://[^/\s\"}]+)")
# Each of these would download a browser or set a git hook, and neither can be done in the sandbox.
_NO_EXTRAS = (
    "HUSKY=0 SKIP_INSTALL_SIMPLE_GIT_HOOKS=1 CYPRESS_INSTALL_BINARY=0 PUPPETEER_SKIP_DOWNLOAD=1 "
    "PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD=1 MONGOMS_DISABLE_POSTINSTALL=1 SCARF_ANALYTICS=false"
)
REBUILD = "npm rebuild || true"  # builds native modules after an install that skipped scripts


def node_projects(tree: SourceTree, declared: DeclaredEnvironment, locks: LockFiles) -> Iterator["NodeProject"]:
    """The Node projects that have something to install. A workspace and its members count as one."""
    covered: set[PurePosixPath] = set()
    for folder in tree.folders_with("package.json"):
        if folder not in covered:
            project = NodeProject(tree, folder, declared, locks)
            covered.update(project.members)
            if project.members or any(map(project.manifest.get, _NEEDS)):
                yield project


class NodeProject:
    def __init__(
        self, tree: SourceTree, folder: PurePosixPath, declared: DeclaredEnvironment, locks: LockFiles
    ) -> None:
        self.tree = tree
        self.folder = folder
        self.manifest = _manifest(tree, folder)
        self.members = self._members()
        self._declared = declared
        self._pinned = re.match(rf"({'|'.join(locks)})@(\d+\.\d+\.\d+)", str(self.manifest.get("packageManager")))
        self._called = [each.command.split()[0] for each in declared.tests if each.folder == str(folder)]
        locked = [tool for tool, names in locks.items() if tree.present(folder, names)]
        usual = [tool for tool in self._called if tool in locked] + locked + [*filter(locks.get, self._called), "npm"]
        self.tool = self._pinned[1] if self._pinned else usual[0]
        self._lock_files = locks[self.tool]

    def text(self, name: str) -> str:
        return self.tree.text(self.folder / name)

    def version_of(self, tool: str, by_lock: str = "") -> str:
        """The version of a package manager to use, or "" for any.

        The first of these wins: the config, the manifest's `packageManager`, `by_lock` (the version that the lock's
        format needs), and the version that the CI or a version file names.
        """
        fact = self._declared.tools.get(tool)
        if fact and fact.source == CONFIG and fact.value:
            return fact.value
        if self._pinned and self._pinned[1] == tool:
            return self._pinned[2]
        return by_lock or (fact.value if fact else "")

    def lock(self, update: str, exact: bool = True) -> Lock | None:
        files = [file for file in self.tree.present(self.folder, self._lock_files) if "workspace" not in file]
        follows = {
            file: _summary(manifest, (*_NEEDS, "overrides", "resolutions"))
            for file, manifest in self._manifests().items()
        }
        return Lock(files[0], follows, update, exact=exact) if files else None

    def complete(self, recipe: Recipe) -> Recipe:
        """Return the recipe with the fields that all Node installers share filled in. Its `state` is replaced."""
        files = self.tree.present(self.folder, [*self._lock_files, *_SETTINGS])
        texts = {file: self.tree.text(file) for file in files}
        manifests = self._manifests()
        scripts = [mapping(manifest.get("scripts")) for manifest in manifests.values()]
        called = " ".join([*self._called, *self._declared.tools, str(scripts[0].get("test"))]).split()
        others = [tool for tool in ("yarn", "pnpm", "bun") if tool in called and tool != self.tool]
        return replace(
            recipe,
            state={file: _summary(each, _NEEDS + _STEERS, _HOOKS) for file, each in manifests.items()} | texts,
            urls=sorted(set(_DOWNLOAD.findall("\n".join(texts.values())))),
            programs=recipe.programs + [Program(tool, "npm", self.version_of(tool)) for tool in others],
            exports=f"{_NO_EXTRAS} {recipe.exports}",
            optional=not any(name.startswith(("test", "build")) for each in scripts for name in each),
        )

    def _manifests(self) -> dict[str, dict[str, Any]]:
        return {str(each / "package.json"): _manifest(self.tree, each) for each in (self.folder, *self.members)}

    def _members(self) -> list[PurePosixPath]:
        workspaces = self.manifest.get("workspaces")
        globs = listed(workspaces.get("packages") if isinstance(workspaces, dict) else workspaces)
        with suppress(Unreadable):
            globs = globs + listed(self.tree.yaml(self.folder / "pnpm-workspace.yaml").get("packages"))
        escaped = [re.escape(str(self.folder / str(glob) / "package.json")) for glob in globs]
        patterns = [each.replace(r"\*\*", ".+").replace(r"\*", "[^/]+") for each in escaped]
        files = self.tree.matching("|".join(patterns)) if patterns else []
        return [folder for file in files if (folder := PurePosixPath(file).parent) != self.folder]


def _manifest(tree: SourceTree, folder: PurePosixPath) -> dict[str, Any]:
    text = tree.text(folder / "package.json")
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):  # keep the text, so that an install is tried and reports the fault
        return {"dependencies": text}


def _summary(manifest: dict[str, Any], keys: tuple[str, ...], scripts: tuple[str, ...] = ()) -> str:
    """The given keys and scripts of a manifest, as JSON. A change to any other part then causes no new install."""
    values = [manifest.get(key) or None for key in keys] + [*map(mapping(manifest.get("scripts")).get, scripts)]
    return json.dumps(values, sort_keys=True)
