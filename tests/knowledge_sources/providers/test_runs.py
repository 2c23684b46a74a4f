"""Whole runs through the real command, against a strict mock of each provider."""

import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from blackboard.model.jobs import Job
from tests.kit import CALC, NO_TOOLS, RIGHT, task, wait_until
from tests.knowledge_sources.providers.formats import FORMATS, Anthropic, Chat, Gemini, name_of
from tests.knowledge_sources.providers.server import KEY, Rejected, Say, Stall

pytestmark = pytest.mark.extended

WRITE = Say("write_file", {"path": "calc.py", "content": RIGHT})
FINISH = Say("finish", {"summary": "Done"})
TASKS = [task(run="python -c 'import calc; assert calc.double(4) == 8'")]


def flags(maestro, project, server, tasks=TASKS, **config):
    maestro.env |= server.format.env
    config |= {"model": server.format.model, "api_base": server.url, "options": server.format.options}
    return maestro.flags(project.commit(CALC), tasks, qa_gates=NO_TOOLS, **config)


def crash(maestro):
    """Kill the command and its worker."""
    with maestro.board() as board:
        worker = psutil.Process(int(board.get(Job, "T1-a1").worker.rpartition(":")[2]))
    worker.parent().kill()
    worker.kill()


@pytest.mark.parametrize("format", FORMATS, ids=name_of)
def test_reasoning_lasts_through_a_crash_and_a_compaction(maestro, project, mock, format):
    long = [Say("run", {"command": f"seq {start} {start + 2500}"}) for start in (10_000, 20_000)]
    overflow = Rejected("The input exceeds the context window of this model.")
    answers = [*long, Stall(), Say("list_files"), overflow, WRITE, FINISH]

    def script(seen):
        if len(server.seen) == 3:
            crash(maestro)
        return answers[len(server.seen) - 1]

    server = mock(format, script)
    ran = maestro("run", *flags(maestro, project, server, max_cost=50))
    assert ran.code == -signal.SIGKILL and server.hung_up.wait(60), ran
    ran = maestro("resume", "--json")
    assert (ran.code, ran.attempts, server.violations) == (0, {"T1": 1}, []), ran
    assert project.on(ran.json["branch"], "calc.py") == RIGHT

    before_crash, resumed, whole, compacted, last = server.seen[2:]
    assert resumed.body == before_crash.body and len(str(compacted.body)) < len(str(whole.body)) - 10_000
    if format.returns_reasoning:
        assert whole.thoughts == [1, 2, 4]
        assert last.thoughts == ([None, None, None, 6] if format.binds_reasoning else [1, 2, 4, 6])
    usage = ran.json["usage"]
    assert (usage["calls"], usage["tokens"], usage["cached_tokens"]) == (5, 5250, 3000)
    assert usage["reasoning_tokens"] > 0 and usage["cost_usd"] > 0 == usage["unpriced_calls"]
    assert KEY not in maestro("log", "--json").out


@pytest.mark.parametrize("format", FORMATS, ids=name_of)
def test_doctor_makes_a_two_turn_call_and_prints_its_cost(maestro, project, mock, format):
    server = mock(format, [Say("read_file", {"path": "check.txt"}), FINISH, WRITE, Rejected("No second turn")])
    given = [flag for flag in flags(maestro, project, server, tasks=None) if flag != "--json"]
    ran = maestro("doctor", *given)
    assert ran.code == 0 and "answered its result (2,100 tokens, cost $0.0" in ran.out and not ran.err, ran
    assert server.seen[1].thoughts == [1 if format.returns_reasoning else None]
    if isinstance(format, Gemini):
        ran = maestro("doctor", *given)
        assert ran.code != 0 and "No second turn" in ran.out, ran


def test_a_planner_that_thinks_long_gets_more_room_and_an_outage_is_waited_out(maestro, project, mock):
    plan = {"id": "T1", "description": "Do T1", "assignee": "backend_agent", "scope": ["**"]}
    plan["checks"] = [TASKS[0]["acceptance_criteria"][0]["run"]]
    outage = [Rejected("Overloaded", 529)] * 6
    server = mock(Anthropic(), [Say(ending="length"), *outage, Say("submit_plan", {"tasks": [plan]}), WRITE, FINISH])
    ran = maestro("run", "Implement double", *flags(maestro, project, server, tasks=None))
    assert ran.code == 0 and "waiting out an outage" in ran.err and "raised to 64,000" in ran.err, ran
    assert [seen.max_tokens for seen in server.seen[:2]] == [32_000, 64_000]
    assert server.seen[0].body["messages"] == server.seen[1].body["messages"]


def test_calls_that_time_out_count_against_the_cap(maestro, project, mock):
    server = mock(Chat(), [Stall(drip=b": wait\n\n")])
    prices = {Chat.model: {"input": 0, "output": 50}}
    config = {"prices": prices, "max_cost": 0.11, "max_reply_tokens": 1000, "model_timeout": 3}
    ran = maestro("run", *flags(maestro, project, server, **config))
    assert ran.code == 4 and "$0.1000 is set aside" in ran.json["reason"] and len(server.seen) <= 2, ran


def test_a_dripping_reply_shows_as_work_and_ends_with_the_task_s_time(maestro, project, mock):
    server = mock(Chat(), [Stall(drip=b": wait\n\n")])
    policy = {"backend_agent": {"budget": {"max_wall_time_minutes": 0.25}}}
    with ThreadPoolExecutor() as pool:
        running = pool.submit(maestro, "run", *flags(maestro, project, server, policy=policy, max_retries=0))
        wait_until(lambda: server.seen and maestro.events("MODEL_WAIT"))
        assert f"{Chat.model} is at work" in maestro("status").out
    ran = running.result()
    assert "0.25 minutes is spent" in ran.out and len(server.seen) == 1 and server.hung_up.wait(60), ran


def test_a_refusal_goes_to_the_fallback_and_without_one_is_not_asked_again(maestro, project, mock):
    server = mock(Gemini(), [Say("list_files"), Say(ending="blocked")])
    spare = mock(Chat(), [WRITE, FINISH])
    maestro.env |= Chat.env
    fallback = [{"model": Chat.model, "api_base": spare.url}]
    ran = maestro("run", *flags(maestro, project, server, fallback_models=fallback))
    assert (ran.code, len(server.seen), len(spare.seen), spare.violations) == (0, 2, 2, []), ran
    ran = maestro("run", *flags(maestro, project, server, max_retries=0))
    assert ran.code == 1 and "safety filter" in ran.json["reason"] and len(server.seen) == 3, ran
