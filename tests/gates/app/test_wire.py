"""A contract's examples on the wire, and the gate that starts the app. Neither needs a browser."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from gates.app.runner import AppRunner
from gates.app.stubs import stubs_of
from gates.contracts.schemas.schema import Terms
from gates.core.result import Unfinished
from gates.pipeline import gates_that_are_on, run_gates
from harness.environment.app.session import add_stub_program
from tests.kit import needs
from tests.web_shop import API, BASE, EXAMPLE, SERVER, WRONG_TYPE, contract

pytestmark = needs("node")

GUARDED = API.replace(
    "  if (",
    """  if (request.url === "/api/login")
    return sent.password === "right one" ? [200, { data: { jwt: "t0k3n" } }] : [403, {}];
  if (request.headers.authorization !== "Bearer t0k3n") return [401, {}];
  if (""",
)


def gate(name, ctx):
    [result] = run_gates(ctx, [name])
    return result


def test_a_server_that_cannot_be_read_is_held_to_its_examples(project, with_app):
    project.commit(BASE).write({"api.js": API})
    result = gate("contracts", with_app([contract(EXAMPLE)]))
    assert (result.status, result.unchecked) == ("passed", []) and "examples run: 1" in result.details

    project.write({"api.js": WRONG_TYPE})
    [finding] = gate("contracts", with_app([contract(EXAMPLE)])).findings
    assert finding.agent == "backend_agent"
    assert 'POST /api/orders/1/total with {"quantity": 2} gave 200 {"total_cents":"398"}' in finding.message


def test_a_call_beside_the_contract_is_not_taken_for_unserved_unless_no_program_names_it(project, with_app):
    project.commit(BASE).write({"api.js": GUARDED, "page.js": 'fetch("/api/login");\nfetch("/api/orders/1/totals");\n'})
    [finding] = gate("contracts", with_app([contract()])).findings
    assert "calls GET /api/orders/1/totals, which no route serves" in finding.message


def test_examples_log_in_first_and_find_the_back_end_among_the_processes(project, with_app):
    pages = 'require("node:http").createServer((_, response) => response.writeHead(404).end()).listen(5173);\n'
    project.commit(BASE | {"pages.js": pages}).write({"api.js": GUARDED})
    app = {"start": ["node pages.js", "node server.js"], "url": "http://localhost:5173"}
    anonymous = {"params": {"id": 1}, "login": False, "status": 401}

    def check(password):
        login = {"path": "/api/login", "request": {"password": password}, "token": "data.jwt"}
        return gate("contracts", with_app([contract(EXAMPLE, anonymous, login=login)], **app))

    assert "examples run: 2" in (result := check("right one")).details and result.status == "passed"
    [finding] = check("wrong one").findings
    assert 'login failed: POST /api/login with {"password": "[masked]"} gave 403' in finding.message


def test_an_app_that_no_longer_starts_blocks_with_its_output(project, with_app):
    project.commit(BASE)
    assert gate("app", with_app()).status == "passed"
    project.write({"api.js": "\nthrow new Error('no database');\n"})
    [finding] = gate("app", with_app()).findings
    assert "`node server.js` ended with exit code 1" in finding.message and "no database" in finding.message
    assert finding.path == "api.js"


def test_an_app_that_never_started_blocks_nothing_and_its_ports_are_named(project, with_app):
    project.commit(BASE | {"server.js": SERVER.replace("8123", "8200")})
    ctx = with_app(timeout=4)
    assert gate("app", ctx).status == "skipped"
    assert "Ports that it listens on: 8200" in AppRunner.of(ctx).start(ctx.head).failure


def test_with_no_sandbox_another_program_on_the_port_is_not_taken_for_the_app(project, with_app):
    project.commit(BASE)
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as other:
        ctx = with_app(sandbox="none", url=f"http://127.0.0.1:{other.server_port}")
        with pytest.raises(Unfinished, match="Another program listens"):
            AppRunner.of(ctx).start(ctx.head)


def test_only_a_merged_tree_s_app_is_started(project, with_app):
    project.commit(BASE)
    ctx = with_app()
    assert "app" in gates_that_are_on(ctx)
    ctx.test_everywhere = False
    assert "app" not in gates_that_are_on(ctx)


def test_the_stub_serves_the_example_that_is_most_like_the_request(project, with_app):
    client = """for (const [id, quantity] of [[1, 5], [1, 2], [9, 1], [7, 1]]) {
      const options = { method: "POST", body: JSON.stringify({ quantity }) };
      const answer = await fetch(`http://127.0.0.1:8123/api/orders/${id}/total`, options);
      console.log(JSON.stringify([answer.status, await answer.text()]));
    }"""
    project.commit({"client.mjs": client})
    five = EXAMPLE | {"request": {"quantity": 5}, "response": {"total_cents": 995}}
    terms = Terms.model_validate(contract({"params": {"id": 9}, "status": 404}, EXAMPLE, five))
    shell = with_app().head.shell
    add_stub_program(shell, list(stubs_of([terms])), 8123)
    ran = shell.run("contract-stub >/dev/null 2>&1 && node client.mjs", timeout=120)
    usual = [200, '{"total_cents": 398}']
    assert list(map(json.loads, ran.output.splitlines())) == [[200, '{"total_cents": 995}'], usual, [404, ""], usual]
