"""A script that plays a task's reference solution to any system. It tests the machinery, and says nothing of models."""

import shlex
from base64 import b64encode
from hashlib import sha256

from bench.contract_bench.task import Files, Task
from controller.demo.scripted_model import Json, Script, by_opening, call


def reference_script(task: Task) -> Script:
    if not task.manifest.origin:
        return script_of(task.reference, sorted(task.files("start")))
    solution = {**task.reference, **task.files("hidden")}  # A real change may need its old tests updated.
    return script_of(solution, list(solution))


def _writing(path: str, data: bytes | None) -> Json:
    if data is None:
        return call("delete_file", path=path)
    try:
        return call("write_file", path=path, content=data.decode())
    except UnicodeDecodeError:
        return call("run", command=f"echo {b64encode(data).decode()} | base64 -d > {shlex.quote(path)}")


def script_of(solution: Files, existing: list[str]) -> Script:
    """The planner gives all the files to one task. In a team, the first engineer to speak writes them."""
    steps = [_writing(path, data) for path, data in solution.items()]
    sums = "".join(f"{sha256(data).hexdigest()}  {path}\n" for path, data in solution.items() if data is not None)
    planned = {
        "id": "T1",
        "description": "Meet the requirement",
        "assignee": "backend_agent",
        "scope": [f"/{path}" for path in solution],
        "checks": [f"printf %s {shlex.quote(sums)} | sha256sum -c"],
        "changes_tests": [path for path in solution if path in existing and "test" in path],
    }

    def speaker(request: Json) -> Json:
        return {"content": "tester" if "backend: It is written." in request["messages"][-1]["content"] else "backend"}

    return by_opening(
        {
            "You plan work": [call("submit_plan", tasks=[planned])],
            "You choose who speaks": [speaker],
            "You are the lead": [call("send", message="Meet the requirement.")],
            "You are the researcher": [call("send", message=f"Change {', '.join(solution)}.")],
            "You are the engineer": [*steps, call("send", message="It is written.")],
            "You are the backend": [*steps, call("send", message="It is written.")],
            "You are the tester": [call("decide", message="It works.", done=True)],
            "You are the reviewer": [call("decide", message="It works.", done=True)],
            "You review": [call("submit_review", criteria=[], approve=True)],
            "You are ": [*steps, call("finish", summary="Meet the requirement.")],
        }
    )
