LOAN_DAYS = 14


class Desk:
    def __init__(self, bus):
        self._bus = bus
        self.loans = {}

    def borrow(self, book, member):
        if book in self.loans:
            return False
        self.loans[book] = member
        self._bus.emit("borrowed", {"book": book, "who": member})
        return True

    def give_back(self, book, days_kept):
        member = self.loans.pop(book)
        self._bus.emit("returned", {"book": book, "who": member, "late": max(0, days_kept - LOAN_DAYS)})
