"""Whole runs on files and repositories as people really have them."""

import pytest

from controller.demo.scripted_model import call
from tests.kit import CALC, FINISH, RIGHT, Project, task

pytestmark = pytest.mark.extended

WRITE = call("write_file", path="calc.py", content=RIGHT)


def results(model):
    return [request["messages"][-1]["content"] for request in model.requests[1:]]


def test_awkward_files_in_an_awkward_repository(maestro, project, scripted, tmp_path):
    windows, legacy = b"\xef\xbb\xbfone\r\ntwo\r\nthree\r\nfour", b"caf\xe9 1\nna\xefve 2\n"
    odd = ["my notes/café.txt", "-rf", "a*b.txt"]
    files = {"windows.txt": windows, "legacy.txt": legacy, "go.sh": "echo 1\n", "logo.png": b"\x89PNG\0\0" * 100}
    project.write(CALC | files | dict.fromkeys(odd, "old\n") | {"huge.log": b"a line of a log\n" * (50 * 2**16)})
    (project.root / "go.sh").chmod(0o755)
    library = Project(tmp_path / "library").commit({"lib.py": "X = 1\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "vendor/library")
    project.commit({}).git("checkout", "--quiet", "--detach")
    for hook in ("pre-commit", "commit-msg", "reference-transaction"):
        project.write({f".git/hooks/{hook}": "#!/bin/sh\nexit 1\n"})
        (project.root / ".git/hooks" / hook).chmod(0o755)
    for setting in ("commit.gpgsign true", "gpg.program false", "user.useConfigOnly true", "core.autocrlf true"):
        project.git("config", *setting.split())
    maestro.env |= {"GIT_CONFIG_GLOBAL": "/dev/null"}
    steps = [
        (call("edit_file", path="windows.txt", old="two\nthree", new="two\n3"), "Edited windows.txt at line 2"),
        (call("read_file", path="legacy.txt"), "naïve"),
        (call("edit_file", path="legacy.txt", old="café 1", new="café 3"), "Edited"),
        (call("edit_file", path="go.sh", old="1", new="2"), "Edited"),
        (call("read_file", path="huge.log"), "52,428,800 bytes"),
        (call("read_file", path="logo.png"), "binary (600 bytes)"),
        (call("run", command="python -c 'input()'"), "EOFError"),
        (call("read_file", path="vendor/library/lib.py"), "X = 1"),
        (call("write_file", path="vendor/library/lib.py", content="X = 2\n"), "submodule"),
        *((call("edit_file", path=path, old="old", new="new"), "Edited") for path in odd),
        (call("search", pattern="new", folder="-rf"), "-rf\n1: new"),
        (call("move_file", path="-rf", to="my notes/--help"), "Moved"),
    ]
    model = scripted({"": [*(reply for reply, _ in steps), WRITE, FINISH]})
    ran = maestro.run(project, [task()])
    assert (ran.code, ran.attempts) == (0, {"T1": 1}), ran
    for (_, expected), result in zip(steps, results(model), strict=False):
        assert expected in result and len(result) < 500
    branch = ran.json["branch"]

    def holds(path, content):
        project.write({"expected": content})
        return project.git("hash-object", "--no-filters", "expected") == project.git("rev-parse", f"{branch}:{path}")

    assert holds("windows.txt", windows.replace(b"three", b"3")) and holds("legacy.txt", legacy.replace(b"1", b"3"))
    assert all(holds(path, "new\n") for path in ("my notes/café.txt", "my notes/--help", "a*b.txt"))
    assert project.git("ls-tree", branch, "go.sh").startswith("100755")
    assert project.git("diff", "main", branch, "--", "vendor", ".gitmodules") == ""


def test_a_repository_with_no_commits_is_refused_with_the_reason(maestro, project, scripted):
    model = scripted({"": [FINISH]})
    ran = maestro.run(project.write(CALC), [task()])
    assert ran.code == 2 and "has no commits yet" in ran.err and not model.requests, ran
