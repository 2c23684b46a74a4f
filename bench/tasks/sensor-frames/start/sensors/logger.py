from sensors.reading import Reading


class Logger:
    def __init__(self, path):
        self._path = path
        self.pending = []

    def record(self, sensor, time, value):
        self.pending.append(Reading(sensor, time, value))

    def flush(self):
        with open(self._path, "a", encoding="utf-8") as file:
            file.writelines(f"{each.sensor} {each.time} {each.value}\n" for each in self.pending)
        self.pending.clear()
