"""`--agent` through the real command, with a script that stands in for Claude Code. `providers/` runs the real ones."""

import json
import os

import pytest

from blackboard.errors import UsageError
from controller.views.history.transcript import transcript
from knowledge_sources.agent.program_launch import launch_of
from knowledge_sources.agent.program_reports import report_of
from knowledge_sources.settings import PLANNER, Settings
from tests.kit import CALC, NO_TOOLS, RIGHT, planned

TOKEN = "subscription-canary"
STAND_IN = """#!/usr/bin/env python3
import json, os, sys

prompt = sys.stdin.read()
token = os.environ["CLAUDE_CODE_OAUTH_TOKEN"]
result = {"type": "result", "result": "Done.", "usage": {"input_tokens": 90, "output_tokens": 10}}
if token == "expired-token":
    result |= {"is_error": True, "result": "OAuth token has expired", "usage": {}}
elif os.environ["MAESTRO_ROLE"] == "planning_agent":
    assert "tasks" in json.load(open(os.environ["MAESTRO_SCHEMA_FILE"]))["required"]
    was_told = '"tasks": []' in prompt and "at least 1 item" in prompt and "Stay wrong" not in prompt
    json.dump({"tasks": %(tasks)r if was_told else []}, open(os.environ["MAESTRO_ANSWER_FILE"], "w"))
else:
    open("calc.py", "w").write(%(right)r)
    print("a" * 300_000, "the middle", token, os.environ.get("ANTHROPIC_API_KEY"), "z" * 300_000)
print(json.dumps(result))
"""


@pytest.fixture
def run(maestro, project, tmp_path):
    check = "test -z \"$CLAUDE_CODE_OAUTH_TOKEN\" && python -c 'import calc; assert calc.double(4) == 8'"
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/claude").write_text(STAND_IN % {"tasks": [planned(checks=[check])], "right": RIGHT})
    (tmp_path / "bin/claude").chmod(0o755)
    maestro.env |= {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "ANTHROPIC_API_KEY": "unused-canary"}
    given = maestro.flags(project.commit(CALC), qa_gates=NO_TOOLS, max_epochs=1)
    return lambda text, *flags: maestro("run", text, "--agent", "claude", *given, *flags)


def test_a_run_resumes_with_a_new_token_and_a_wrong_file_goes_back_once(maestro, run):
    maestro.env["CLAUDE_CODE_OAUTH_TOKEN"] = "expired-token"
    ran = run("Implement double")
    assert ran.code == 3 and "claude could not use its model: OAuth token has expired" in ran.json["reason"], ran
    assert "cannot be enforced" in maestro("resume", "--max-cost", "5").err
    maestro.env["CLAUDE_CODE_OAUTH_TOKEN"] = TOKEN
    ran = maestro("resume", "--json")
    assert (ran.code, ran.attempts, ran.json["usage"]["tokens"]) == (0, {"T1": 1}, 300), ran
    with maestro.board() as board:
        turns = {turn["title"]: turn["text"] for turn in transcript(board, "T1-a1")}
    assert "the middle [CLAUDE_CODE_OAUTH_TOKEN] None zzz" in turns["Transcript"] and turns["Output"] == "Done."
    assert "canary" not in maestro("log", "--json").out


@pytest.mark.extended
def test_a_second_wrong_file_stops_the_agent_and_a_run_replays_without_its_program(maestro, run, tmp_path):
    maestro.env["CLAUDE_CODE_OAUTH_TOKEN"] = TOKEN
    ran = run("Stay wrong")
    assert ran.code == 1 and "twice handed in no valid file" in ran.json["reason"], ran
    assert len(maestro.events("COMMAND_RUN")) == 2 * len(maestro.events("PLAN_WRITE"))
    assert run("Implement double").code == 0
    (tmp_path / "bin/claude").unlink()
    ran = maestro("replay", "--json")
    assert (ran.code, ran.attempts) == (0, {"T1": 1}), ran


def test_what_cannot_work_is_refused_before_the_program_runs(maestro, project, run):
    for flags, error in [(["--max-cost", "5"], "cannot be enforced"), (["--agent", "claud"], "Did you mean 'claude'")]:
        ran = run("Implement double", *flags)
        assert ran.code == 2 and error in ran.json["error"], ran
    del maestro.env["ANTHROPIC_API_KEY"]
    ran = maestro("doctor", "--agent", "claude", "--repo", project.root)
    assert ran.code == 1 and "`claude setup-token`" in ran.out and "None is set" not in ran.out, ran


@pytest.mark.parametrize(
    ("preset", "model", "lent", "given_model", "host"),
    [
        ("claude", "anthropic/opus", "ANTHROPIC_API_KEY", "opus", "api.anthropic.com"),
        ("codex", "anthropic/opus", "CODEX_API_KEY", "", "api.openai.com"),
        ("aider", "openai/m", "OPENAI_API_KEY", "openai/m", "api.openai.com"),
        ("aider", "", "ANTHROPIC_API_KEY", "anthropic/claude-sonnet-5-5", "api.anthropic.com"),
    ],
)
def test_a_program_gets_one_key_and_only_a_model_that_it_can_use(monkeypatch, preset, model, lent, given_model, host):
    settings = Settings(preset=preset, model=model)
    with pytest.raises(UsageError, match=lent):
        launch_of(settings, PLANNER)
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, f"{name}-canary")
    launch = launch_of(settings, PLANNER)
    values = launch.variables.values
    assert [name for name, value in values.items() if "canary" in value] == [lent]
    assert (values["MAESTRO_AGENT_MODEL"], launch.hosts) == (given_model, [host])


def test_aider_s_error_is_seen_although_it_exits_with_0_and_odd_output_is_no_report():
    error = "litellm.RateLimitError: Slow down\n"
    usage = "Tokens: 2.3k sent, 1.1k cache hit, 120 received. Cost: $0.01 message, $0.01 session.\n"
    recovered = report_of("aider", error + usage)
    assert (str(recovered.tokens), recovered.cost) == ("2300 tokens in (1100 cached), 120 out", 0.01)
    assert not recovered.error and report_of("aider", usage + error).error == error.strip()
    assert not report_of("claude", json.dumps({"type": "result", "usage": {"input_tokens": "many"}})).calls
