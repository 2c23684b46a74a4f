"""The commands that show a run, on real runs."""

import re
import select
import subprocess
import sys
import threading
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

from bench.screens import left_on_screen, on_terminal
from blackboard.model.contracts import Contract
from blackboard.model.run import Attempt, Epoch
from controller.cli import build_app
from controller.demo.scripted_model import call
from controller.views.report import as_html, as_markdown, report
from tests.kit import CALC, MAESTRO, RIGHT, WRONG, task, wait_until

HOSTILE = "Double <script>x</script> [bold]it[/] \x1b]0;owned\x07 | ![a](http://x.test/a.png) @all"


def test_a_run_on_a_terminal_and_every_command_that_shows_it(
    maestro, project, scripted, cli, redis, redis_url, tmp_path
):
    watched = threading.Event()
    finish = call("finish", summary=HOSTILE)
    scripted(
        {
            "sent back": [call("write_file", path="calc.py", content=RIGHT), finish],
            "": [
                lambda _: watched.wait(300) and call("write_file", path="secret.env", content="x"),
                call("write_note", topic="idea", note=HOSTILE),
                call("write_file", path="calc.py", content=WRONG),
                finish,
            ],
        }
    )
    maestro.env["MAESTRO_REDIS_URL"] = redis_url
    criteria = [{"run": "python -m pytest -q tests/test_double.py"}, "It reads well"]
    flags = maestro.flags(project.commit(CALC), [task("task-one", description=HOSTILE, acceptance_criteria=criteria)])
    followers = []

    def follow():
        try:
            wait_until(lambda: redis.zcard("maestro:runs"))
            followers.append(maestro.start("log", "--follow", "--type", "phase,gate", "--json"))
            followers.append(maestro.start("status", "--watch"))
            select.select([followers[0].stdout], [], [], 300)
        finally:
            watched.set()

    threading.Thread(target=follow).start()
    code, written = on_terminal([MAESTRO, "run", *(str(flag) for flag in flags if flag != "--json")], maestro.env)
    screen = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(left_on_screen(written)))
    assert code == 0 and "\x1b" not in screen and "\x1b]" not in written and "[bold]it[/]" in screen, screen
    assert "IN_PROGRESS" in written and "IN_PROGRESS" not in screen  # the panel was live, and is gone
    assert screen.count("rolled back epoch 1, sent back: task-one") == 1, screen

    logged, status = map(maestro.finish, followers)
    assert {event["action_type"] for event in logged.json["events"]} == {"PHASE", "GATE_RESULT"}
    assert logged.json["events"][-1]["target"] == "DONE"
    assert status.code == 0 and "Merge it" in status.out and "\x1b" not in status.out and " : " not in status.out
    assert "\x1b[32m" in on_terminal([MAESTRO, "status"], maestro.env)[1]
    assert "\x1b" not in on_terminal([MAESTRO, "status"], maestro.env | {"NO_COLOR": "1"})[1]

    [run] = cli("runs", "--json")["runs"]
    short = run["run_id"][:3]
    assert re.search(rf"{run['run_id']} +DONE +1/1", cli("runs"))
    assert [each["status"] for each in cli("show", "task:TASK", "--run", short, "--json")["history"]] == [
        "BLAMED",
        "COMMITTED",
    ]
    assert "test_double" in cli("show", "task-one-a1") and "idea: Double <script>" in cli("show", "back")
    assert "return n + 2" in cli("show", "task-one", "--transcript")
    assert "task:task-one, attempt:task-one-a1" in cli("show", "task-", code=2)
    assert "Did you mean 'task-one'" in cli("show", "tusk-one", code=2)
    assert "+    return n + 2" in cli("diff", "--task", "task-one-a1")
    assert cli("diff", short) == cli("diff", "--task", "task") == cli("diff", "--epoch", 2)
    subprocess.run(["git", "apply", "--check"], input=cli("diff").encode(), cwd=project.root, check=True)
    assert [(each["path"], each["added"]) for each in cli("diff", "--json")["files"]] == [("calc.py", 1)]
    problems = cli("log", "--problems", "--json")["events"]
    assert [each["action_type"] for each in problems] == ["ACTION_REFUSED", "VALIDATION", "ROLLBACK"]
    assert cli("log", "--problems", "-n", 1, "--json")["events"] == problems[2:]
    assert (
        cli("log", "--agent", "backend", "--task", "task-one", "--grep", "SECRET.env", "--json")["events"]
        == problems[:1]
    )

    markdown = cli("report")
    sections = {part.partition("\n")[0]: part for part in markdown.split("\n## ")}
    assert list(sections)[1] == "Not checked" and "It reads well" in sections["Not checked"]
    assert "| **unchecked** | task-one | It reads well |" in sections["Criteria"]
    assert "tests/test_double.py` | Run on the final commit" in sections["Criteria"]
    assert "secret.env" in sections["Refused by the harness"] and "price unknown" in sections["Cost"]
    cli("report", "-o", tmp_path / "report.html")
    assert "return n * 2" in (tmp_path / "report.html").read_text()
    assert "Cannot write" in cli("report", "-o", tmp_path / "no" / "report.md", code=2)


def test_a_contract_shows_each_version_with_its_diff(board, cli, redis_url):
    first = Contract(id="C1", name="Pricing", owner="back", consumers={"front": 1}, schema={"returns": "cents"})
    undone, landed = first.model_copy(deep=True), first.model_copy(deep=True)
    undone.revise({"returns": "pounds"}, "Rolled back", breaking=True)
    landed.revise({"returns": "dollars"}, "Whole dollars", breaking=True)
    attempt = Attempt(id="T1-a1", task="T1", number=1, agent="back", epoch=1, base="b", published=[undone])
    epoch = Epoch(id="1", base="b", contracts_before=[first])
    board.write(lambda tx: [tx.put(each) for each in (landed, attempt, epoch)])

    shown = cli("show", "pric", "--redis-url", redis_url)
    assert "front (uses version 1)" in shown and "Version 2 (breaking, rolled back):\n  Rolled back" in shown
    assert "Version 2 (breaking):\n  Whole dollars\n  @@ -1 +1 @@\n  -returns: cents\n  +returns: dollars" in shown
    assert "; v2 (breaking): Whole dollars" in as_markdown(report(board))


def test_the_report_lists_refused_hosts_and_claims_nothing_before_the_final_check(board):
    board.log("NETWORK_REQUEST", "other.test:443", status="refused", error="not in the policy")
    board.log("NETWORK_REQUEST", "allowed.test:443")
    markdown = as_markdown(report(board))
    assert "`other.test:443` | not in the policy" in markdown and "allowed.test" not in markdown
    assert "passes on the new\n\nThe final check has not run." in markdown


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    "text",
    [
        HOSTILE,
        "# a",
        "- a",
        "1. a",
        "**a** _b_ ~~c~~ `d`",
        "a\\|b &amp;",
        "`` a ` b",
        "<http://x.test> [a]: b",
        "---",
        "{{ 1 }}",
    ],
)
def test_text_stays_text_in_both_reports(board, text):
    def pages(text):
        refusal = {"agent": text, "action": text, "cause": text}
        run = report(board) | {"requirement": f"{text}\n{text}", "assumptions": [text], "refusals": [refusal]}
        return Page(MarkdownIt().enable(["table", "strikethrough"]).render(as_markdown(run))), Page(as_html(run))

    for page, plain in zip(pages(text), pages("plain"), strict=True):
        assert [tag for tag in page.tags if tag != "code"] == [tag for tag in plain.tags if tag != "code"]
        shown = re.sub(r"[\u200b`\s]", "", page.text)  # What stands in backticks is shown as code.
        assert shown.count(re.sub(r"[`\s]", "", text).replace("\x1b", "\\x1b").replace("\x07", "\\x07")) >= 6


def test_a_letter_that_the_terminal_lacks_is_written_out(maestro, board, redis_url):
    board.log("CODE_WRITE", "café.py")
    maestro.env["PYTHONIOENCODING"] = "ascii"
    assert "caf\\xe9.py" in maestro("log", "--redis-url", redis_url).out


def test_help_lists_every_command_and_the_shell_completes_commands_and_runs(maestro, cli):
    listed = re.findall(r"^  ([a-z][a-z-]+)  ", cli("--help"), re.M)
    assert sorted(listed) == sorted(name for name, each in get_command(build_app()).commands.items() if not each.hidden)
    table = (Path(__file__).parents[3] / "docs" / "cli.md").read_text().split("\n\n")[2]
    assert [name for name in listed if not re.search(rf"^\|[^|]*`{name}[ `]", table, re.M)] == []
    (maestro.home / "runs" / "abc123").mkdir(parents=True)
    for words, expected in {"maestro dash": "dashboard", "maestro status ab": "abc123"}.items():
        maestro.env |= {"_MAESTRO_COMPLETE": "complete_bash", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        assert maestro().out.split() == [expected]


@pytest.mark.parametrize(("command", "needless"), [("--help", {"redis", "pydantic"}), ("status", set())])
def test_the_quick_commands_load_nothing_heavy(maestro, board, redis_url, command, needless):
    check = "import atexit, sys\nfrom controller.cli import main\natexit.register(lambda: print(*sys.modules))\nmain()"
    maestro.env["MAESTRO_REDIS_URL"] = redis_url
    ran = maestro.finish(maestro.start(command, program=[sys.executable, "-c", check]))
    heavy = {"rich", "git", "rq", "jinja2", "structlog", "starlette", "litellm", "gates", "knowledge_sources"}
    assert ran.code == 0 and not (heavy | needless) & set(ran.out.splitlines()[-1].split()), ran
