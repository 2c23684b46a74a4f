"""The scripted replies of the demo. The front-end agent reads the wrong field, so the walk-through sends it back."""

from pathlib import Path

from controller.demo.scripted_model import Json, Script, by_opening, call

_STEPS = [{"goto": "/orders/A1"}, {"see": "Total: $26.91"}]
_BACK_END = {
    "id": "T1",
    "description": "Price an order in the API",
    "assignee": "backend_agent",
    "scope": ["src/api/**", "tests/api/**"],
    "checks": ["python -m pytest -q tests/api/test_pricing.py"],
}
_FRONT_END = {
    "id": "T2",
    "description": "Show the total on the order page",
    "assignee": "frontend_agent",
    "scope": ["src/ui/**"],
    "walk_throughs": [_STEPS],
    "criteria": ["The page takes the total from the API, and does no pricing itself"],
}
_ENDPOINT = {
    "method": "GET",
    "path": "/api/orders/{id}/total",
    "description": "Whole cents. A line of ten or more items costs 10% less, rounded down.",
    "response": {"total_cents": "int"},
    "examples": [{"params": {"id": "A1"}, "response": {"total_cents": 2691}}, {"params": {"id": "Z9"}, "status": 404}],
}
_CONTRACT = {
    "id": "C1",
    "name": "Pricing",
    "owner": "backend_agent",
    "consumers": ["frontend_agent"],
    "definition": {"endpoints": [_ENDPOINT]},
}
_PAGE_SUMMARY = "Show the order's total under its lines."


def demo_script() -> Script:
    judgement = {"met": True, "reason": "src/ui/order.js fetches the total, and only formats it."}
    point = {"point": "Order totals in the API and on the page", "met": True, "reason": "src/api/pricing.py:6"}
    ruling = "The server sends total_cents, as the contract says. The page reads totalCents."
    return by_opening(
        {
            "# What went wrong": [call("submit_plan", tasks=[_FRONT_END])],
            "You plan work": [
                call("read_file", path="src/api/routes.py"),
                call("submit_plan", tasks=[_BACK_END, _FRONT_END], contracts=[_CONTRACT]),
            ],
            "You review": [call("submit_review", criteria=[judgement], requirement=[point], approve=True)],
            "Is the walk-through wrong?": [call("submit_ruling", approve=False, reason=ruling)],
            "You are backend_agent": [
                call("write_file", path="src/api/pricing.py", content=_written("pricing.py")),
                call("write_file", path="src/api/routes.py", content=_written("routes.py")),
                call("write_file", path="tests/api/test_pricing.py", content=_written("test_pricing.py")),
                call("run", command="python -m pytest -q tests/api"),
                call("write_note", topic="rounding", note="The discount is rounded down for each line."),
                call("finish", summary="Serve an order's total, with the bulk discount and its tests."),
            ],
            "the last one was sent back": [
                call("edit_file", path="src/ui/order.js", old="totalCents", new="total_cents"),
                call("browse", steps=_STEPS),
                call("finish", summary=_PAGE_SUMMARY),
            ],
            "You are frontend_agent": [
                call("read_contract", id="C1"),
                _first_page,
                call("finish", summary=_PAGE_SUMMARY),
            ],
        }
    )


def _first_page(request: Json) -> Json:
    """The front end's first try. It has the mistake only if there is a browser to catch it."""
    page = _written("order.js")
    if any(tool["function"]["name"] == "browse" for tool in request["tools"]):
        page = page.replace("total_cents", "totalCents")
    return call("write_file", path="src/ui/order.js", content=page)


def _written(name: str) -> str:
    return (Path(__file__).with_name("agent_output") / name).read_text()
