from html import escape

from api.orders import get_order


def render(order_id: str) -> str:
    items = "".join(f"<li>{line.quantity} x {escape(line.name)}</li>" for line in get_order(order_id))
    return f"<h1>Order {escape(order_id)}</h1><ul>{items}</ul>"
