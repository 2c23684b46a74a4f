"""A worker process: many RQ workers, a thread each.

Waiting for a model costs no core, and litellm takes seconds and hundreds of megabytes to load. So agents
share one warm process, and nothing forks.
"""

import gc
import threading
from collections.abc import Callable, Sequence
from importlib import import_module

import structlog
from redis import Redis
from rq import SimpleWorker
from rq.job import Job
from rq.queue import Queue
from rq.serializers import JSONSerializer
from rq.timeouts import TimerDeathPenalty

from blackboard.coordination.presence import Presence, announced
from blackboard.model.run import SHARED_POOL
from harness.sandbox.threads import cores
from knowledge_sources.job import cancel_all_commands
from knowledge_sources.runtime.queues import enqueue, open_queue
from knowledge_sources.settings import PREFLIGHT
from knowledge_sources.source import AGENT_QUEUE, GATE_QUEUE

# A paused or cut-off worker swallows jobs for as long as it blocks on a queue, so this bounds a takeover.
_BLOCK_SECONDS = 4

log = structlog.get_logger()


class _Slot(SimpleWorker):
    death_penalty_class = TimerDeathPenalty  # the default needs signals, which only the main thread gets
    pool: "Worker"
    busy: threading.Lock

    @property
    def dequeue_timeout(self) -> int:
        return _BLOCK_SECONDS

    def _install_signal_handlers(self) -> None:
        pass

    def procline(self, message: str) -> None:
        """Do nothing. RQ would rename the whole process after this one thread."""

    def subscribe(self) -> None:
        """Do not listen for RQ's commands to stop a job, which need a forked child.

        A job is stopped by revoking its lease.
        """

    def execute_job(self, job: Job, queue: Queue) -> None:
        with self.busy:
            if self.pool.draining.is_set():
                self._stop_requested = True
                enqueue(queue, *job.args)
                job.delete()
            else:
                super().execute_job(job, queue)


class Worker:
    def __init__(self, redis: Redis, pool: str, agents: int, roles: Sequence[str] = ()) -> None:
        """A role is a knowledge source's name, or a whole queue's."""
        self.draining = threading.Event()
        self._redis = redis
        self._presence = Presence(service="worker", pool=pool, roles=list(roles), slots=agents)
        taken = [open_queue(redis, pool, name) for name in roles or [AGENT_QUEUE] if name != GATE_QUEUE]
        self._slots = [(taken, threading.Lock()) for _ in range(agents) if taken]
        if pool != SHARED_POOL:  # The preflight lasts as long as the base's suite, and must keep no agent waiting.
            self._slots.append(([open_queue(redis, pool, PREFLIGHT)], threading.Lock()))
        if not roles or GATE_QUEUE in roles:
            self._slots += [([open_queue(redis, pool, GATE_QUEUE)], threading.Lock()) for _ in range(max(2, cores()))]

    def work(self, until: Callable[[], object], drain: bool = True) -> None:
        """Take jobs until `until` returns. Then wait for those under way, or without `drain` end their commands."""
        with announced(self._redis, self._presence) as announce:
            for slot in self._slots:
                threading.Thread(target=self._serve, args=slot, daemon=True).start()
            log.info("worker_ready", agents=self._presence.slots, roles=self._presence.roles)
            until()
            self.draining.set()
            if not drain:
                cancel_all_commands()
                return
            self._presence.draining = True
            announce()
            log.info("worker_draining")
            for _, busy in self._slots:
                with busy:
                    pass

    def _serve(self, queues: list[Queue], busy: threading.Lock) -> None:
        while not self.draining.is_set():  # RQ's worker quits on errors that a new one outlives
            try:
                slot = _Slot(queues, serializer=JSONSerializer, worker_ttl=60)
                slot.pool = self
                slot.busy = busy
                slot.work(logging_level="CRITICAL")
            except Exception as error:
                log.warning("queue_unreachable", cause=str(error))
            self.draining.wait(0.5)


def warm_up() -> None:
    """Load the model libraries now, so that no job waits for them.

    litellm is first, as the preflight needs it. AutoGen then loads while the controller gives out the first jobs.
    """
    gc.disable()  # Imports leave next to no garbage, and looking for it takes a tenth of their time.
    try:
        import_module("knowledge_sources.agent.llm.libraries")
        import_module("knowledge_sources.agent.llm.autogen")
    finally:
        gc.freeze()
        gc.enable()
