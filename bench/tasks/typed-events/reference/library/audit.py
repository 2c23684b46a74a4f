from library.events import Borrowed, Returned


class Audit:
    def __init__(self, bus):
        self.lines = []
        bus.subscribe(Borrowed, lambda event: self.lines.append(f"{event.member} borrowed {event.book}"))
        bus.subscribe(Returned, lambda event: self.lines.append(f"{event.member} returned {event.book}"))
