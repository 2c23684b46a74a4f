from api.orders import Line, get_order

BULK = 10


def order_total(order_id: str) -> int:
    """In whole cents."""
    return sum(_line_total(line) for line in get_order(order_id))


def _line_total(line: Line) -> int:
    cents = line.unit_cents * line.quantity
    return cents * 9 // 10 if line.quantity >= BULK else cents
