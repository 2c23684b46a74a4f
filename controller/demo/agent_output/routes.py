from dataclasses import asdict

from api.orders import ORDERS, get_order
from api.pricing import order_total


def answer(path: str) -> tuple[int, dict]:
    """The status and the JSON for a GET of this path."""
    match path.split("/")[1:]:
        case ["api", "orders", order_id] if order_id in ORDERS:
            return 200, {"lines": [asdict(line) for line in get_order(order_id)]}
        case ["api", "orders", order_id, "total"] if order_id in ORDERS:
            return 200, {"total_cents": order_total(order_id)}
    return 404, {"error": "not found"}
