"""`maestro mcp`, through the official client over stdio."""

import asyncio
import json
import os
import signal
import subprocess

import pytest
import yaml
from mcp import Client, StdioServerParameters

from tests.kit import CALC, MAESTRO, RIGHT, task, wait_until, writes

pytestmark = pytest.mark.extended


def test_a_client_submits_a_run_that_outlives_it_then_reads_the_blackboard_and_runs_the_gates(maestro, project):
    project.commit(CALC | {"controller/__init__.py": "raise SystemExit('the project is on the path')\n"})
    flags = maestro.flags(project, agents={"backend_agent": writes({"calc.py": RIGHT})})
    arguments = ["mcp", *(str(flag) for flag in flags if flag != "--json")]
    server = StdioServerParameters(command=MAESTRO, args=arguments, env=os.environ | maestro.env, cwd=project.root)
    contract = {"id": "C1", "owner": "backend_agent"}
    plan = yaml.safe_dump({"requirements": [task(scope=["calc.py"])], "contracts": [contract]})

    async def use(client, tool, **arguments):
        result = await client.call_tool(tool, arguments)
        return result.content[0].text if result.is_error else json.loads(result.content[0].text)

    async def submit():
        async with Client(server) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert tools["read_tree"].annotations.read_only_hint and not tools["submit_run"].annotations.read_only_hint
            assert "open_pull_request" not in tools
            assert "no runs yet" in await use(client, "read_tree")
            assert "unknown key 'requirement'" in await use(client, "submit_run", plan="requirement: []")
            return await use(client, "submit_run", requirement="--help $(double) é\r\n", plan=plan)

    async def follow(run):
        async with Client(server.model_copy(update={"args": [*arguments, "--allow-push"]})) as client:
            watched = await use(client, "watch_run", run=run, wait_seconds=400)
            assert (watched["state"], watched["requirement"]) == ("DONE", "--help $(double) é"), watched
            assert watched["latest_events"]
            assert (await use(client, "list_runs"))["runs"][0]["run_id"] == run
            assert (await use(client, "read_tree"))["requirements"][0]["status"] == "DONE"
            assert (await use(client, "read_contracts"))["contracts"][0]["owner"] == "backend_agent"
            assert "T1" in (await use(client, "read_notes"))["notes"]["backend_agent"]
            assert "+    return n * 2" in (await use(client, "read_diff"))["diff"]
            assert (await use(client, "resume_run"))["state"] == "DONE"
            assert "no run 'nope'" in await use(client, "cancel_run", run="nope")
            assert "has ended" in await use(client, "tell_run", text="More")
            assert "no remote" in await use(client, "open_pull_request")
            assert "no remote" in await use(client, "submit_run", issue="1")
            assert "Say what more" in await use(client, "continue_run", text=" ")
            project.commit({"moved.md": "Moved\n"})
            assert (await use(client, "update_run"))["tasks"][-1]["id"] == "U1"
            assert (await use(client, "watch_run", wait_seconds=400))["state"] == "DONE"
            project.write({"broken.py": "def f(:\n"})
            gates = await use(client, "run_gates", base="HEAD", only=["syntax_check"])
            assert not gates["passed"] and gates["gates"][0]["findings"][0]["path"] == "broken.py"

    started = asyncio.run(submit())
    assert started["state"] != "DONE", started
    asyncio.run(follow(started["run_id"]))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.private_redis
def test_a_signal_ends_it_and_the_private_server_while_its_input_is_open(maestro, number):
    server, pid_file = maestro.start("mcp", stdin=subprocess.PIPE), maestro.home / "redis" / "redis.pid"
    print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=server.stdin, flush=True)
    assert json.loads(server.stdout.readline())["id"] == 1 and pid_file.exists()
    server.send_signal(number)
    assert server.wait(120) == 130
    wait_until(lambda: not pid_file.exists())
