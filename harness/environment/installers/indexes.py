"""The package indexes that the user's own tools are set to use, and what an install needs to reach them."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from platformdirs import site_config_path, user_config_path

from blackboard.errors import UsageError

# `pip config list` shows neither pip's defaults nor which of several values wins.
_ASK_PIP = """
import json
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
options = vars(create_command("install").parse_args([])[0])
print(json.dumps(options | {"default": PyPI.simple_url, "files": PyPI.file_storage_domain}, default=str))
"""
_PIP_OPTIONS = {
    "index_url": "INDEX_URL",
    "extra_index_urls": "EXTRA_INDEX_URL",
    "find_links": "FIND_LINKS",
    "no_index": "NO_INDEX",
    "constraints": "CONSTRAINT",
    "trusted_hosts": "TRUSTED_HOST",
    "cert": "CERT",
    "client_cert": "CLIENT_CERT",
}
_UV_VARIABLES = re.compile(
    r"UV_(DEFAULT_INDEX|INDEX.*|EXTRA_INDEX_URL|FIND_LINKS|INSECURE_HOST|NATIVE_TLS|SYSTEM_CERTS)"
)
_URL = re.compile(r"(?:https?|file)://[^\s\"',]+")


@dataclass(frozen=True)
class Mirror:
    """An index that the user has set in place of the tool's own."""

    url: str
    public: str  # the public index that it mirrors; empty for a private registry
    public_files: str = ""  # where the Python index keeps its files


@dataclass
class Access:
    env: dict[str, str] = field(default_factory=dict)
    places: list[str] = field(default_factory=list)  # URLs, and paths on this machine
    mirrors: list[Mirror] = field(default_factory=list)

    def __or__(self, other: "Access") -> "Access":
        return Access(self.env | other.env, self.places + other.places, self.mirrors + other.mirrors)

    @property
    def urls(self) -> list[str]:
        return [place for place in self.places if place.startswith(("http://", "https://"))]

    @property
    def paths(self) -> list[Path]:
        """The local paths among `places`. A local `simple` index also brings the folders of files beside it."""
        local = [unquote(urlsplit(place).path) if place.startswith("file:") else place for place in self.places]
        paths = [Path(place) for place in local if place.startswith("/")]
        paths += [path.with_name(name) for path in paths if path.name == "simple" for name in ("files", "packages")]
        return [path for path in paths if path.exists()]


def of_pip(with_default: bool = False) -> Access:
    """The indexes that the user's pip is set to use.

    `with_default` adds the public index. Poetry needs that, as it ignores pip's settings.
    """
    options = _ask([sys.executable, "-I", "-c", _ASK_PIP], Path("/"))
    given = {name: value if isinstance(value, list) else [value] for name in _PIP_OPTIONS if (value := options[name])}
    values = {name: [_expanded(str(each)) for each in listed] for name, listed in given.items()}
    if options["no_index"]:
        values = {name: listed for name, listed in values.items() if "index_url" not in name}
    places = [each for listed in values.values() for each in listed]
    files = f"https://{options['files']}"
    if with_default or any(place.rstrip("/") == options["default"] for place in places):
        places += [options["default"], files] if with_default else [files]
    mirrors = [Mirror(url, options["default"], files) for url in values.get("index_url", [])]
    env = {f"PIP_{_PIP_OPTIONS[name]}": " ".join(listed) for name, listed in values.items()}
    return Access(env | {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_ROOT_USER_ACTION": "ignore"}, places, mirrors)


def of_uv(pip: Access) -> Access:
    """The indexes that the user's uv is set to use, or pip's if uv's settings name none."""
    env = {name: value for name, value in os.environ.items() if _UV_VARIABLES.fullmatch(name)}
    files = [
        file for folder in (user_config_path("uv"), site_config_path("uv")) if (file := folder / "uv.toml").exists()
    ]
    places = _URL.findall(" ".join([*env.values(), *(file.read_text(errors="replace") for file in files[:1])]))
    if files:
        env["XDG_CONFIG_DIRS"] = str(files[0].parent.parent)
    if not places and len(pip.urls) and "PIP_INDEX_URL" in pip.env:
        env["UV_DEFAULT_INDEX"] = pip.env["PIP_INDEX_URL"]
    if "PIP_CERT" in pip.env and "SSL_CERT_FILE" not in os.environ:
        env["SSL_CERT_FILE"] = pip.env["PIP_CERT"]
    fixed = {"UV_NO_SYNC": "0", "UV_LINK_MODE": "copy", "UV_PYTHON_DOWNLOADS": "never", "UV_VENV_CLEAR": "1"}
    mirrors = [replace(each, url=url) for each in pip.mirrors for url in places]
    return Access(env | fixed, [*places, *map(str, files[:1])], mirrors)


def of_npm(folder: Path, lent: Sequence[Path] = ()) -> Access:
    """The registries that the user's npm is set to use. npm does not reveal its tokens, so none is included.

    `folder` must be in the user's repository, where no agent can have edited `.npmrc`. `lent` holds the Node that is
    used in place of this machine's, if any.
    """
    own = os.environ.get("PATH", "")
    path = os.pathsep.join([own, *map(str, lent)])
    config = _ask(["npm", "config", "list", "--json"], folder, os.environ | {"PATH": path})
    no_files = ["--userconfig", os.devnull, "--globalconfig", f"{os.devnull}.none"]
    default = _ask(["npm", "config", "list", "--json", *no_files], Path("/"), {"PATH": path})["registry"]
    registries = {name: value for name, value in config.items() if re.fullmatch(r"(@.+:)?registry", name)}
    others = {name: str(config[name]).lower() for name in ("strict-ssl",)} | {"cafile": config.get("cafile")}
    others["nodedir"] = (not lent and config.get("nodedir")) or _with_headers(os.pathsep.join([*map(str, lent), own]))
    env = {f"npm_config_{name}": value for name, value in (registries | others).items() if value}
    if config.get("cafile"):
        env["NODE_EXTRA_CA_CERTS"] = config["cafile"]  # for Yarn 2, pnpm and bun
    scoped = [Mirror(url, "") for name, url in registries.items() if url not in (default, config["registry"])]
    return Access(
        env, [*registries.values(), config.get("cafile") or ""], [*scoped, Mirror(config["registry"], default)]
    )


def _with_headers(path: str) -> str:
    """The installation folder of the Node on `path` if it has the C headers, else "".

    Without local headers node-gyp would download them, from a host that installs may not reach.
    """
    prefix = Path(shutil.which("node", path=path) or "/").resolve().parent.parent
    return str(prefix) if (prefix / "include/node/node.h").exists() else ""


def passwords(urls: Iterable[str]) -> list[str]:
    """The secrets in these URLs: the password, or a token that stands alone before the @."""
    return [secret for parts in map(urlsplit, urls) if (secret := parts.password or parts.username)]


def _expanded(place: str) -> str:
    return str(Path(place).expanduser()) if place.startswith("~/") else place


def _ask(command: list[str], folder: Path, env: Mapping[str, str] | None = None) -> dict[str, Any]:
    ran = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if ran.returncode:
        said = (ran.stderr or ran.stdout).strip()[-500:]
        raise UsageError(f"The settings of your package installer cannot be read. Fix them: {said}")
    return dict(json.loads(ran.stdout))
