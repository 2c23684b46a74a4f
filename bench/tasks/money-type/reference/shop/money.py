from dataclasses import dataclass


class CurrencyMismatch(ValueError):
    pass


@dataclass(frozen=True)
class Money:
    cents: int
    currency: str

    def __add__(self, other: "Money") -> "Money":
        if other.currency != self.currency:
            raise CurrencyMismatch(f"{self.currency} and {other.currency}")
        return Money(self.cents + other.cents, self.currency)

    def __sub__(self, other: "Money") -> "Money":
        return self + other * -1

    def __mul__(self, factor: int) -> "Money":
        return Money(self.cents * factor, self.currency)

    def percent(self, rate: int) -> "Money":
        return Money((self.cents * rate + 50) // 100, self.currency)

    def split(self, count: int) -> list["Money"]:
        share, left = divmod(self.cents, count)
        return [Money(share + (index < left), self.currency) for index in range(count)]

    def __str__(self) -> str:
        whole, cents = divmod(abs(self.cents), 100)
        return f"{'-' if self.cents < 0 else ''}{whole}.{cents:02d} {self.currency}"
