"""The package indexes that the user's own tools are set to use, and what an install needs to reach them."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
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


@dataclass
class Access:
    env: dict[str, str] = field(default_factory=dict)
    places: list[str] = field(default_factory=list)  # URLs, and paths on this machine

    def __or__(self, other: "Access") -> "Access":
        return Access(self.env | other.env, self.places + other.places)

    @property
    def urls(self) -> list[str]:
        return [place for place in self.places if place.startswith(("http://", "https://"))]

    @property
    def paths(self) -> list[Path]:
        """An index in a folder keeps its files in another beside it."""
        local = [unquote(urlsplit(place).path) if place.startswith("file:") else place for place in self.places]
        paths = [Path(place) for place in local if place.startswith("/")]
        paths += [path.with_name(name) for path in paths if path.name == "simple" for name in ("files", "packages")]
        return [path for path in paths if path.exists()]


def of_pip() -> Access:
    options = _ask([sys.executable, "-I", "-c", _ASK_PIP], Path("/"))
    given = {name: value if isinstance(value, list) else [value] for name in _PIP_OPTIONS if (value := options[name])}
    values = {name: [_expanded(str(each)) for each in listed] for name, listed in given.items()}
    if options["no_index"]:
        values = {name: listed for name, listed in values.items() if "index_url" not in name}
    places = [each for listed in values.values() for each in listed]
    if any(place.rstrip("/") == options["default"] for place in places):
        places.append(f"https://{options['files']}")
    env = {f"PIP_{_PIP_OPTIONS[name]}": " ".join(listed) for name, listed in values.items()}
    return Access(env | {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_ROOT_USER_ACTION": "ignore"}, places)


def of_uv(pip: Access) -> Access:
    """uv's own settings. Where they name no index, pip's."""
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
    return Access(env | fixed, [*places, *map(str, files[:1])])


def of_npm(folder: Path) -> Access:
    """Asked in the user's repository, where no agent has written. npm does not show its tokens."""
    config = _ask(["npm", "config", "list", "--json"], folder)
    registries = {name: value for name, value in config.items() if re.fullmatch(r"(@.+:)?registry", name)}
    others = {name: str(config[name]).lower() for name in ("strict-ssl",)} | {"cafile": config.get("cafile")}
    others["nodedir"] = config.get("nodedir") or _with_headers()
    env = {f"npm_config_{name}": value for name, value in (registries | others).items() if value}
    return Access(env, [*registries.values(), config.get("cafile") or ""])


def _with_headers() -> str:
    """Node's installation, if it has its headers. Else node-gyp would fetch them, from a host that is no index."""
    prefix = Path(shutil.which("node") or "/").resolve().parent.parent
    return str(prefix) if (prefix / "include/node/node.h").exists() else ""


def passwords(urls: Iterable[str]) -> list[str]:
    """A token stands where the password does, or alone before the @."""
    return [secret for parts in map(urlsplit, urls) if (secret := parts.password or parts.username)]


def _expanded(place: str) -> str:
    return str(Path(place).expanduser()) if place.startswith("~/") else place


def _ask(command: list[str], folder: Path) -> dict[str, Any]:
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if ran.returncode:
        said = (ran.stderr or ran.stdout).strip()[-500:]
        raise UsageError(f"The settings of your package installer cannot be read. Mend them: {said}")
    return dict(json.loads(ran.stdout))
