"""Whole runs on a scripted model that misbehaves, and on a provider that does."""

import json
import time

import pytest

from controller.demo.scripted_model import HttpError, Verbatim, call
from tests.kit import CALC, FINISH, RIGHT, task

pytestmark = pytest.mark.extended

WRITE = call("write_file", path="calc.py", content=RIGHT)


def raw(name, arguments):
    return {"content": None, "tool_calls": [{"type": "function", "function": {"name": name, "arguments": arguments}}]}


def bare(message, finish_reason="tool_calls"):
    """With no usage figures and no ids."""
    return Verbatim({"choices": [{"finish_reason": finish_reason, "message": {"role": "assistant", **message}}]})


def test_each_malformed_reply_is_explained_and_the_agent_goes_on(maestro, project, scripted):
    faults = [
        (raw("write_file", '{"path": "calc.py", "content": "def'), "not a valid JSON object"),
        (bare(call("write_file", path="half.py", content="def"), "length"), "cut off at the length limit"),
        (raw("read_file", "path=calc.py"), "not a valid JSON object"),
        (raw("read_file", '["calc.py"]'), "they are a list"),
        (call("write_file", path=3, content=["x"]), "path: Input should be a valid string"),
        (call("read_file", file="calc.py"), "read_file takes: path, start, end"),
        (call("read file!", path="calc.py"), "Did you mean 'read_file'?"),
        ({"content": ""}, "called no tool"),
        ({"content": "x" * 1_000_001}, "cut off at the length limit"),
        (call("read_file", path="n" * 5000), ""),
        (call("write_note", topic="half", note="\ud83d"), "Noted"),
        (call("read_file", path="calc.py", end=None), "def add"),
    ]
    model = scripted({"": [*(reply for reply, _ in faults), WRITE, FINISH]})
    ran = maestro.run(project.commit(CALC), [task()])
    assert (ran.code, ran.attempts) == (0, {"T1": 1}), ran
    for (_, told), request in zip(faults, model.requests[1:], strict=False):
        assert told in request["messages"][-1]["content"]
    assert project.git("diff", "--name-only", "main", ran.json["branch"]) == "calc.py\n"
    sent = [each["function"] for message in model.requests[-1]["messages"] for each in message.get("tool_calls", [])]
    assert all(isinstance(json.loads(each["arguments"]), dict) and each["name"].isidentifier() for each in sent)
    for before, after in zip(model.requests, model.requests[1:], strict=False):  # so a provider's cache holds
        assert after["messages"][: len(before["messages"])] == before["messages"] and after["tools"] == before["tools"]


def test_circling_is_nudged_and_then_stopped_within_ten_steps(maestro, project, scripted):
    there, back = (call("write_file", path="c.py", content=text) for text in ("A = 1\n", "A = 2\n"))
    habits = {
        "T1": [call("run", command="date +%N")],
        "T2": [call("read_file", path="calc.py"), call("run", command="ls")],
        "T3": [there, back],
        "T4": [raw("nonsense", "{")],
    }
    model = scripted({f"Your task: {id}": replies * 20 for id, replies in habits.items()})
    tasks = [task(id, scope=[f"{name}.py"]) for id, name in zip(habits, "abcd", strict=True)]
    ran = maestro.run(project.commit(CALC), tasks, max_retries=0)
    assert ran.code == 1 and ran.json["reason"].count("kept repeating itself") == 4, ran
    for id in habits:
        own = [each["messages"] for each in model.requests if f"Your task: {id}" in each["messages"][1]["content"]]
        assert len(own) <= 10 and "You did this before" in own[3][-1]["content"]


def test_a_run_outlasts_its_provider_s_faults_and_still_counts_what_it_spends(maestro, project, scripted):
    overflow = HttpError(400, "This model's maximum context length is 4096 tokens.")
    answers = [
        HttpError(429, "Slow down", {"Retry-After": "2"}),
        HttpError(500, "Oops"),
        Verbatim(None),
        bare(call("run", command="seq 3000")),
        overflow,
        Verbatim({"choices": []}),
        bare(WRITE),
        bare(FINISH),
    ]
    times = []

    def provider(request):
        times.append(time.monotonic())
        return answers[len(times) - 1]

    model = scripted(provider)
    prices = {"openai/scripted": {"input": 1, "output": 1}}
    ran = maestro.run(project.commit(CALC), [task()], prices=prices, max_cost=5)
    assert (ran.code, ran.attempts) == (0, {"T1": 1}), ran
    assert times[1] - times[0] >= 2
    refused, compacted = (json.dumps(request["messages"]) for request in model.requests[4:6])
    assert len(compacted) < len(refused) - 5000 and "Your task: T1" in compacted
    usage = ran.json["usage"]
    assert usage["calls"] == 3 and usage["tokens"] > 3000
    assert usage["cost_usd"] == pytest.approx(usage["tokens"] / 1e6)
    assert len(maestro.events("MODEL_ERROR")) == 4


def test_a_fallback_model_takes_over_at_its_own_price_and_a_refused_key_is_not_tried_again(maestro, project, scripted):
    spare = scripted({"": [WRITE, FINISH]})
    down = scripted(lambda request: HttpError(503, "Down"))
    fallback = [{"model": "openai/spare", "api_base": spare.url}]
    prices = {"openai/spare": {"input": 2, "output": 2}}
    ran = maestro.run(project.commit(CALC), [task()], fallback_models=fallback, prices=prices)
    assert (ran.code, len(down.requests), len(spare.requests)) == (0, 3, 2), ran
    assert ran.json["usage"]["cost_usd"] == pytest.approx(ran.json["usage"]["tokens"] * 2 / 1e6)

    locked = scripted(lambda request: HttpError(401, "Incorrect API key provided: scripted"))
    ran = maestro.run(project, [task()], fallback_models=fallback)
    assert (ran.code, len(locked.requests), len(spare.requests)) == (2, 1, 2) and "refused the key" in ran.out, ran
