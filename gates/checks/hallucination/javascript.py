"""JavaScript and TypeScript: relative imports lead to files, named imports are exported, packages are declared."""

import posixpath
import re
from collections.abc import Iterator

from gates.checks.hallucination.exports import Import, exports, imports, resolve
from gates.checks.hallucination.names import Guard, generated, invented, is_example, is_shipped, undeclared
from gates.core.checkout import Checkout
from gates.core.projects import REPOSITORY
from gates.core.result import Finding
from gates.languages.base.project_shell import upwards
from gates.languages.node.package import manifest
from gates.languages.node.toolchain import NODE

_BUILT_IN = [
    *("assert", "async_hooks", "buffer", "child_process", "cluster", "console", "constants", "crypto", "dgram", "dns"),
    *("diagnostics_channel", "domain", "events", "fs", "http", "http2", "https", "inspector", "module", "net", "os"),
    *("path", "perf_hooks", "process", "punycode", "querystring", "readline", "repl", "stream", "string_decoder"),
    *("sys", "timers", "tls", "trace_events", "tty", "url", "util", "v8", "vm", "wasi", "worker_threads", "zlib"),
]
_ONLY_WITH_PREFIX = ("test", "sqlite", "sea", "quic")
_PACKAGE = re.compile(r"(@[a-z\d][\w.-]*/)?[a-z\d][\w.-]*(?=/|$)", re.I)  # not `#x`, `@/x`, `~/x` or `virtual:x`
_AT_RUN_TIME = ("dependencies", "peerDependencies", "optionalDependencies")
_DEPENDENCIES = (*_AT_RUN_TIME, "devDependencies")
_BUNDLER = re.compile(
    r"vite|webpack|rollup|rolldown|esbuild|parcel|browserify|tsup|tsdown|unbuild|microbundle|bunchee|pkgroll|next|nuxt"
    r"|astro|gatsby|expo|electron|wrangler|react-(scripts|native)|@(angular/cli|vue/cli-service|vercel/ncc|rsbuild/core)"
)
_TEST_TOOL = re.compile(r"jest|vitest|mocha|chai|sinon|supertest|nock|@(jest|testing-library|playwright)/.*")
_ALIASING = re.compile(r"(^|/)([jt]sconfig[\w.-]*\.json|deno\.jsonc?|[\w.-]+\.config\.\w+|\.babelrc)$")


class JavaScriptGuard(Guard):
    def check(self, tree: Checkout, files: list[str]) -> list[Finding]:
        self._exports: dict[str, set[str] | None] = {}
        found: list[Finding] = []
        for path in files:
            for each in imports(path, tree.read(path) or b""):
                check = self._relative if re.match(r"\.\.?(/|$)", each.source) else self._package
                found += check(tree, path, each)
        return found

    def _relative(self, tree: Checkout, path: str, each: Import) -> Iterator[Finding]:
        place = posixpath.normpath(posixpath.join(posixpath.dirname(path), each.source.partition("?")[0]))
        if target := resolve(tree, path, each.source):
            if each.names and target not in self._exports:
                self._exports[target] = exports(tree, target)
            real = self._exports.get(target)
            for name in (name for name in each.names if real is not None and name not in real):
                yield invented(path, each.line, name, f"`{each.source}` does not export `{name}`", real or ())
        elif not re.search(r"^\.\./|node_modules|/[$+]types", place) and not generated(tree, place):
            folder = posixpath.dirname(place)
            given = posixpath.dirname(each.source)
            beside = (posixpath.basename(file) for file in tree.files if posixpath.dirname(file) == folder)
            real = {
                f"{given}/{name if '.' in posixpath.basename(place) else name.partition('.')[0]}" for name in beside
            }
            if not generated(tree, f"{place}/index.js"):
                yield invented(path, each.line, each.source, f"There is no file `{each.source}`", real)

    def _package(self, tree: Checkout, path: str, each: Import) -> Iterator[Finding]:
        if each.source.startswith("node:"):
            if (name := each.source[5:].partition("/")[0]) not in (*_BUILT_IN, *_ONLY_WITH_PREFIX):
                yield invented(path, each.line, name, f"Node has no module `{name}`", _BUILT_IN)
            return
        name = match[0] if (match := _PACKAGE.match(each.source)) else ""
        folders = [
            posixpath.dirname(file) or "."
            for file in upwards(posixpath.dirname(path), "package.json")
            if file in tree.file_set
        ]
        if not name or name in _BUILT_IN:
            return
        forms = {name, f"@types/{name.removeprefix('@').replace('/', '__')}"}
        declared = _declared(tree, folders)
        if fault := self._not_a_dependency(tree, path, each, name, folders):
            yield undeclared(path, each.line, name, fault, posixpath.normpath(f"{folders[0]}/package.json"))
            return
        if forms & declared and (not self.ctx.base or forms & _declared(self.ctx.base, folders)):
            return
        environment = tree.project_shell(REPOSITORY, "hallucination_guard").shell.environment
        installs = [
            environment.dependencies[place] for place in environment.nearest(posixpath.dirname(path), ["node_modules"])
        ]
        if any((install / form).exists() for install in installs for form in forms) or _is_own(tree, path, name):
            return
        if is_example(path):
            self.unchecked.add(name)
        elif not forms & declared:
            fault = f"The package `{name}` is not installed, and no package.json declares it"
            yield invented(path, each.line, name, fault, [*declared, *_BUILT_IN])
        elif installs:
            yield invented(path, each.line, name, f"The package `{name}` is a new dependency, and is not installed")
        else:
            self.unchecked.add(name)

    def _not_a_dependency(self, tree: Checkout, path: str, each: Import, name: str, folders: list[str]) -> str:
        """Why a production install would lack this imported package.

        Empty if it would not, or if the base's source already imports the package in the same way.
        """
        if not folders or not is_shipped(path) or each.only_types or tree is not self.ctx.head:
            return ""
        if not _is_lacking(tree, folders, name) or _is_own(tree, path, name):
            return ""
        base = self.ctx.base
        if base and _is_lacking(base, folders, name) and _source_imports(base, name):
            return ""
        if name in _declared(tree, folders):
            return "is only in devDependencies"
        environment = tree.shell.environment
        installs = environment.nearest(posixpath.dirname(path), ["node_modules"])
        if any((environment.dependencies[place] / name).exists() for place in installs):
            return "is installed only because another package depends on it"
        return ""


def _is_lacking(tree: Checkout, folders: list[str], name: str) -> bool:
    """Whether the package would be missing at run time.

    A development dependency is not missing if the project uses a bundler, which copies it into the output.
    """
    if name in _declared(tree, folders, _AT_RUN_TIME):
        return False
    declared = _declared(tree, folders)
    is_bundled = any(map(_BUNDLER.fullmatch, declared)) and not _TEST_TOOL.fullmatch(name)
    return name not in declared or not is_bundled


def _source_imports(tree: Checkout, name: str) -> bool:
    statement = re.compile(rb"""(from|import|require)\s*\(?\s*["']%s["'/]""" % re.escape(name).encode())
    sources = (path for path in tree.files if path.endswith(NODE.suffixes) and is_shipped(path))
    return any(statement.search(tree.read(path) or b"") for path in sources)


def _declared(tree: Checkout, folders: list[str], groups: tuple[str, ...] = _DEPENDENCIES) -> set[str]:
    manifests = [manifest(tree.read, folder) for folder in folders]
    return {name for each in manifests for group in groups for name in each.get(group) or ()}


def _is_own(tree: Checkout, path: str, name: str) -> bool:
    """Whether the import names the repository's own package, alias, folder under `baseUrl` or declared module."""
    quoted = re.compile(rb"""["'^]%s["'/$]|\b%s:""" % ((re.escape(name).encode(),) * 2))
    scope = re.compile(rb"""["'^]%s(/\*)?["']""" % re.escape(name.partition("/")[0]).encode())
    for file in tree.files:
        if file.endswith("package.json") and manifest(tree.read, posixpath.dirname(file) or ".").get("name") == name:
            return True
        if file.endswith(".d.ts") and re.search(
            rb"declare module " + quoted.pattern.partition(b"|")[0], tree.read(file) or b""
        ):
            return True
        if path.startswith(posixpath.dirname(file)) and _ALIASING.search(file):
            content = tree.read(file) or b""
            base = re.search(rb'"baseUrl"\s*:\s*"([^"]*)"', content)
            if quoted.search(content) or scope.search(content):
                return True
            place = base and posixpath.normpath(posixpath.join(posixpath.dirname(file), base[1].decode(), name))
            if place and any(other.startswith((f"{place}/", f"{place}.")) for other in tree.files):
                return True
    return False
