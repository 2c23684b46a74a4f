"""One recorded run that many tests read. The model is scripted.

A and B run in epoch 1. B's criterion fails there and in epoch 2, while A's attempt is kept. Both land in epoch 3, and C
in epoch 4. A writes versions 2 and 3 of its contract in one attempt, and B's first attempt writes one that is lost.
"""

import fcntl

from controller.demo.scripted_model import MODEL, ScriptedModel, by_opening, call
from tests.kit import CALC, FINISH, NO_TOOLS, RIGHT, WRONG, Maestro, Project, task

PRICES = {MODEL: {"input": 3, "output": 15}}


def symbols(*signatures, module="prices"):
    return {"symbols": [{"module": module, "signature": f"def {each}"} for each in signatures]}


def write(path, content):
    return call("write_file", path=path, content=content)


def publish(id, definition, change):
    return call("write_contract", id=id, definition=definition, change=change)


SCRIPT = {
    "Your task: A": [
        {"content": "Let me think."},
        publish("C1", symbols("total(order) -> int"), "Takes an order"),
        publish("C1", symbols("total(order) -> int", "tax() -> int"), "Adds tax"),
        *[call("read_file", path="calc.py")] * 4,
        write("a.txt", "from A\n"),
        FINISH,
    ],
    "Your task: C": [write("c.txt", "from C\n"), FINISH],
    "assert 7 == 8": [write("calc.py", RIGHT), FINISH],
    "assert 6 == 8": [write("calc.py", WRONG.replace("n + 2", "n + 3")), FINISH],
    "Your task: B": [
        publish("C2", symbols("twice(n) -> int", module="calc"), "Renamed"),
        write("calc.py", WRONG),
        FINISH,
    ],
}
TASKS = [
    task("A", scope=["a.txt"], run="test -s a.txt"),
    task("B", "frontend_agent", scope=["calc.py"], run="python -m pytest tests/test_double.py"),
    task("C", scope=["c.txt"], run="test -s c.txt", dependencies=["A", "B"]),
]
CONTRACTS = [
    {"id": "C1", "owner": "backend_agent", "schema": symbols("total() -> int")},
    {"id": "C2", "owner": "frontend_agent", "schema": symbols("double(n) -> int", module="calc")},
]


def recorded(shared_home, redis_url):
    """The folder with the run's `project` and its export, `run.zip`. The first test process to ask records it."""
    folder = shared_home / "story"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "run.zip").exists():
            _record(folder, shared_home, redis_url)
    return folder


def _record(folder, shared_home, redis_url):
    maestro = Maestro(folder / "home")
    (maestro.home / "toolbox").symlink_to(shared_home / "toolbox")
    with ScriptedModel(by_opening(SCRIPT)) as model:
        maestro.env |= {"MAESTRO_REDIS_URL": redis_url, "OPENAI_API_KEY": "scripted"}
        ran = maestro.run(
            Project(folder / "project").commit(CALC),
            TASKS,
            contracts=CONTRACTS,
            policy={"frontend_agent": {"rollback": True}},
            qa_gates=NO_TOOLS | {"contracts": False},
            model=MODEL,
            api_base=model.url,
            prices=PRICES,
        )
    assert ran.code == 0, ran
    assert maestro("export", "-o", folder / "run.zip").code == 0
