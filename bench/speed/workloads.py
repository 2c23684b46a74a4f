"""The projects, plans and scripts that are timed."""

from controller.demo.scripted_model import Json, Script, by_opening, call

STEPS = 15
COMMANDS = 40
SUITE_SECONDS = 30


def project(files: int, parts: int = 8) -> dict[str, str]:
    """Modules to implement, each with a failing test, among other modules of 40 lines."""
    content = {
        "pyproject.toml": '[project]\nname = "parts"\nversion = "1"\n\n'
        '[tool.pytest.ini_options]\ntestpaths = ["tests"]\npythonpath = ["."]\n'
    }
    for n in range(parts):
        content[f"part{n}.py"] = "def scale(value):\n    raise NotImplementedError\n"
        content[f"tests/test_part{n}.py"] = (
            f"from part{n} import scale\n\n\ndef test_scale():\n    assert scale(2) == {2 * n}\n"
        )
    for n in range(files - len(content)):
        functions = (f"def step_{n}_{k}(value):\n    return value * {n} + {k}\n" for k in range(10))
        content[f"library/group{n // 100}/module{n}.py"] = "\n\n".join(functions)
    return content


def with_slow_suite(parts: int) -> dict[str, str]:
    slow = f"import time\n\n\ndef test_slow():\n    time.sleep({SUITE_SECONDS / 10})\n"
    return project(200, parts) | {f"tests/test_other{n}.py": slow for n in range(10)}


def tasks(count: int) -> list[Json]:
    return [_task(n) | {"acceptance_criteria": [{"run": _check(n)}]} for n in range(count)]


def _task(n: int) -> Json:
    path = f"part{n}.py"
    return {"id": f"T{n}", "description": f"Implement scale in {path}", "assignee": "backend_agent", "scope": [path]}


def _check(n: int) -> str:
    return f"python -m pytest -q tests/test_part{n}.py"


def working() -> Script:
    return by_opening({f"Your task: T{n}": _steps(n) for n in range(8)})


def with_planner(parts: int) -> Script:
    """The planner looks once and plans a task for each part. The reviewer approves."""
    plan = call("submit_plan", tasks=[_task(n) | {"checks": [_check(n)]} for n in range(parts)])
    judges = {
        "You plan": [call("search", pattern="def scale"), plan],
        "You review": [call("submit_review", criteria=[], approve=True)],
    }
    return by_opening(judges | {f"Your task: T{n}": _steps(n) for n in range(parts)})


def _steps(n: int) -> list[Json]:
    """`STEPS` replies: reads, a search, writes, edits and four commands, one of them pytest."""
    path = f"part{n}.py"
    test = f"tests/test_part{n}.py"
    replies = [
        call("list_files", folder="tests"),
        call("read_file", path=path),
        call("read_file", path=test),
        call("search", pattern=f"part{n}"),
        call("read_file", path="pyproject.toml"),
        call("write_file", path=path, content="def scale(value):\n    return value\n"),
        call("run", command=f"python -c 'import part{n}; print(part{n}.scale(2))'"),
        call("edit_file", path=path, old="return value", new="return value * FACTOR"),
        call("edit_file", path=path, old="def scale", new=f"FACTOR = {n}\n\n\ndef scale"),
        call("read_file", path=path),
        call("run", command=_check(n)),
        call("run", command=f"ruff check {path}"),
        call("edit_file", path=path, old="(value):\n", new='(value):\n    """By the factor."""\n'),
        call("run", command="git diff --stat"),
        call("finish", summary="Implement scale."),
    ]
    assert len(replies) == STEPS
    return replies


def one_file(commands: int = 0) -> Script:
    write = call("write_file", path="part0.py", content="def scale(value):\n    return value * 0\n")
    return by_opening({"": [*_echoes("run", commands), write, call("finish", summary="Implement scale.")]})


def for_mini() -> Script:
    last = call("bash", command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
    return by_opening({"": [*_echoes("bash", COMMANDS), last]})


def _echoes(tool: str, count: int) -> list[Json]:
    return [call(tool, command=f"echo {n}") for n in range(count)]
