"""The scripted replies of the demo. The front-end agent forgets an import, so a gate sends its work back."""

from pathlib import Path

from controller.demo.scripted_model import Script, by_opening, call

_IMPORT = "from api.pricing import order_total\n"

_PLAN = call(
    "submit_plan",
    tasks=[
        {
            "id": "T1",
            "description": "Price an order in the API",
            "assignee": "backend_agent",
            "scope": ["src/api/**", "tests/api/**"],
            "checks": ["python -m pytest -q tests/api/test_pricing.py"],
        },
        {
            "id": "T2",
            "description": "Show the total on the order page",
            "assignee": "frontend_agent",
            "scope": ["src/ui/**", "tests/ui/**"],
            "checks": ["python -m pytest -q tests/ui/test_total.py"],
            "criteria": ["The page takes the total from the API, and does no pricing itself"],
        },
    ],
    contracts=[
        {
            "id": "C1",
            "name": "Pricing",
            "owner": "backend_agent",
            "consumers": ["frontend_agent"],
            "definition": {
                "symbols": [
                    {
                        "module": "api.pricing",
                        "signature": "def order_total(order_id: str) -> int",
                        "description": "Whole cents. A line of ten or more items costs 10% less, rounded down.",
                        "examples": [">>> order_total('A1')\n2691"],
                    }
                ]
            },
        }
    ],
)


def demo_script() -> Script:
    def written(name: str) -> str:
        return (Path(__file__).with_name("written") / name).read_text()

    page = written("order_page.py")
    judgement = {"met": True, "reason": "src/ui/order_page.py calls order_total and only formats its result."}
    return by_opening(
        {
            "You plan work": [call("read_file", path="src/api/orders.py"), _PLAN],
            "You review": [call("submit_review", criteria=[judgement], approve=True)],
            "You are backend_agent": [
                call("write_file", path="src/api/pricing.py", content=written("pricing.py")),
                call("write_file", path="tests/api/test_pricing.py", content=written("test_pricing.py")),
                call("run", command="python -m pytest -q tests/api"),
                call(
                    "write_note",
                    topic="rounding",
                    note="The discount is rounded down for each line, not for the order.",
                ),
                call("finish", summary="Add order_total, with the bulk discount and its tests."),
            ],
            "the last one was sent back": [
                call("write_file", path="src/ui/order_page.py", content=page),
                call("finish", summary="Show the order's total under its lines."),
            ],
            "You are frontend_agent": [
                call("read_contract", id="C1"),
                call("write_file", path="src/ui/order_page.py", content=page.replace(_IMPORT, "")),
                call("write_file", path="tests/ui/test_total.py", content=written("test_total.py")),
                call("finish", summary="Show the order's total under its lines."),
            ],
        }
    )
