import socket
import venv

import pytest

from harness.environment.default_python import site_packages
from harness.policy.validator import Refused

FILES = {"src/a.py": "A = 1\n", "docs/b.md": "b\n"}


@pytest.mark.parametrize("path", ["docs/b.md", "src/../docs/c", "../out", "src/.git/config", "src/x.env", "src/link/c"])
def test_a_forbidden_write_is_refused(project, agent_workspace, path):
    project.write(FILES)
    (project.root / "src/link").symlink_to("../docs")
    project.commit({})
    harness = agent_workspace(["src/**"])
    with pytest.raises(Refused):
        harness.write(path, b"x")
    assert harness.workspace.touched() == []


def test_what_a_command_may_not_write_is_undone_and_the_rest_can_be_redone_elsewhere(project, agent_workspace):
    project.commit(FILES)
    harness, takeover = agent_workspace(["src/**"]), agent_workspace(["src/**"])
    harness.write("src/direct.py", b"D = 1\r\n")
    command = "rm src/a.py; mkdir src/a.py; echo 1 > src/a.py/run; chmod +x src/a.py/run; ln -s direct.py src/link"
    ran = harness.run(f"{command}; echo 2 > docs/b.md; touch new; git init -q src/inner; touch src/inner/x", 60)
    assert [why.split()[0] for why in ran.undone] == ["docs/b.md", "new", "src/inner/"]
    assert harness.read("docs/b.md") == b"b\n"
    takeover.redo(harness.take_changes())
    assert takeover.tree() == harness.tree()
    assert harness.workspace.files() == ["docs/b.md", "src/a.py/run", "src/direct.py", "src/link"]


def test_a_command_sees_no_outside_file_variable_or_listener(project, agent_workspace, tmp_path, monkeypatch):
    project.commit(FILES).write({"untracked": "canary"})
    (tmp_path / "outside").write_text("canary")
    monkeypatch.setenv("SECRET", "canary")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        dial = f'python -c "import socket; socket.create_connection({listener.getsockname()})"'
        reads = f"env; cat /proc/*/environ {tmp_path}/outside {project.root}/untracked"
        output = agent_workspace().run(f"{reads}; {dial}", 60).result.output
    assert "canary" not in output and "ConnectionRefusedError" in output


def test_git_can_be_read_and_not_written(project, agent_workspace):
    project.commit(FILES)
    harness = agent_workspace()
    harness.write("src/a.py", b"A = 2\n")
    assert "+A = 2" in harness.run("git diff", 60).result.output
    assert not harness.run("git -c user.name=a -c user.email=a@b commit -am x", 60).result.ok


@pytest.mark.parametrize("sandbox", ["bwrap", "none"])
@pytest.mark.parametrize(("command", "seconds", "ending"), [("sleep 600", 0.2, "timed out"), ("yes", 120, "of output")])
def test_a_command_that_hangs_or_floods_is_ended(project, agent_workspace, sandbox, command, seconds, ending):
    project.commit(FILES)
    assert ending in agent_workspace(sandbox=sandbox).run(command, seconds).result.stopped


def test_maestros_own_packages_are_not_on_the_path_of_a_projects_tests(project, agent_workspace):
    project.commit(FILES)
    harness = agent_workspace()
    assert harness.run("pytest --version && ruff --version", 60).result.ok
    assert "No module named 'controller'" in harness.run("python -c 'import controller'", 60).result.output


def test_the_projects_venv_is_lent_read_only_and_its_editable_install_finds_the_workspace(project, agent_workspace):
    project.commit({"lib/mine.py": "N = 1\n", ".gitignore": ".venv\n"})
    venv.create(project.root / ".venv", symlinks=True)
    (site_packages(project.root / ".venv") / "mine.pth").write_text(str(project.root / "lib"))
    harness = agent_workspace()
    harness.write("lib/mine.py", b"N = 2\n")
    assert harness.run("python -c 'import mine, pytest; print(mine.N)'", 60).result.output == "2\n"
    assert not harness.run("touch .venv/x", 60).result.ok
