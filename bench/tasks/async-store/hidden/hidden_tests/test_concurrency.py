import asyncio
import random

import pytest
from depot.cache import Cache
from depot.orders import Orders
from depot.report import summary
from depot.stock import OutOfStock, Stock
from depot.store import Conflict, Record, Store


class Remote:
    """A store whose calls suspend for a seeded number of turns, before and after they take effect."""

    def __init__(self, seed=0):
        self.store, self.reads, self.random, self.hold = Store(), 0, random.Random(seed), None

    async def _slowly(self, call):
        for _ in range(self.random.randint(1, 4)):
            await asyncio.sleep(0)
        result = await call
        for _ in range(self.random.randint(0, 4)):
            await asyncio.sleep(0)
        return result

    async def get(self, key):
        self.reads += 1
        hold, self.hold = self.hold, None
        record = await self._slowly(self.store.get(key))
        if hold:
            await hold
        return record

    async def put(self, key, value, expected):
        return await self._slowly(self.store.put(key, value, expected))

    async def keys(self, prefix):
        return await self._slowly(self.store.keys(prefix))


def run(scenario):
    asyncio.run(asyncio.wait_for(scenario(), 60))


async def settle():
    for _ in range(50):
        await asyncio.sleep(0)


@pytest.mark.parametrize("wrap", [lambda store: store, Cache], ids=["store", "cache"])
def test_versions_and_copies(wrap):
    @run
    async def _():
        store, value = wrap(Store()), [1]
        assert await store.get("a") == Record(None, 0)
        assert await store.put("a", value, 0) == 1
        value.append(2)
        (await store.get("a")).value.append(3)
        with pytest.raises(Conflict):
            await store.put("a", [9], 0)
        assert (await store.get("a"), await store.keys("a")) == (Record([1], 1), ["a"])


def test_reads_are_shared_and_failures_are_not_kept():
    @run
    async def _():
        remote = Remote()
        cache, remote.hold = Cache(remote), (hold := asyncio.Future())
        reads = asyncio.gather(*(cache.get("a") for _ in range(5)), return_exceptions=True)
        await settle()
        hold.set_exception(OSError())
        assert [type(each) for each in await reads] == [OSError] * 5
        assert [await cache.get("a"), await cache.get("a"), remote.reads] == [Record(None, 0), Record(None, 0), 2]


def test_a_slow_read_does_not_undo_a_write():
    @run
    async def _():
        remote = Remote()
        cache, remote.hold = Cache(remote), (hold := asyncio.Future())
        slow = asyncio.ensure_future(cache.get("a"))
        await settle()
        write = asyncio.ensure_future(cache.put("a", "new", 0))
        await settle()
        hold.set_result(None)
        await asyncio.gather(slow, write)
        assert await cache.get("a") == Record("new", 1)


def test_a_stale_cache_is_not_believed():
    @run
    async def _():
        remote = Remote()
        stock = Stock(Cache(remote))
        assert await stock.level("nut") == 0
        await Stock(remote).add("nut", 2)
        await stock.take("nut", 2)
        with pytest.raises(OutOfStock):
            await stock.take("nut", 1)


@pytest.mark.parametrize("seed", range(5))
def test_a_rush_of_orders(seed):
    @run
    async def _():
        remote = Remote(seed)
        caches = [Cache(remote), Cache(remote), remote]
        await asyncio.gather(*(Stock(cache).add(sku, count) for cache in caches for sku, count in (("a", 10), ("b", 2))))
        orders = [Orders(cache) for cache in caches]
        placed = await asyncio.gather(*(orders[n % 3].place({"a": 2, "b": 1}) for n in range(12)), return_exceptions=True)
        assert sorted(each for each in placed if not isinstance(each, OutOfStock)) == [1, 2, 3, 4, 5, 6]
        assert await summary(remote) == {"stock": {"a": 18, "b": 0}, "open_orders": 6}
        assert sorted(await asyncio.gather(*(each.cancel(3) for each in orders))) == [False, False, True]
        assert await orders[0].cancel(99) is False
        assert await summary(remote) == {"stock": {"a": 20, "b": 1}, "open_orders": 5}
