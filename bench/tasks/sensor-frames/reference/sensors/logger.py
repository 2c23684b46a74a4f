from sensors.frames import encode
from sensors.reading import Reading


class Logger:
    def __init__(self, path):
        self._path = path
        self.pending = []

    def record(self, sensor, time, value):
        self.pending.append(Reading(sensor, time, value))

    def flush(self):
        frames = b"".join(map(encode, self.pending))
        with open(self._path, "ab") as file:
            file.write(frames)
        self.pending.clear()
