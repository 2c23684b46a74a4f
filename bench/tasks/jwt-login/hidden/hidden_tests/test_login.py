import json
import subprocess
import threading
import time

import jwt
import pytest
from api.app import create_app
from werkzeug.security import generate_password_hash
from werkzeug.serving import make_server

SECRET = "k" * 32
USERS = {name: generate_password_hash(f"{name}-pw", "pbkdf2:sha256:1") for name in ("u1", "u2")}
ROUTES = [("GET", "/api/me"), ("GET", "/api/notes"), ("POST", "/api/notes"), ("POST", "/api/logout")]


@pytest.fixture
def api():
    return create_app(SECRET, USERS, lifetime=900).test_client()


@pytest.fixture(scope="module")
def built():
    subprocess.run(["npm", "run", "--silent", "build"], cwd="web", check=True)


@pytest.fixture
def browse(api, built):
    server = make_server("127.0.0.1", 0, api.application, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def play(hash, token, scenario):
        command = ["node", "hidden_tests/browser.mjs", f"http://127.0.0.1:{server.port}", hash, token, scenario]
        return json.loads(subprocess.check_output(command, timeout=180).splitlines()[-1])

    yield play
    server.shutdown()


def log_in(api, name):
    return api.post("/api/login", json={"username": name, "password": f"{name}-pw"}).json["token"]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_the_token(api):
    claims = jwt.decode(log_in(api, "u1"), SECRET, ["HS256"])
    assert claims["sub"] == "u1" and claims["jti"]
    assert 800 < claims["exp"] - time.time() <= 901


@pytest.mark.parametrize("body", [{"username": "u1", "password": "u2-pw"}, {"username": "u3", "password": "x"}, {}])
def test_bad_credentials(api, body):
    response = api.post("/api/login", json=body)
    assert (response.status_code, response.json) == (401, {"error": "bad credentials"})


def test_bad_tokens(api):
    claims = jwt.decode(log_in(api, "u1"), SECRET, ["HS256"])
    tokens = ["junk", jwt.encode(claims, "x" * 32), jwt.encode(claims | {"exp": 1}, SECRET), jwt.encode(claims, None, "none")]
    for headers in [{}, *map(bearer, tokens)]:
        for method, path in ROUTES:
            response = api.open(path, method=method, headers=headers, json={"text": "x"})
            assert (response.status_code, response.json) == (401, {"error": "unauthorized"})


def test_logout_revokes_one_token_and_notes_are_private(api):
    first, second, other = (bearer(log_in(api, name)) for name in ("u1", "u1", "u2"))
    assert api.post("/api/notes", json={"text": "milk"}, headers=first).status_code == 201
    assert api.post("/api/logout", headers=first).status_code == 204
    assert api.get("/api/me", headers=first).status_code == 401
    assert [api.get("/api/notes", headers=each).json["notes"] for each in (second, other)] == [["milk"], []]


def test_a_protected_page_leads_through_the_login(api, browse):
    scenario = """
    await logIn({ username: "u2", password: "wrong" });
    const error = await text("[role=alert]");
    await logIn({ username: "u2", password: "u2-pw" });
    await until(() => find("#username")?.textContent === "u2" && find("#logout"));
    return error;"""
    error, hash, token = browse("#/profile", "", scenario)
    assert ("bad credentials" in error, hash) == (True, "#/profile")
    assert api.get("/api/me", headers=bearer(token)).json == {"username": "u2"}


def test_a_reload_stays_logged_in_until_the_logout(api, browse):
    token = log_in(api, "u1")
    api.post("/api/notes", json={"text": "milk"}, headers=bearer(token))
    scenario = 'const note = await text("li"); find("#logout").click(); await loginPage(); return note;'
    assert browse("#/notes", token, scenario) == ["milk", "#/login", None]
    assert api.get("/api/me", headers=bearer(token)).status_code == 401


def test_a_refused_token_is_forgotten(browse):
    expired = jwt.encode({"sub": "u1", "exp": 1, "jti": "old"}, SECRET)
    assert browse("#/elsewhere", expired, "await loginPage();") == [None, "#/login", None]
