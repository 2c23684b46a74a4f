import struct
import zlib

from sensors.reading import Reading


def encode(reading: Reading) -> bytes:
    name = reading.sensor.encode()
    if not name:
        raise ValueError("a sensor needs a name")
    try:
        body = struct.pack(">BIi", len(name), reading.time, round(reading.value * 1000)) + name
    except (struct.error, OverflowError) as error:
        raise ValueError(f"{reading} does not fit a frame") from error
    return b"\xa5\x5a" + body + struct.pack(">I", zlib.crc32(body))
