"""The RQ queues. A job on them is JSON, and holds two ids."""

from redis import Redis
from rq import Queue
from rq.serializers import JSONSerializer

JOB_FUNCTION = "knowledge_sources.job.perform"


def open_queue(redis: Redis, pool: str, name: str) -> Queue:
    """The RQ queue `name`: a source's queue or, for workers that are limited to roles, the source's own name."""
    return Queue(f"maestro-{pool}-{name}", connection=redis, serializer=JSONSerializer)


def enqueue(queue: Queue, run_id: str, job_id: str) -> str:
    """Returns RQ's id for it. Budgets and leases, not RQ, bound its time and keep its result."""
    return queue.enqueue(JOB_FUNCTION, run_id, job_id, job_timeout=-1, result_ttl=0, failure_ttl=3600).id


def remove_queues(redis: Redis, pool: str) -> None:
    """Delete the queues, with the jobs that wait on them and RQ's registries."""
    for queue in Queue.all(redis, serializer=JSONSerializer):
        if queue.name.startswith(f"maestro-{pool}-"):
            queue.delete()
    if registries := list(redis.scan_iter(f"rq:*:maestro-{pool}-*", 1000)):
        redis.delete(*registries)
