"""A real Gitea from conda-forge, in a sandbox and on loopback, and what people do on it."""

import socket
import subprocess
from contextlib import contextmanager, suppress
from uuid import uuid4

import httpx

from blackboard.programs import fetch_package
from tests.kit import wait_until

PASSWORD = "only-for-this-test"
SETTINGS = """
RUN_USER = git
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
LOCAL_ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = 1
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Error
"""


@contextmanager
def gitea_server(folder):
    """Yields its address, and a token for each of the accounts `owner`, `bot` and `stranger`."""
    prefix = fetch_package("gitea")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "app.ini").write_text(SETTINGS.format(port=port))
    (folder / "passwd").write_text(f"git:x:1000:1000::{folder}:/bin/sh\n")
    visible = ["/usr", "/bin", "/lib", "/lib64", prefix]
    gitea = [
        *("bwrap", "--unshare-all", "--share-net", "--die-with-parent", "--uid", "1000", "--gid", "1000"),
        *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--ro-bind", folder / "passwd", "/etc/passwd"),
        *(part for path in visible for part in ("--ro-bind-try", path, path)),
        *("--bind", folder, folder, "--clearenv", "--setenv", "PATH", f"{prefix}/bin:/usr/bin:/bin"),
        *("--setenv", "HOME", folder, "--setenv", "USER", "git"),
        *(prefix / "bin/gitea", "--work-path", folder, "--config", folder / "app.ini"),
    ]
    site = f"http://127.0.0.1:{port}"
    server = subprocess.Popen([*gitea, "web"])

    def is_up():
        assert server.poll() is None, "Gitea ended"
        with suppress(httpx.TransportError):
            return api.get("/version").is_success

    try:
        with httpx.Client(base_url=f"{site}/api/v1", timeout=120) as api:
            wait_until(is_up, 300)
            tokens = {}
            for name in ("owner", "bot", "stranger"):
                account = {"email": f"{name}@example.test", "password": PASSWORD}
                api.post(f"{site}/user/sign_up", data={"user_name": name, "retype": PASSWORD, **account})
                api.cookies.clear()
                asked = {"name": "test", "scopes": ["all"] if name == "owner" else ["write:repository", "write:issue"]}
                made = api.post(f"/users/{name}/tokens", json=asked, auth=(name, PASSWORD))
                tokens[name] = made.raise_for_status().json()["sha1"]
        yield site, tokens
    finally:
        server.terminate()
        server.wait()


class GiteaRepository:
    """A new repository of `owner`'s, to which `bot` may write. Maestro gets the bot's token."""

    variable = "GITEA_TOKEN"

    def __init__(self, site, tokens):
        self.tokens = tokens
        self._api = httpx.Client(base_url=f"{site}/api/v1", timeout=120)
        name = uuid4().hex[:8]
        self.url = f"{site}/owner/{name}"
        self._root = ""
        self._ask("POST", "/user/repos", name=name, default_branch="main")
        self._root = f"/repos/owner/{name}"
        self._ask("PUT", "/collaborators/bot", permission="write")

    def wait_for_first_push(self):
        """Gitea takes a push in a moment later. Until then the repository counts as empty, and `/pulls` gives 404."""
        wait_until(lambda: not self._ask("GET", "").json()["empty"])

    def open_issue(self, title, body):
        return self._ask("POST", "/issues", "stranger", title=title, body=body).json()["number"]

    def comment(self, number, who, body):
        self._ask("POST", f"/issues/{number}/comments", who, body=body)

    def comment_on_line(self, number, who, path, line, body):
        on_line = {"path": path, "new_position": line, "body": body}
        self._ask("POST", f"/pulls/{number}/reviews", who, event="COMMENT", comments=[on_line])

    def fail_check(self, commit, name, output):
        self._ask("POST", f"/statuses/{commit}", state="failure", context=name, description=output)

    def pull(self, number):
        return self._ask("GET", f"/pulls/{number}").json()

    def count_pulls(self):
        return int(self._ask("GET", "/pulls?state=all").headers["x-total-count"])

    def replies(self, number):
        """The bot's comments, each with the path that it is on."""
        found = self._ask("GET", f"/issues/{number}/comments").json()
        for page in range(1, int(self._ask("GET", f"/pulls/{number}/reviews").headers["x-total-count"]) + 1):
            (review,) = self._ask("GET", f"/pulls/{number}/reviews?page={page}").json()
            found += self._ask("GET", f"/pulls/{number}/reviews/{review['id']}/comments").json()
        return [(each.get("path", ""), each["body"]) for each in found if each["user"]["login"] == "bot"]

    def merge(self, number):
        """Gitea refuses for as long as it is checking the latest push."""
        headers = {"Authorization": f"token {self.tokens['owner']}"}
        path = f"{self._root}/pulls/{number}/merge"
        wait_until(lambda: self._api.post(path, json={"Do": "merge"}, headers=headers).is_success)

    def _ask(self, method, path, who="owner", **fields):
        headers = {"Authorization": f"token {self.tokens[who]}"}
        response = self._api.request(method, self._root + path, json=fields or None, headers=headers)
        assert response.is_success, response.text
        return response
