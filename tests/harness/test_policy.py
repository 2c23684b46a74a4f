"""The policy file, `maestro policy check`, and the examples of docs/policy.md."""

import json
import re
import shlex
from pathlib import Path

import pytest

from controller.cli import main
from harness import Refused

PAGE = (Path(__file__).parents[2] / "docs/policy.md").read_text()
POLICY = re.findall(r"(?s)```yaml\n(.*?)```", PAGE)[0]


@pytest.fixture
def check(project, monkeypatch, capsys):
    monkeypatch.chdir(project.commit({"src/api/long.py": "a\n" * 51}).root)

    def run(words, policy=POLICY, agent="backend_agent"):
        project.write({"policy.yaml": policy} if policy is not None else {})
        with pytest.raises(SystemExit) as exit:
            main(["policy", "check", *["--policy", "policy.yaml"] * (policy is not None), "--agent", agent, *words])
        return exit.value.code, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("words", "code", "rule"),
    [
        ("write src/api/a.py", 0, "filesystem.allow 'src/api/**'"),
        ("write src/api/../ui/a.js", 1, "filesystem.deny 'src/ui/**'"),
        ("write README.md", 1, "no rule matches"),
        ("write .git/config", 1, "built in"),
        ("write migrations/2.sql", 4, "human_gate 'MODIFY migrations/*'"),
        ("write migrations/prod.env", 1, "filesystem.deny '*.env'"),
        ("delete src/api/long.py", 4, "human_gate 'DELETE > 50 lines'"),
        ("run 'pytest -k \"not curl\" | tail'", 0, "commands.allow 'pytest'"),
        ("run 'pytest && rm -fr src'", 1, "commands.deny 'rm -rf'"),
        ("run rm -r -f src", 1, "commands.deny 'rm -rf'"),
        ("run 'python -m alembic upgrade head'", 4, "human_gate 'RUN alembic upgrade'"),
        ("run ''", 2, "Give one command"),
        ("write a b", 2, "Give one path"),
        ("fly a", 2, "write"),
    ],
)
def test_check_names_the_rule_that_decides(check, words, code, rule):
    exit_code, said = check(shlex.split(words))
    assert exit_code == code and rule in said, said


def test_a_file_with_a_bom_and_crlf_gives_the_same_answer(check):
    words = ["--json", "write", "src/api/é.env"]
    assert check(words, "\ufeff" + POLICY.replace("\n", "\r\n")) == check(words)
    assert json.loads(check(words)[1])["effect"] == "denied"


@pytest.mark.parametrize(
    ("action", "code"),
    [
        *((("run", command), 0) for command in ("npm test", "rm -rf build", "make -j$(nproc)", "git stash")),
        *((("run", command), 1) for command in ("sudo true", "rm -fr ~/", "git push", "npx wget")),
        *((("write", path), 0) for path in ("any/thing.py", ".env.example", ".github/workflows/ci.yml")),
        *((("write", path), 1) for path in (".env", "a/.env.production", ".maestro/config.yaml")),
    ],
)
def test_the_default_is_safe_and_lets_ordinary_work_through(check, action, code):
    assert check(action, policy=None)[0] == check(action, agent="unnamed")[0] == code


@pytest.mark.parametrize(
    ("block", "hint"),
    [
        ("filesytem: {}", "Did you mean 'filesystem'?"),
        ("budget: {max_token_per_task: 1}", "Did you mean 'max_tokens_per_task'?"),
        ("budget: {max_wall_time_minutes: 0}", "greater than 0"),
        ("human_gate: [{action_pattern: MODFY a}]", "Did you mean 'MODIFY'?"),
        ("human_gate: [{action_pattern: DELETE > many lines}]", "DELETE > N lines"),
        ("commands: {deny: ['curl | sh']}", "no command rule"),
        ("commands: {deny: curl}", "list"),
    ],
)
def test_a_fault_in_the_policy_is_named_with_its_line(check, block, hint):
    code, said = check(["write", "a"], f"agents:\n  backend_agent:\n    {block}\n")
    assert code == 2 and "policy.yaml:3:" in said and hint in said, said


def test_the_library_example_runs_as_documented(project, monkeypatch, capsys):
    monkeypatch.chdir(project.commit({".maestro/policy.yaml": POLICY}).root)
    [(code, shown)] = re.findall(r"(?s)```python\n(.*?)```\s*```text\n(.*?)```", PAGE)
    exec(code, {})
    assert capsys.readouterr().out == shown and not project.git("status", "--short")


def test_a_gate_shows_each_action_and_obeys_the_answer(project, agent_workspace):
    asked, gates = [], [{"action_pattern": "RUN touch"}, {"action_pattern": "DELETE docs/**"}]
    project.commit({"docs/a": "a\n", "docs/b": "b\n"})

    def approve(question, detail):
        asked.append(detail)
        return "no" not in detail and "docs/b" not in detail

    harness = agent_workspace(approve=approve, human_gate=gates, dangerous_code="ask")
    assert harness.run("touch yes", 60).result.ok
    harness.move("docs/a", "c")
    harness.write("x.py", b"eval(a)\n")
    for action in (lambda: harness.run("touch no", 60), lambda: harness.move("docs", "d")):
        with pytest.raises(Refused, match="rejected"):
            action()
    assert sorted(harness.take_changes()) == ["c", "docs/a", "x.py", "yes"]
    assert [detail.splitlines()[-1] for detail in asked] == ["touch yes", "-a", "+eval(a)", "touch no", "-b"]


def test_a_flood_of_forbidden_files_is_undone_and_told_briefly(project, agent_workspace):
    project.commit({"src/a": "a"})
    harness = agent_workspace(["src/**"])
    undone = harness.run("touch {1..300} src/b", 60).undone
    assert len(undone) == 21 and "280 more" in undone[-1]
    assert sorted(path.name for path in harness.workspace.root.iterdir()) == [".git", "src"]
    assert list(harness.take_changes()) == ["src/b"]
