"""What services cost: `python -m bench.services`."""

import json
import os
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from harness.environment.declared.description import DeclaredEnvironment, DeclaredService
from harness.environment.project_environment import Environment
from harness.environment.shell import Shell
from harness.sandbox.registry import open_sandbox
from harness.sandbox.settings import ServiceSettings

AGENTS = 8
MAX_IDLE_SECONDS = 0.5
MAX_EXTRA_MB = 2000

_REPEATS = 9
_HOLD_SECONDS = 8  # long enough for all agents' servers to be up at once
_MONGODB_PING = (  # OP_MSG {ping: 1, $db: "admin"}
    "33000000 01000000 00000000 dd070000 00000000 00 "
    "1e000000 10 70696e6700 01000000 02 24646200 06000000 61646d696e00 00"
)
_QUERIES = {
    "postgresql=16": "psql -c 'select 1'",
    "mysql=8.0": "mysql -u root -e 'select 1'",
    "redis=7": "redis-cli ping",
    "mongodb=8": (
        "python -c \"import socket; server = socket.create_connection(('localhost', 27017)); "
        f"server.send(bytes.fromhex('{_MONGODB_PING}')); assert b'ok' in server.recv(999)\""
    ),
}


def _shell(folder: Path, services: list[str]) -> Shell:
    declared = [DeclaredService(settings=ServiceSettings.model_validate(each), source="config") for each in services]
    own = Path(tempfile.mkdtemp(dir=folder))
    for name in ("tree", "scratch"):
        (own / name).mkdir()
    environment = Environment(folder / "origin", declared=DeclaredEnvironment(services=declared))
    shell = Shell(open_sandbox("auto"), environment, own / "tree", own / "scratch")
    _seconds(shell, "true")  # fetches and initialises, the first time
    return shell


def _seconds(shell: Shell, command: str) -> float:
    start = time.perf_counter()
    if not (result := shell.run(command, timeout=300)).ok:
        raise RuntimeError(f"`{command}` ended with {result.ending}: {result.tail()}")
    return time.perf_counter() - start


def _median(shell: Shell, command: str) -> float:
    return statistics.median(_seconds(shell, command) for _ in range(_REPEATS))


def _memory_mb() -> float:
    """Of all that this process has started, with each shared page counted once."""
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e6


def _peak_mb(shells: list[Shell], command: str) -> float:
    samples = [0.0]
    ended = threading.Event()

    def sample() -> None:
        while not ended.wait(0.2):
            samples.append(_memory_mb())

    with ThreadPoolExecutor(len(shells) + 1) as pool:
        sampling = pool.submit(sample)
        try:
            list(pool.map(lambda shell: _seconds(shell, command), shells))
        finally:
            ended.set()
        sampling.result()
    return max(samples)


def measure() -> dict[str, object]:
    with tempfile.TemporaryDirectory(prefix="maestro-") as name:
        folder = Path(name).resolve()
        idle = _median(_shell(folder, list(_QUERIES)), "true") - _median(_shell(folder, []), "true")
        queries = {}
        for service, query in _QUERIES.items():
            shell = _shell(folder, [service])
            queries[service] = {"fresh": round(_seconds(shell, query), 2), "later": round(_median(shell, query), 2)}
        work = f"create table t as select generate_series(1, 200000); select count(*), pg_sleep({_HOLD_SECONDS}) from t"
        with_postgresql = _peak_mb([_shell(folder, ["postgresql=16"]) for _ in range(AGENTS)], f"psql -c '{work}'")
        extra = with_postgresql - _peak_mb([_shell(folder, []) for _ in range(AGENTS)], "sleep 2")
    return {
        "cores": os.cpu_count(),
        "unused_services_seconds": round(idle, 3),
        "one_query_seconds": queries,
        "eight_agents_extra_mb": round(extra),
        "met": idle <= MAX_IDLE_SECONDS and extra < MAX_EXTRA_MB,
    }


if __name__ == "__main__":
    figures = measure()
    print(json.dumps(figures, indent=2))
    raise SystemExit(0 if figures["met"] else 1)
