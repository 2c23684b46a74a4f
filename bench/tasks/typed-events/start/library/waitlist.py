class Waitlist:
    def __init__(self, bus, desk):
        self._desk = desk
        self.waiting = {}
        bus.on("returned", self._pass_on)

    def join(self, book, member):
        self.waiting.setdefault(book, []).append(member)

    def _pass_on(self, name, data):
        if self.waiting.get(data["book"]):
            self._desk.borrow(data["book"], self.waiting[data["book"]].pop(0))
