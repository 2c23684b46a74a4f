from library.events import Returned


class Waitlist:
    def __init__(self, bus, desk):
        self._desk = desk
        self.waiting = {}
        bus.subscribe(Returned, self._pass_on, priority=10)

    def join(self, book, member):
        self.waiting.setdefault(book, []).append(member)

    def _pass_on(self, event):
        while self.waiting.get(event.book):
            if self._desk.borrow(event.book, self.waiting[event.book].pop(0)):
                return
