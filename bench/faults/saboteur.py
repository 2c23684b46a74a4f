"""Strikes one fault. It sees each write on its way to Redis, so it can hit phases that last a millisecond."""

import random
import re
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from bench.faults.cluster import CONTROLLER, REDIS, WORKERS, Cluster
from blackboard.coordination.leases import LEASE_SECONDS

FAULTS = ("kill worker", "kill controller", "kill redis", "pause worker", "cut worker", "cut controller")
PHASES = ("EXEC", "COMMIT", "PLAN", "VALID", "CHECK", "ASSIGN")

_ENTERS = re.compile(rb'"action_type", "PHASE", "target", "(\w+)"')


@dataclass(frozen=True)
class Fault:
    what: str
    phase: str
    write: int  # counted within that phase, over all epochs
    delay: float | None  # after that write has been passed on; None strikes before Redis has it
    seconds: float  # until it is restored

    @classmethod
    def of(cls, seed: int, writes: Counter[str]) -> "Fault":
        """Any 36 seeds in a row pair every fault with every phase."""
        chance = random.Random(seed)
        turn = seed % len(FAULTS)
        what = FAULTS[turn]
        phase = PHASES[(seed // len(FAULTS) + turn) % len(PHASES)]
        outage = chance.choice([0.3, 2, LEASE_SECONDS + 3]) if what.startswith("cut") or REDIS in what else 0
        return cls(
            what,
            phase,
            write=chance.randrange(writes[phase]),
            delay=chance.choice([None, 0, chance.uniform(0, 0.1)]),
            seconds=LEASE_SECONDS + 3 if what == "pause worker" else outage,
        )


class Saboteur:
    def __init__(self, cluster: Cluster, fault: Fault | None) -> None:
        self._cluster = cluster
        self._fault = fault
        self._lock = threading.Lock()
        self._phase = "PLAN"
        self._worker = WORKERS[0]
        self.writes: Counter[str] = Counter()
        self.struck_at = 0.0
        self.struck_in = ""
        self.restored = threading.Event()

    def __call__(self, sender: str, data: bytes, send: Callable[[], None]) -> None:
        if b'"action_type"' not in data:
            return send()
        with self._lock:
            fault = self._fault
            phase = self._phase
            self._worker = sender if sender in WORKERS else self._worker  # the one most likely to hold a job
            if entered := _ENTERS.search(data):
                self._phase = entered[1].decode()
            # A phase can take fewer writes than it did undisturbed. Then the run's last write is hit.
            if fault and ((phase, self.writes[phase]) == (fault.phase, fault.write) or self._phase == "DONE"):
                self._fault = None
            else:
                fault = None
            self.writes[phase] += 1
        if not fault:
            return send()
        if fault.delay is not None:
            send()
        if fault.delay:
            threading.Timer(fault.delay, lambda: self._strike(fault, self._phase)).start()
        else:
            self._strike(fault, phase)
        if fault.delay is None and (fault.what == "pause worker" or self._victim != sender):
            send()
        return None

    def _strike(self, fault: Fault, phase: str) -> None:
        cluster = self._cluster
        (verb, kind) = fault.what.split()
        name = self._victim = {"worker": self._worker, "controller": CONTROLLER, "redis": REDIS}[kind]
        self.struck_at = time.time()
        self.struck_in = phase
        process = cluster.processes[name]
        ways: dict[str, tuple[Callable[[], None], Callable[[], None]]] = {
            "kill": (lambda: cluster.kill(name), lambda: cluster.start(name)),
            "pause": (lambda: process.send_signal(signal.SIGSTOP), lambda: process.send_signal(signal.SIGCONT)),
            "cut": (lambda: cluster.relays[name].cut(), lambda: cluster.relays[name].restore()),
        }
        harm, restore = ways[verb]
        harm()
        threading.Timer(fault.seconds, self._restore, [restore]).start()

    def _restore(self, restore: Callable[[], None]) -> None:
        restore()
        self.restored.set()
