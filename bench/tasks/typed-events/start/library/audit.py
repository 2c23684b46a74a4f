class Audit:
    def __init__(self, bus):
        self.lines = []
        bus.on("*", self._note)

    def _note(self, name, data):
        self.lines.append(f"{data['who']} {name} {data['book']}")
