"""A worker process: many RQ workers, a thread each.

Waiting for a model costs no core, and litellm takes seconds and hundreds of megabytes to load. So agents
share one warm process, and nothing forks.
"""

import os
import threading

from redis import Redis
from rq import SimpleWorker
from rq.job import Job
from rq.queue import Queue
from rq.serializers import JSONSerializer
from rq.timeouts import TimerDeathPenalty

from knowledge_sources.queues import open_queue
from knowledge_sources.source import AGENT_QUEUE, GATE_QUEUE

_POLL_SECONDS = 15  # RQ blocks on the queue for its `worker_ttl` less 15 s


class _Slot(SimpleWorker):
    death_penalty_class = TimerDeathPenalty  # the default needs signals, which only the main thread gets
    pool: "Worker"

    def _install_signal_handlers(self) -> None:
        pass

    def subscribe(self) -> None:
        """RQ's commands to stop a job need a forked child. Revoking the job's lease does that here."""

    def execute_job(self, job: Job, queue: Queue) -> None:
        with self.pool.busy[self.name]:
            if self.pool.draining.is_set():
                self._stop_requested = True  # the controller finds the job gone, and gives it out again
            else:
                super().execute_job(job, queue)


class Worker:
    def __init__(self, redis: Redis, pool: str, agents: int) -> None:
        self.draining = threading.Event()
        self.busy: dict[str, threading.Lock] = {}
        gates = max(2, os.cpu_count() or 1)
        self._queues = [open_queue(redis, pool, name) for name in [AGENT_QUEUE] * agents + [GATE_QUEUE] * gates]

    def start(self) -> None:
        for queue in self._queues:
            threading.Thread(target=self._serve, args=[queue], daemon=True).start()

    def drain(self) -> None:
        """Take no more jobs, and return when those under way have ended."""
        self.draining.set()
        for lock in list(self.busy.values()):
            with lock:
                pass

    def _serve(self, queue: Queue) -> None:
        while not self.draining.is_set():  # RQ's worker quits on errors that a new one outlives
            try:
                slot = _Slot([queue], serializer=JSONSerializer, worker_ttl=_POLL_SECONDS + 15)
                slot.pool, self.busy[slot.name] = self, threading.Lock()
                slot.work(logging_level="CRITICAL")
            except Exception:
                self.draining.wait(1)
