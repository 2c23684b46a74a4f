"""Walk-throughs in the machine's Chromium, on a real server in the sandbox."""

import base64
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

from gates.app.runner import AppRunner
from gates.app.stubs import stubs_of
from gates.app.walk_through import play
from gates.contracts.schemas.schema import Terms
from harness.environment.app.visit import VisitPlan
from tests.kit import needs
from tests.web_shop import API, BASE, EXAMPLE, PAGE, SERVER, STEPS, WRONG_TYPE, contract

pytestmark = needs("chromium", "node")

TERMS = [Terms.model_validate(contract(EXAMPLE))]
BUILT = BASE | {"api.js": API, "page.html": PAGE}


def walk(ctx, steps=STEPS, **plan):
    return play(AppRunner.of(ctx), ctx.commit, VisitPlan(steps=steps, **plan), TERMS)


def test_each_kind_of_step_finds_what_a_person_would(project, with_app):
    page = """<input aria-label="Name"> <input placeholder="Search" onkeydown="log(event.key)">
        <label>Size <select><option>Small<option value=l>Large</select></label>
        <label><input type=checkbox> Gift</label>
        <h2>Save</h2> <button hidden>Save</button> <button onclick="log('wrong')">Save all</button>
        <button onclick="confirm('Sure?') && log(values())">Save</button>
        <span onclick="log('plain')">More</span> <p>Sum: <b>15.97</b><i hidden>secret</i></p> <p id=log></p>
        <script>
        const values = () => [...document.querySelectorAll("input, select")].map(e => e.checked || e.value).join("/");
        const log = text => document.querySelector("#log").append(` ${text}`);
        </script>"""
    project.commit(BASE | {"page.html": page})
    steps = [
        {"fill": {"Name": "<b>'", "Size": "Large", "Gift": "true", "Search": "ink"}},
        {"press": "Enter"},
        {"click": "Save"},
        {"click": "More"},
        {"see": "Enter <b>'/ink/l/true plain"},
        {"see": "sum:  15.97"},
        *({"not_see": text} for text in ("secret", "wrong", "5.97", "Sum: 15")),
        {"click": "Cancel"},
    ]
    played = walk(with_app(), steps)
    assert played.failure == "Step 11 (click): Nothing to click is named 'Cancel'."
    assert 'button "Save all"' in played.tree and base64.b64decode(played.screenshot).startswith(b"\xff\xd8")


def test_a_page_that_a_script_draws_later_is_not_judged_while_it_is_blank(project, with_app):
    page = "<body><script>setTimeout(() => document.body.append('Admin area'), 1000)</script>"
    project.commit(BASE | {"page.html": page})
    played = walk(with_app(step_timeout=60), [{"goto": "/"}])
    assert not played.failure and "Admin area" in played.tree


@pytest.mark.parametrize(
    ("files", "failure"),
    [
        ({"page.html": PAGE.replace("/ 100}`;", "/ 100}`; order.lines.map(String);")}, "uncaught error: TypeError"),
        ({"api.js": API.replace("[200,", "[500,")}, "The app failed: POST /api/orders/1/total gave 500"),
    ],
)
def test_an_error_fails_it_though_the_page_shows_the_right_text(project, with_app, files, failure):
    project.commit(BUILT | files)
    assert failure in walk(with_app()).failure


@pytest.mark.parametrize(
    ("files", "by_provider", "shown"),
    [
        ({"api.js": WRONG_TYPE}, True, 'with {"quantity":3} gave 200 {"total_cents":"597"}'),
        ({"page.html": PAGE.replace("Number(", "String(")}, False, 'with {"quantity":"3"} gave 200'),
    ],
)
def test_the_side_that_departs_is_named_though_the_steps_work(project, with_app, files, by_provider, shown):
    project.commit(BUILT | files)
    played = walk(with_app())
    [departure] = played.wire.departures
    assert (played.failure, departure.by_provider) == ("", by_provider)
    assert "is not of type 'integer'" in departure.message and shown in departure.message


def test_a_login_s_password_and_token_are_masked_wherever_they_show(project, with_app):
    api = 'exports.answer = (request, sent) => (console.log(sent), [200, { access_token: "issued-1234" }]);\n'
    page = """<input type=password placeholder=Password> <button>Log in</button> <script>
        document.querySelector("button").onclick = async () => {
          const body = JSON.stringify({ pass: document.querySelector("input").value });
          const { access_token } = await (await fetch("/api/login", { method: "POST", body })).json();
          await fetch(`/api/me?t=${access_token}`);
          document.cookie = "visitor=kept-5678";
          console.error(access_token, document.cookie);
          document.body.append(`Welcome ${access_token}`);
        };</script>"""
    project.commit(BASE | {"api.js": api, "page.html": page})
    played = walk(with_app(), [{"fill": {"Password": "open sesame"}}, {"click": "Log in"}, {"see": "Welcome"}])
    assert not played.failure
    assert 'POST /api/login with {"pass":"[masked]"} gave 200 {"access_token":"[masked]"}' in played.traffic
    recorded = played.model_dump_json()
    assert played.console == ["[masked] visitor=[masked]"]
    assert "issued-1234" not in recorded and "sesame" not in recorded and "[masked]" in played.output


def test_two_apps_run_at_once_on_one_port(project, with_app):
    project.commit(BASE)
    contexts = []
    for name in ("First", "Second"):
        project.write({"page.html": f"<h1>{name}</h1>"})
        contexts.append(with_app(start="node server.js & sleep 1; echo up; wait"))
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda ctx: walk(ctx, [{"goto": "/"}]), contexts)
    assert (first.tree, second.tree) == ('- heading "First" [level=1]', '- heading "Second" [level=1]')


def test_a_second_process_is_waited_for_and_may_be_called(project, with_app):
    late = SERVER.replace("8123", "8124").replace('{ "content', '{ "access-control-allow-origin": "*", "content')
    page = PAGE.replace('"/api', '"http://localhost:8124/api')
    project.commit(BUILT | {"late.js": late, "page.html": page})
    played = walk(with_app(start=["node server.js", "sleep 3; node late.js"]))
    assert (played.failure, played.wire.checked) == ("", ["POST /api/orders/{id}/total"])


def test_the_contract_s_examples_stand_in_for_a_missing_server(project, with_app):
    project.commit(BASE | {"page.html": PAGE})
    steps = [*STEPS[:-1], {"see": "Total: $3.98"}]
    assert not walk(with_app(), steps, stubs=list(stubs_of(TERMS))).failure


def test_even_with_no_sandbox_the_browser_reaches_only_the_app_and_nothing_stays(project, with_app):
    asked = []

    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Other) as other, HTTPServer(("127.0.0.1", 0), Other) as free:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        free.server_close()
        address = f"127.0.0.1:{other.server_port}"
        page = f"""<img src="http://{address}/image"> <img src="/moved"> <script>
            new WebSocket("ws://{address}/socket");
            fetch("http://{address}/call").catch(() => document.body.append("No"));
            </script>"""
        moved = (
            f'if (request.url === "/moved") return response.writeHead(302, {{ location: "http://{address}" }}).end();'
        )
        server = SERVER.replace("8123", str(free.server_port)).replace('let body = "";', f'let body = ""; {moved}')
        project.commit(BASE | {"server.js": server, "page.html": page})
        marker = str(project.root)
        start = f"setsid node -e 'setInterval(() => {{}}, 1000)' {marker} & node server.js {marker}"
        played = walk(
            with_app(sandbox="none", start=start, url=f"http://localhost:{free.server_port}"), [{"see": "No"}]
        )
        other.shutdown()
    assert not played.failure and not asked
    assert f"GET http://{address}/call was blocked: it is no address of the app" in played.failed_requests
    assert not [each for each in psutil.process_iter(["cmdline"]) if marker in (each.info["cmdline"] or [])]
