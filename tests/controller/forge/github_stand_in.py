"""A stand-in for GitHub Enterprise with one repository, and what people do on it. git is real.

Each REST request and reply is validated by GitHub's OpenAPI description. That leaves out GraphQL, and the replies that
any request can get: a refused token and a rate limit. Pages hold one item, and the first write meets a rate limit.
"""

import json
import os
import subprocess
import threading
from base64 import b64decode
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from secrets import token_hex
from urllib.parse import parse_qsl, urlencode, urlsplit

from harness.git.command import ISOLATED
from tests.kit import Project

PERMISSIONS = {"owner": "admin", "bot": "write", "stranger": "read"}


class GitHubStandIn:
    variable = "GH_ENTERPRISE_TOKEN"

    def __init__(self, folder, description):
        self.tokens = {name: token_hex(20) for name in PERMISSIONS}
        self.faults = []
        self.issues = {}
        self._description = description
        self._folder = folder
        self._bare = Project(folder / "owner" / "shop")
        self._bare.git("config", "receive.denyCurrentBranch", "ignore")
        self._ids = count(1000)
        self._pulls = {}
        self._comments = []  # each with the number of its issue or pull request
        self._checks = []
        self._logs = {}
        self._was_limited = False
        self._looks_until_merge = 0
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                content = self.rfile.read(int(self.headers.get("content-length", 0)))
                try:
                    status, headers, body = stand_in._answer(self.command, urlsplit(self.path), self.headers, content)
                except Exception as fault:
                    stand_in.faults.append(fault)
                    status, headers, body = 500, {}, b""
                if not isinstance(body, bytes):
                    headers = {"content-type": "application/json", **headers}
                    body = json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"x-github-request-id": "1", "content-length": len(body), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_PATCH = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._site = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self._site}/owner/shop"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    # What people do

    def open_issue(self, title, body):
        number = len(self.issues) + len(self._pulls) + 1
        self.issues[number] = {"number": number, "title": title, "body": body}
        return number

    def comment(self, number, who, body, **more):
        id = next(self._ids)
        now = datetime.now(UTC).isoformat()
        fields = {"id": id, "user": {"login": who, "type": "User"}, "body": body, "updated_at": now}
        self._comments.append((number, fields | {"html_url": f"{self.url}/pull/{number}#comment-{id}", **more}))
        return self._comments[-1][1]

    def comment_on_line(self, number, who, path, line, body, **more):
        place = {"path": path, "line": line, "side": "RIGHT", "diff_hunk": "@@ -1 +1 @@", "pull_request_review_id": 1}
        return self.comment(number, who, body, **place, **more)

    def fail_check(self, commit, name, output):
        """As GitHub Actions does, whose check runs say nothing: the cause is in the job's log."""
        id = next(self._ids)
        self._logs[str(id)] = f"Setting up\n{output}\n##[error]Process completed with exit code 1.\nCleaning up\n"
        check = {"id": id, "head_sha": commit, "name": name, "status": "completed", "conclusion": "failure"}
        self._checks.append(check | {"app": {"slug": "github-actions"}})

    def pull(self, number):
        return self._pulls[number]

    def count_pulls(self):
        return len(self._pulls)

    def replies(self, number):
        own = (each for on, each in self._comments if on == number and each["user"]["login"] == "bot")
        return [(each.get("path", ""), each["body"]) for each in own]

    def merge(self, number):
        pull = self._pulls[number]
        pull.update(state="closed", merged_at="2026-01-01T00:00:00Z")
        self._bare.git("reset", "--quiet", "--hard")
        self._bare.git("merge", "--quiet", "--no-ff", "--no-edit", pull["head"]["ref"])

    def merge_after(self, looks):
        """Merge a pull request just after it has been asked for this many more times."""
        self._looks_until_merge = looks

    # The server

    def _answer(self, method, address, headers, content):
        scheme, _, credentials = headers.get("authorization", "").partition(" ")
        token = b64decode(credentials).decode().partition(":")[2] if scheme == "Basic" else credentials
        who = next((name for name, own in self.tokens.items() if own == token), None)
        if address.path.startswith("/logs/"):
            assert not scheme, "the token was sent to a download's address"
            return 200, {}, self._logs[address.path.removeprefix("/logs/")].encode()
        if not who:
            return 401, {"www-authenticate": 'Basic realm="GitHub"'}, {"message": "Bad credentials"}
        if address.path.startswith("/owner/shop/"):
            return self._git(method, address, headers, content, who)
        if method != "GET" and not self._was_limited:
            self._was_limited = True
            limit = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(datetime.now(UTC).timestamp()))}
            return 429, limit, {"message": "API rate limit exceeded for user ID 1."}
        body = json.loads(content) if content else None
        if address.path == "/api/graphql":
            pull = self._pulls[int(body["variables"]["input"]["pullRequestId"])]
            pull["draft"] = "convertPullRequestToDraft" in body["query"]
            return 200, {}, {"data": {}}
        return self._rest(method, address, body, who)

    def _rest(self, method, address, body, who):
        query = dict(parse_qsl(address.query))
        operation, (_, _, *values) = self._description.operation(method, address.path.removeprefix("/api/v3"))
        self._description.check_request(operation, query, body)
        if operation["operationId"] == "actions/download-job-logs-for-workflow-run":
            return (
                302,
                {"location": f"{self._site}/logs/{values[0]}"},
                self._description.reply(operation, 302, None) or b"",
            )
        status, fields = self._perform(operation["operationId"], values, query, body, who)
        headers = {}
        if isinstance(fields, list):
            page = int(query.get("page", 1))
            if page < len(fields):
                headers["link"] = f'<{self._site}{address.path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
            fields = fields[page - 1 : page]
        return status, headers, self._description.reply(operation, status, fields)

    def _perform(self, operation, values, query, body, who):
        number = int(values[0]) if values and len(values[0]) < 10 and values[0].isdigit() else 0
        comments = [each for on, each in self._comments if on == number]
        match operation:
            case "repos/get":
                return 200, {"default_branch": "main"}
            case "repos/get-collaborator-permission-level":
                return 200, {"permission": PERMISSIONS[values[0]]}
            case "issues/get":
                return 200, self.issues[number]
            case "issues/list-comments" if number not in self.issues | self._pulls:
                return 404, {"message": "Not Found"}
            case "issues/list-comments":
                return 200, [each for each in comments if "path" not in each]
            case "issues/create-comment":
                return 201, self.comment(number, who, body["body"])
            case "pulls/list-review-comments":
                return 200, [each for each in comments if "path" in each]
            case "pulls/list-reviews":
                review = {"id": 1, "state": "COMMENTED", "body": "", "submitted_at": "2026-01-01T00:00:00Z"}
                return 200, [review] if any("path" in each for each in comments) else []
            case "pulls/create-reply-for-review-comment":
                (first,) = (each for each in comments if each["id"] == int(values[1]) and "in_reply_to_id" not in each)
                place = first["path"], first["line"]
                return 201, self.comment_on_line(number, who, *place, body["body"], in_reply_to_id=first["id"])
            case "pulls/list":
                wanted = query["state"], query["head"].removeprefix("owner:")
                return 200, [each for each in self._pulls.values() if (each["state"], each["head"]["ref"]) == wanted]
            case "pulls/get":
                return 200, self._look_at_pull(number)
            case "pulls/create":
                return self._create_pull(body)
            case "pulls/update":
                self._pulls[number].update(body)
                return 200, self._pulls[number]
            case "checks/list-for-ref":
                return 200, {"check_runs": [each for each in self._checks if each["head_sha"] == values[0]]}
            case "repos/get-combined-status-for-ref":
                return 200, {"statuses": [{"state": "success", "context": "other"}]}
        raise AssertionError(f"The stand-in lacks {operation}")

    def _look_at_pull(self, number):
        seen = dict(self._pulls[number])
        self._looks_until_merge -= 1
        if self._looks_until_merge == 0:
            self.merge(number)
        return seen

    def _create_pull(self, body):
        if not self._bare.git("rev-list", f"{body['base']}..{body['head']}"):
            return 422, {"message": "Validation Failed", "errors": [{"message": "No commits between the branches"}]}
        number = len(self.issues) + len(self._pulls) + 1
        own = {"number": number, "node_id": str(number), "html_url": f"{self.url}/pull/{number}", "state": "open"}
        branches = {side: {"ref": body[side]} for side in ("head", "base")}
        self._pulls[number] = body | own | branches
        return 201, self._pulls[number]

    def _git(self, method, address, headers, content, who):
        if "receive-pack" in address.geturl() and PERMISSIONS[who] == "read":
            return 403, {}, b"Permission denied"
        request = {
            "GIT_PROJECT_ROOT": str(self._folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": address.path,
            "QUERY_STRING": address.query,
            "REQUEST_METHOD": method,
            "REMOTE_USER": who,
            "CONTENT_TYPE": headers.get("content-type", ""),
            "HTTP_CONTENT_ENCODING": headers.get("content-encoding", ""),
        }
        env = os.environ | ISOLATED | request
        said = subprocess.run(["git", "http-backend"], input=content, env=env, capture_output=True).stdout
        head, _, body = said.partition(b"\r\n\r\n")
        return 200, dict(line.split(": ", 1) for line in head.decode().splitlines()), body
