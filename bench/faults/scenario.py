"""The run that is disturbed: a plan, two tasks side by side, a rejection, a review, and a second epoch."""

import json
import subprocess
import sys
from pathlib import Path

from bench.faults.cluster import Cluster
from controller.demo.scripted_model import MODEL, Json, by_opening, call
from harness.git.command import ISOLATED, Git

TASKS = ("T1", "T2", "T3")

# The project's own tools would only make each run longer. The syntax gate, the criteria and the review stay.
_GATES = dict.fromkeys(["lint", "build_check", "test_runner", "hallucination_guard"], False)


def _task(id: str, name: str, agent: str, *dependencies: str) -> Json:
    return {
        "id": id,
        "description": f"Write the {name} module",
        "assignee": agent,
        "scope": [f"{name}/**"],
        "checks": [f"grep -q VALUE {name}/value.py"],
        "dependencies": list(dependencies),
    }


def _work(name: str, content: str) -> list[Json]:
    """The command appends, so running it twice, or not at all, shows in the tree."""
    return [
        call("write_file", path=f"{name}/value.py", content=content),
        call("run", command=f"sleep 0.1; cat {name}/value.py >> {name}/history.txt"),
        call("write_note", topic=name, note="Written."),
        call("finish", summary=f"Add {name}."),
    ]


_PLAN = [_task("T1", "left", "backend_agent"), _task("T2", "right", "frontend_agent")]
_PLAN += [_task("T3", "both", "backend_agent", "T1", "T2")]

SCRIPT = by_opening(
    {
        "You plan": [call("read_file", path="README.md"), call("submit_plan", tasks=_PLAN)],
        "You review": [call("read_file", path="README.md"), call("submit_review", criteria=[], approve=True)],
        "Your task: T3": _work("both", "VALUE = 3\n"),
        "sent back": _work("right", "VALUE = 2\n"),
        "You are backend_agent": _work("left", "VALUE = 1\n"),
        "You are frontend_agent": _work("right", "VALUE = (\n"),
    }
)


def lay_out(folder: Path) -> Git:
    folder.mkdir()
    (folder / "README.md").write_text("Three modules.\n")
    (folder.parent / "config.yaml").write_text(json.dumps({"qa_gates": _GATES}))
    git = Git(folder, ISOLATED)
    git("init", "--quiet")
    git("add", "README.md")
    git("commit", "--quiet", "--message", "Start")
    return git


def submit(cluster: Cluster, repo: Path, model_url: str) -> str:
    """Returns the run's id."""
    flags = {"repo": repo, "config": repo.parent / "config.yaml", "model": MODEL, "api-base": model_url}
    argv = [sys.executable, "-m", "controller", "submit", "Write three modules", "--redis-url", cluster.url]
    argv += [f"--{name}={value}" for name, value in flags.items()]
    ran = subprocess.run(argv, env=cluster.environment("user"), capture_output=True, text=True)
    if ran.returncode:
        raise RuntimeError(ran.stderr)
    return ran.stdout.strip()
