from html import escape

from api.orders import get_order
from api.pricing import order_total


def render(order_id: str) -> str:
    items = "".join(f"<li>{line.quantity} x {escape(line.name)}</li>" for line in get_order(order_id))
    dollars, cents = divmod(order_total(order_id), 100)
    return f"<h1>Order {escape(order_id)}</h1><ul>{items}</ul><p>Total: ${dollars}.{cents:02}</p>"
