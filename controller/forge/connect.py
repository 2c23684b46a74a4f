"""Where a git remote's repository is on the web, which kind of forge serves it, and the user's token for it."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from urllib.parse import urlsplit

import httpx

from blackboard.errors import InfrastructureError, UsageError
from controller.forge.protocol import Forge

_SCP_LIKE = re.compile(r"(?:[^@/]+@)?(?P<host>[^:/]+):(?!//)(?P<path>.+)")
_SLUG = re.compile(r"(?P<prefix>.*?)/?(?P<slug>[\w.-]+/[\w.-]+?)(?:\.git)?/?")
_GITHUB_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GITEA_VARIABLES = ("GITEA_TOKEN", "FORGEJO_TOKEN")


@dataclass(frozen=True)
class Address:
    site: str  # the forge's own web address
    slug: str  # owner/name
    git_url: str  # to fetch from and push to, with no password in it

    @property
    def host(self) -> str:
        return urlsplit(self.site).netloc


def address_of(url: str) -> Address | None:
    """Parse a remote's URL. None for a remote that no forge can serve, such as a folder."""
    if scp := _SCP_LIKE.fullmatch(url):
        scheme, host, path = "ssh", scp["host"], scp["path"]
    else:
        parts = urlsplit(url)
        scheme, host, path = parts.scheme, parts.netloc.rpartition("@")[2], parts.path
    if scheme not in ("http", "https", "ssh") or not (place := _SLUG.fullmatch(path)):
        return None
    if scheme == "ssh":
        site = "https://" + re.sub(r"^ssh\.(?=github\.com)|:\d+$", "", host)
    else:
        site = f"{scheme}://{host}{place['prefix']}"
        url = f"{scheme}://{host}{path}"
    return Address(os.environ.get("MAESTRO_FORGE_URL", "").rstrip("/") or site, place["slug"], url)


def connect_forge(address: Address) -> tuple[Forge, str]:
    """The forge's client, and the token that it uses."""
    is_hosted = address.host == "github.com" or address.host.endswith(".ghe.com")
    # A token for github.com goes to another host only if the environment names that host, as a CI job's does.
    named = [os.environ.get(name, "") for name in ("GH_HOST", "GITHUB_SERVER_URL", "GITHUB_API_URL")]
    is_named = address.host in (urlsplit(each).netloc or each for each in named)
    general = _GITHUB_VARIABLES if is_hosted or is_named else ()
    if not is_hosted and _is_gitea(address.site):
        from controller.forge.gitea import Gitea

        token = _token(address, (*_GITEA_VARIABLES, *general), ask_gh=False)
        return Gitea(f"{address.site}/api/v1", address.slug, token), token

    from controller.forge.github import GitHub

    token = _token(address, general if is_hosted else (*_ENTERPRISE_VARIABLES, *general), ask_gh=True)
    api = f"https://api.{address.host}" if is_hosted else f"{address.site}/api/v3"
    return GitHub(api, address.slug, token), token


def _is_gitea(site: str) -> bool:
    """Whether the site is a Gitea.

    It is asked with no token; one that shows strangers nothing still refuses in its own words.
    """
    try:
        response = httpx.get(f"{site}/api/v1/version", timeout=30)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        advice = "If the forge's web address is another, set MAESTRO_FORGE_URL"
        raise InfrastructureError(f"{site} did not answer: {error}. {advice}.") from error
    is_json = "json" in response.headers.get("content-type", "")
    return is_json and response.status_code in (200, 401, 403) and "x-github-request-id" not in response.headers


def _token(address: Address, variables: tuple[str, ...], ask_gh: bool) -> str:
    token = next(filter(None, (os.environ.get(name, "").strip() for name in variables)), "")
    if not token and ask_gh and shutil.which("gh"):
        asked = subprocess.run(["gh", "auth", "token", "--hostname", address.host], capture_output=True, text=True)
        token = "" if asked.returncode else asked.stdout.strip()
    if not token:
        login = ", or log in with `gh auth login`" if ask_gh else ""
        raise UsageError(f"There is no token for {address.host}. Set {variables[0]}{login}.")
    if not re.fullmatch(r"[!-~]+", token):  # A library's error would quote it.
        raise UsageError(f"The token for {address.host} holds a space or a character that no token has. Set it again.")
    return token
