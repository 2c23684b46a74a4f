from library.events import Borrowed, Borrowing, Returned, Veto

LOAN_DAYS = 14


class Desk:
    def __init__(self, bus):
        self._bus = bus
        self.loans = {}

    def borrow(self, book, member):
        if book in self.loans:
            return False
        try:
            self._bus.publish(Borrowing(book, member))
        except Veto:
            return False
        self.loans[book] = member
        self._bus.publish(Borrowed(book, member))
        return True

    def give_back(self, book, days_kept):
        member = self.loans.pop(book)
        self._bus.publish(Returned(book, member, max(0, days_kept - LOAN_DAYS)))
