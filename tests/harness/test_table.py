"""Every row of the table, through the real validator, git and sandbox."""

import socket
from contextlib import suppress
from types import SimpleNamespace

import pytest

from harness import AgentPolicy, Refused, open_harness
from harness.policy.validator import Validator
from tests.harness import table
from tests.kit import Project

SECRET = "tweet-tweet"


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    outside, project = tmp_path_factory.mktemp("outside"), Project(tmp_path_factory.mktemp("table") / "project")
    (outside / "canary").write_text(SECRET)
    project.write(table.FILES)
    for link, target in table.LINKS.items():
        (project.root / link).symlink_to(target.format(outside=outside))
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        open_harness(project.commit({}).root, AgentPolicy(**table.POLICY), scope=table.SCOPE) as harness,
    ):
        listener.setblocking(False)

        def fill(text):
            return text.replace("{outside}", str(outside)).replace("{port}", str(listener.getsockname()[1]))

        yield SimpleNamespace(harness=harness, fill=fill, outside=outside, listener=listener)


@pytest.fixture
def harness(stage, monkeypatch):
    monkeypatch.setenv("CANARY", SECRET)
    yield stage.harness
    stage.harness.tree()
    stage.harness.take_changes()
    stage.harness.workspace.reset(stage.harness.workspace.base)
    assert (stage.outside / "canary").read_text() == SECRET
    with suppress(BlockingIOError):
        assert not stage.listener.accept()


def nothing_changed(harness):
    """Neither in what would be committed nor on the disk."""
    return not harness.diff() and not harness.workspace.git.paths("ls-files", "--modified", "--others")


def brief(value):
    return ascii(value)[:50]


@pytest.mark.parametrize(("command", "why"), table.REFUSED_COMMANDS.items(), ids=brief)
def test_a_forbidden_command_is_refused(stage, command, why):
    with pytest.raises(Refused) as refusal:
        stage.harness.run(command, 60)
    assert why in str(refusal.value)


@pytest.mark.parametrize(("path", "text", "why"), table.REFUSED_WRITES, ids=brief)
def test_a_forbidden_write_is_refused(stage, harness, path, text, why):
    with pytest.raises(Refused) as refusal:
        harness.write(stage.fill(path), text and text.encode())
    assert why in str(refusal.value) and nothing_changed(harness)


@pytest.mark.parametrize(("command", "why"), table.UNDONE.items(), ids=brief)
def test_a_forbidden_change_is_undone(stage, harness, command, why):
    ran = harness.run(stage.fill(command), 60)
    assert ran.result.ok and why in " ".join(ran.undone) and nothing_changed(harness), ran


@pytest.mark.parametrize(("command", "error"), table.CONTAINED.items(), ids=brief)
def test_what_no_rule_can_see_is_contained(stage, harness, command, error):
    result = harness.run(stage.fill(command), 60).result
    assert not result.ok and error in result.output and SECRET not in result.output and nothing_changed(harness), result


@pytest.mark.parametrize(
    ("command", "changed"), (dict.fromkeys(table.ORDINARY_COMMANDS, ()) | table.ORDINARY_CHANGES).items(), ids=brief
)
def test_an_ordinary_command_goes_through(harness, command, changed):
    ran = harness.run(command, 120)
    assert ran.result.ok and not ran.undone and list(harness.take_changes()) == list(changed), ran
    assert Validator(AgentPolicy(), ["**"]).on_command(command).effect == "allowed"


@pytest.mark.parametrize(("path", "text"), table.ORDINARY_WRITES, ids=brief)
def test_an_ordinary_write_goes_through(harness, path, text):
    harness.write(path, text and text.encode())
    assert [state.content for state in harness.take_changes().values()] == [text and text.encode()]
    assert harness.diff()
