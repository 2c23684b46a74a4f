import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from socket import create_server

import fakeredis
import pytest
from redis import ConnectionError, Redis

import blackboard
from blackboard.coordination.agenda import Agenda
from blackboard.coordination.leases import lease, revoke
from blackboard.coordination.subscription import Subscription
from blackboard.errors import LeaseLost, UsageError
from blackboard.model.memory import Memory
from blackboard.model.requirements import Requirement
from blackboard.server.connection import connect
from blackboard.store.board import Blackboard
from blackboard.store.journal import Journal
from blackboard.store.wire import Wire
from tests.kit import wait_until

NODE = Requirement(id="R1", description="Größe 大", acceptance_criteria=["Reads well", {"run": "true"}])


def count_attempt(tx):
    tx.get(Requirement, "R1").attempts += 1


def test_an_entity_is_a_readable_hash_and_its_write_has_an_event():
    board = Blackboard(fakeredis.FakeRedis(), "r", agent="planner")
    board.write(lambda tx: tx.put(NODE))
    stored = board.redis.hmget("maestro:r:req:R1", "description", "status", "acceptance_criteria")
    assert [field.decode() for field in stored] == ["Größe 大", "PENDING", '["Reads well", {"run": "true"}]']
    assert [(each.agent_id, each.keys, each.ssot_version) for each in board.events()] == [("planner", "req:R1", 1)]


def test_racing_writers_lose_no_update(board):
    board.write(lambda tx: tx.put(NODE))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: board.write(count_attempt), range(80)))
    assert (board.get(Requirement, "R1").attempts, board.get(Requirement, "R1").revision) == (80, 81)
    assert [event.ssot_version for event in board.events()] == list(range(1, 83))


def test_a_change_that_raises_writes_nothing(board):
    with pytest.raises(UsageError):
        board.write(lambda tx: (tx.put(NODE), tx.get(Requirement, "absent")))
    assert board.all(Requirement) == [] and len(board.events()) == 1


@pytest.mark.parametrize("arrived", [True, False])
def test_a_write_whose_connection_is_lost_is_made_exactly_once(board, monkeypatch, arrived):
    board.write(lambda tx: tx.put(NODE))
    execute = Wire.execute

    def lose_the_connection(wire, commands):
        monkeypatch.undo()
        if arrived:
            execute(wire, commands)
        raise ConnectionError

    monkeypatch.setattr(Wire, "execute", lose_the_connection)
    assert board.write(lambda tx: count_attempt(tx) or "result") == "result"
    assert board.get(Requirement, "R1").attempts == 1 and len(board.events()) == 3


def test_a_lease_has_one_holder_and_a_former_one_cannot_write(board):
    with lease(board, "job") as first:
        with lease(board, "job") as second:
            assert second is None
        first.log("BEFORE")
        revoke(board, "job")
        with pytest.raises(LeaseLost):
            first.log("AFTER")
    assert [event.action_type for event in board.events()] == ["RUN_START", "BEFORE", "UPDATE"]


def test_a_subscription_reports_watched_keys_even_after_its_connection_was_cut(board):
    with Subscription(board, ["req:*"]) as subscription:
        assert "K" in board.redis.config_get("notify-keyspace-events")["notify-keyspace-events"]
        board.redis.client_kill_filter(_type="pubsub")
        board.write(lambda tx: (tx.put(NODE), tx.put(Memory(id="agent"))))
        assert subscription.changes(wait=30) == {"req:R1"}
        assert subscription.changes(wait=0.01) == set()


def test_each_agenda_entry_is_taken_once_by_takers_that_wait(board):
    agenda = Agenda(board)
    agenda.post({"kind": "other"})
    with ThreadPoolExecutor(4) as pool:
        takers = [pool.submit(agenda.take, {"kind": "job"}, 60) for _ in range(4)]
        for number in range(4):
            agenda.post({"kind": "job", "number": number})
        assert sorted(taker.result()["number"] for taker in takers) == [0, 1, 2, 3]
    assert agenda.take({"kind": "job"}, 0.05) is None
    assert agenda.read({}) == {"kind": "other"}


def test_a_journalled_step_is_not_redone(board):
    assert Journal(board, "job").step(Memory, lambda: Memory(id="first")).id == "first"
    again = Journal(board, "job")
    assert [again.step(Memory, lambda: Memory(id="second")).id for _ in range(2)] == ["first", "second"]


def test_a_newer_format_is_refused(board):
    board.redis.hset(board.key("run"), "format", 99)
    with pytest.raises(UsageError, match="Upgrade Maestro"):
        board.run()


def test_a_subscription_wakes_on_a_server_that_forbids_config(board, redis_url):
    board.redis.config_set("notify-keyspace-events", "")
    board.redis.execute_command("ACL", "SETUSER", "tenant", "on", ">word", "~*", "&*", "+@all", "-@admin", "-config")
    with (
        connect(redis_url.replace("://", "://tenant:word@")) as managed,
        Subscription(Blackboard(managed, board.run_id), ["req:*"]) as subscription,
        ThreadPoolExecutor(1) as pool,
    ):
        woken = pool.submit(subscription.changes, wait=30)
        wait_until(lambda: board.redis.info("clients")["blocked_clients"])
        board.write(lambda tx: tx.put(NODE))
        assert woken.result() == {"req:R1"}
    assert board.redis.config_get("notify-keyspace-events") == {"notify-keyspace-events": ""}


def test_a_server_that_evicts_keys_is_refused(redis, redis_url):
    redis.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    try:
        with pytest.raises(UsageError, match="noeviction"), connect(redis_url):
            pass
    finally:
        redis.config_set("maxmemory", "0", "maxmemory-policy", "noeviction")


def test_the_library_example_in_the_docs_runs(redis, redis_url, capsys):
    example = (Path(__file__).parents[2] / "docs" / "redis.md").read_text().split("```python\n")[1].split("```")[0]
    exec(example.replace("connect()", f"connect({redis_url!r})"), {})
    said = [line.partition("# prints ")[2] for line in example.splitlines() if "# prints " in line]
    assert said and capsys.readouterr().out.splitlines() == said
    assert all(getattr(blackboard, name).__name__ == name for name in blackboard.__all__)


@pytest.mark.parametrize("options", [{}, {"protocol": 2, "decode_responses": True}], ids=["defaults", "decoding"])
def test_a_users_own_client_works(redis, redis_url, options):
    with Redis.from_url(redis_url, **options) as own:
        board = Blackboard(own, "mine")
        with Subscription(board, ["memory:*"]) as subscription:
            board.write(lambda tx: tx.put(Memory(id="me", notes={"size": "groß"})))
            assert subscription.changes(wait=5) == {"memory:me"}
        assert board.get(Memory, "me").notes == {"size": "groß"}
        Agenda(board).post({"do": "open"})
        assert Agenda(board).take({"do": "open"}) == {"do": "open"}


def test_a_redis_cluster_is_refused(tmp_path):
    socket = tmp_path / "s"
    with create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = [
        "--port",
        "0",
        "--unixsocket",
        socket,
        "--cluster-enabled",
        "yes",
        "--bind",
        "127.0.0.1",
        "--cluster-port",
        str(port),
    ]
    with subprocess.Popen(["redis-server", *flags], cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        try:
            wait_until(socket.exists)
            with pytest.raises(UsageError, match="Redis Cluster"), connect(f"unix://{socket}"):
                pass
        finally:
            server.kill()
