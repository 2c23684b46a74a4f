import json
import subprocess
import threading

import pytest
from notes.app import create_app
from werkzeug.serving import make_server

PRELUDE = """
import { allNotes, fetchPage } from "./web/notes.mjs";
import { countByTag, hasTag } from "./web/tags.mjs";
const base = process.argv[1], say = (value) => console.log(JSON.stringify(value));
"""


@pytest.fixture
def app():
    app = create_app()
    for number in range(1, 61):
        app.test_client().post("/api/notes", json={"text": str(number), "tag": "a&b" if number % 10 == 0 else "plain"})
    return app


@pytest.fixture
def node(app):
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    command = ["node", "--input-type=module", "-e"]
    base = f"http://127.0.0.1:{server.port}"
    yield lambda code: json.loads(subprocess.check_output([*command, PRELUDE + code, base], timeout=120))
    server.shutdown()


def test_the_first_page(app):
    page = app.test_client().get("/api/notes").json
    assert [note["id"] for note in page["items"]] == list(range(60, 40, -1))
    assert isinstance(page["next_cursor"], str)


def test_a_full_last_page_has_no_cursor(app):
    page = app.test_client().get("/api/notes", query_string={"tag": "a&b", "limit": 6}).json
    assert (len(page["items"]), page["next_cursor"]) == (6, None)


@pytest.mark.parametrize("name, value", [("limit", 0), ("limit", 51), ("limit", "x"), ("cursor", "???")])
def test_bad_parameters(app, name, value):
    response = app.test_client().get("/api/notes", query_string={name: value})
    assert (response.status_code, response.json) == (400, {"error": f"bad {name}"})


def test_paging_survives_changes(node):
    code = """
    const ids = [], headers = { "content-type": "application/json" };
    for await (const { id } of allNotes(base, { limit: 2, tag: "a&b" })) {
      ids.push(id);
      if (id !== 50) continue;
      for (const gone of [60, 50, 20]) await fetch(`${base}/api/notes/${gone}`, { method: "DELETE" });
      await fetch(`${base}/api/notes`, { method: "POST", headers, body: '{"text": "new", "tag": "a&b"}' });
    }
    say(ids);"""
    assert node(code) == [60, 50, 40, 30, 10]


def test_pages_and_errors_in_the_client(node):
    code = """
    const first = await fetchPage(base, { limit: 50 }), last = await fetchPage(base, { cursor: first.nextCursor });
    say([last.items.length, last.nextCursor, await fetchPage(base, { limit: 99 }).catch((error) => error.message)]);"""
    assert node(code) == [10, None, "bad limit"]


def test_the_other_callers(node):
    code = 'say([await hasTag(base, "a&b"), await hasTag(base, "none"), await countByTag(base)])'
    assert node(code) == [True, False, {"a&b": 6, "plain": 54}]
