from library.events import Borrowing, Returned, Veto

CENTS_A_DAY = 50
LIMIT = 500


class Fines:
    def __init__(self, bus):
        self.owed = {}
        bus.subscribe(Returned, self._charge, priority=20)
        bus.subscribe(Borrowing, self._check)

    def _charge(self, event):
        if event.days_late:
            self.owed[event.member] = self.owed.get(event.member, 0) + event.days_late * CENTS_A_DAY

    def _check(self, event):
        if self.owed.get(event.member, 0) >= LIMIT:
            raise Veto(f"{event.member} owes too much")
