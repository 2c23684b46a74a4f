"""`--agent` with the real coding programs, each through the sandbox's proxy to a mock of its provider."""

import json
import os
import re
import shlex
import subprocess

import pytest
from filelock import FileLock

from blackboard.model.jobs import Job
from controller.views.history.transcript import transcript
from tests.kit import CALC, NO_TOOLS, RIGHT, needs, planned
from tests.knowledge_sources.providers.formats import Anthropic, Gemini, Responses
from tests.knowledge_sources.providers.server import KEY, Rejected, Say

pytestmark = needs("npm")

PACKAGES = {
    "claude": "@anthropic-ai/claude-code@2.1.358",
    "codex": "@openai/codex@0.177.3",
    "gemini": "@google/gemini-cli@0.72.0",
}
CHECK = "python -c 'import calc; assert calc.double(4) == 8'"
ANSWERS = {
    "submit_plan": {"tasks": [planned(scope=["calc.py"], extended_scope=["notes/**"], checks=[CHECK])]},
    "submit_ruling": {"reason": "It may keep notes", "approve": True},
    "submit_review": {"criteria": [], "approve": True},
}
ON = {"review_agent": {"enabled": True}, "critic_agent": {"enabled": True}}
POLICY = {"backend_agent": {"filesystem": {"allow": ["calc.py"]}}}


@pytest.fixture
def install(maestro, shared_home):
    def install(program):
        folder = shared_home / "programs" / program
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if not (folder / "node_modules/.bin" / program).exists():
                npm = ["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", PACKAGES[program]]
                subprocess.run(npm, check=True, capture_output=True)
        maestro.env["PATH"] = f"{folder}/node_modules/.bin:{os.environ['PATH']}"

    return install


def lenient(format):
    """The format with no rule but that the key is sent: a program makes requests of many kinds."""

    class Lenient(format):
        def check(self, seen):
            if KEY not in str(seen.headers):
                raise Rejected("No key", 401)

    return Lenient()


def job_in(seen):
    """The file that the request's job must write, and its content."""
    if ending := re.search(r"In place of calling (\w+)", json.dumps(seen.body)):
        return "maestro-answer.json", json.dumps(ANSWERS[ending[1]])
    return "calc.py", RIGHT


def by_shell(tool, argument):
    """A model that does each job with one command of the program's shell tool."""

    def script(seen):
        if "wrote-42" in json.dumps(seen.body):
            return Say(text="The work is done.")
        path, content = job_in(seen)
        return Say(tool, {argument: f"printf %s {shlex.quote(content)} > {path}; echo wrote-$((6 * 7))"})

    return script


def check_all_roles(maestro, project, server, program, *flags):
    given = maestro.flags(project.commit(CALC), agents=ON, policy=POLICY, qa_gates=NO_TOOLS)
    ran = maestro("run", "Implement double", "--agent", program, *flags, *given)
    with maestro.board() as board:
        told = {job.source: str(transcript(board, job.id)) for job in board.all(Job)}
    assert (ran.code, ran.attempts) == (0, {"T1": 1}), (ran, told)
    assert project.git("diff", "--name-only", "main", ran.json["branch"]) == "calc.py\n"
    assert project.on(ran.json["branch"], "calc.py") == RIGHT
    roles = {event.agent_id for event in maestro.events("COMMAND_RUN") if event.target == program}
    assert roles == {"planning_agent", "critic_agent", "backend_agent", "review_agent"}
    assert ran.json["usage"]["tokens"] == pytest.approx(1050 * len(server.seen), rel=0.02), told
    assert all("Transcript" in told[role] and KEY not in told[role] for role in roles)
    return ran


def test_claude_code_takes_every_role_on_a_subscription_s_token(maestro, project, mock, install):
    install("claude")
    server = mock(lenient(Anthropic), by_shell("Bash", "command"))
    maestro.env |= {"CLAUDE_CODE_OAUTH_TOKEN": KEY, "ANTHROPIC_BASE_URL": server.url}
    ran = check_all_roles(maestro, project, server, "claude")
    assert all(seen.headers["authorization"] == f"Bearer {KEY}" for seen in server.seen)
    assert ran.json["usage"]["cost_usd"] > 0 and ran.json["usage"]["cached_tokens"] == 600 * len(server.seen)


def test_codex_takes_every_role(maestro, project, mock, install):
    install("codex")
    server = mock(lenient(Responses), by_shell("exec_command", "cmd"))
    check_all_roles(maestro, project, server, "codex", "--api-base", server.url, "--model", "openai/gpt-5.5")
    assert {seen.body["model"] for seen in server.seen} == {"gpt-5.5"}


def test_gemini_cli_takes_every_role(maestro, project, mock, install):
    install("gemini")
    server = mock(lenient(Gemini), by_shell("run_shell_command", "command"))
    check_all_roles(maestro, project, server, "gemini", "--api-base", server.origin, "--model", "gemini-3.5-flash")
