import json
import subprocess
import threading

import pytest
from sync.app import create_app
from werkzeug.serving import make_server

PRELUDE = """
import { Replica } from "./web/replica.mjs";
const base = process.argv[1], say = (value) => console.log(JSON.stringify(value));
let meddle = (send) => send();
const options = { fetch: (url, init) => meddle(() => fetch(url, init), String(url)) };
const a = new Replica(base, options), b = new Replica(base);
const fails = (promise) => promise.then(() => false, () => true);
"""


@pytest.fixture
def api():
    return create_app().test_client()


@pytest.fixture
def node(api):
    server = make_server("127.0.0.1", 0, api.application, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    command, base = ["node", "--input-type=module", "-e"], f"http://127.0.0.1:{server.port}"
    yield lambda code: json.loads(subprocess.check_output([*command, PRELUDE + code, base], timeout=120))
    server.shutdown()


def test_operations(api):
    ops = [
        {"op_id": "1", "id": "x", "set": {"title": "a", "due": 1}},
        {"op_id": "2", "id": "y", "delete": True},
        {"op_id": "3", "id": "y", "set": {"title": "back"}},
        {"op_id": "4", "id": "x", "set": {"due": None, "done": False}},
        {"op_id": "5", "id": "x", "set": {"title": "a"}},
        {"op_id": "1", "id": "x", "set": {"title": "again"}},
    ]
    assert api.post("/api/push", json={"ops": ops}).json == {"rev": 3}
    tombstone = {"id": "y", "fields": {}, "deleted": True, "rev": 2}
    item = {"id": "x", "fields": {"title": "a", "done": False}, "deleted": False, "rev": 3}
    assert api.get("/api/pull?limit=1").json == {"items": [tombstone], "more": True}
    assert api.get("/api/pull?since=2&limit=1").json == {"items": [item], "more": False}


@pytest.mark.parametrize("bad", [{"id": "x", "delete": True}, {"op_id": "2", "id": "x"}, {"op_id": "2", "id": 1, "set": {}}, 7])
def test_a_bad_push_applies_nothing(api, bad):
    response = api.post("/api/push", json={"ops": [{"op_id": "1", "id": "x", "set": {"a": 1}}, bad]})
    assert (response.status_code, response.json) == (400, {"error": "bad ops"})
    assert api.get("/api/pull").json["items"] == []


def test_replicas_converge(node):
    code = """
    a.set("x", { title: "a", due: 1 }); a.set("y", { title: "y" });
    await a.sync(); await b.sync();
    a.set("x", { title: "new" }); a.remove("y");
    b.set("x", { due: null, done: true }); b.set("y", { title: "edited" });
    await a.sync(); await b.sync(); await a.sync();
    say([a.list(), b.list()]);"""
    assert node(code) == [{"x": {"title": "new", "done": True}}] * 2


def test_a_lost_answer_is_not_applied_twice(node):
    code = """
    a.set("x", { title: "old" });
    meddle = async (send) => { await send(); throw new Error("lost"); };
    const lost = await fails(a.sync());
    b.set("x", { title: "newer" }); await b.sync();
    a.set("z", { title: "kept" });
    meddle = async () => new Response("{}", { status: 503 });
    const refused = await fails(a.sync());
    const revived = new Replica(base, { saved: a.save() });
    await revived.sync(); await b.sync();
    say([lost, refused, revived.list(), b.list()]);"""
    assert node(code) == [True, True, *[{"x": {"title": "newer"}, "z": {"title": "kept"}}] * 2]


def test_edits_during_a_sync(node):
    code = """
    a.set("x", { title: "first" });
    const late = { push: { title: "second" }, pull: { due: 2 } };
    meddle = async (send, url) => {
      const response = await send(), step = url.includes("/push") ? "push" : "pull";
      if (late[step]) a.set("x", late[step]);
      delete late[step];
      return response;
    };
    await a.sync();
    const seen = a.list();
    await a.sync(); await b.sync();
    say([seen, b.list()]);"""
    assert node(code) == [{"x": {"title": "second", "due": 2}}] * 2


def test_only_changes_are_pulled(node, api):
    code = """
    for (let n = 0; n < 60; n++) b.set(`i${n}`, { n });
    await b.sync(); await a.sync();
    b.remove("i7"); await b.sync();
    let pulled = 0;
    meddle = async (send) => { const response = await send(); pulled += (await response.clone().json()).items?.length ?? 0; return response; };
    const revived = new Replica(base, { ...options, saved: a.save() });
    await revived.sync();
    say([Object.keys(revived.list()).length, pulled]);"""
    assert node(code) == [59, 1]
    assert len(api.get("/api/pull?limit=99").json["items"]) == 25
