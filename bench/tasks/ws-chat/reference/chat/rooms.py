import json

from redis.asyncio import Redis

HISTORY = 50

# One script, so that messages are stored and announced in the order of their ids.
_SAY = """
local message = cjson.encode({id = redis.call('INCR', KEYS[1]), name = ARGV[1], text = ARGV[2]})
redis.call('RPUSH', KEYS[2], message)
redis.call('PUBLISH', KEYS[2], message)
"""


class Room:
    def __init__(self, redis: Redis, name: str):
        self._redis, self._counter, self._log = redis, f"chat:count:{name}", f"chat:log:{name}"

    async def say(self, name, text):
        await self._redis.eval(_SAY, 2, self._counter, self._log, name, text)

    async def frames(self):
        """The history, then each message after it."""
        async with self._redis.pubsub() as news:
            await news.subscribe(self._log)
            await news.get_message(timeout=None)
            history = [json.loads(each) for each in await self._redis.lrange(self._log, -HISTORY, -1)]
            yield {"type": "history", "messages": history}
            async for event in news.listen():
                message = json.loads(event["data"])
                if not history or message["id"] > history[-1]["id"]:
                    yield {"type": "message", "message": message}
