import asyncio
import json
import re
from contextlib import suppress
from urllib.parse import parse_qs, unquote, urlsplit

from redis.asyncio import Redis
from websockets import ConnectionClosed
from websockets.asyncio.server import serve

from chat.options import parse
from chat.rooms import Room


def text_of(raw):
    try:
        frame = json.loads(raw)
    except ValueError:
        frame = None
    match frame:
        case {"type": "say", "text": str(text)} if 0 < len(text.strip()) <= 500:
            return text.strip()
        case {"type": "say"}:
            raise ValueError("bad text")
    raise ValueError("bad frame")


async def relay(frames, socket):
    with suppress(ConnectionClosed):
        async for frame in frames:
            await socket.send(json.dumps(frame))


async def attend(socket, redis):
    address = urlsplit(socket.request.path)
    path, names = re.fullmatch("/rooms/([^/]+)", address.path), parse_qs(address.query).get("name")
    if not path or not names:
        await socket.close(4400)
        return
    room = Room(redis, unquote(path[1]))
    frames = room.frames()
    await socket.send(json.dumps(await anext(frames)))
    relaying = asyncio.create_task(relay(frames, socket))
    with suppress(ConnectionClosed):
        async for raw in socket:
            try:
                await room.say(names[0], text_of(raw))
            except ValueError as error:
                await socket.send(json.dumps({"type": "error", "error": str(error)}))
    relaying.cancel()


async def main():
    options = parse()
    redis = Redis.from_url(options.redis, socket_timeout=None)
    async with serve(lambda socket: attend(socket, redis), "127.0.0.1", options.port) as server:
        print("ready", flush=True)
        await server.serve_forever()


asyncio.run(main())
