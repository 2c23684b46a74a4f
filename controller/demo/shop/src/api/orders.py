from dataclasses import dataclass


@dataclass(frozen=True)
class Line:
    name: str
    unit_cents: int
    quantity: int


ORDERS = {
    "A1": [Line("Pencil", 199, 10), Line("Notebook", 450, 2)],
    "B2": [Line("Ink & nib", 1250, 1)],
}


def get_order(order_id: str) -> list[Line]:
    """Raises KeyError for an unknown order."""
    return ORDERS[order_id]
