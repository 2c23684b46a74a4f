"""What `contracts check` and the gate hold against a tree, and against whom."""

from types import SimpleNamespace

import pytest

from gates.contracts.check import check
from tests.gates.contracts.trees import dedented

API = """from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()

class Order(BaseModel):
    sku: str
    quantity: int = 1

class Total(BaseModel):
    cents: int

@app.post("/api/orders")
def add(order: Order): ...

@app.get("/api/orders/latest")
def latest(): ...

@app.get("/api/orders/{id}")
def one(id): ...

@app.get("/api/orders/{id}/total")
def total(id) -> Total: ...

@app.get("/{page:path}")
def front_end(page): ...
"""
UI = """export const add = (sku) => axios.post("/api/orders", { sku });
export const latest = () => axios.get("/api/orders/latest");
export const total = async (id) => (await axios.get(`/api/orders/${id}/total`)).data.cents;
export const rate = () => fetch("https://rates.example.com/api/latest");
export const pay = () => axios.post(`${process.env.PAYMENTS_URL}/v2/charges`);
"""
SHOP = {
    "api.py": API,
    "ui.js": UI,
    "pricing.py": "def price(cents: int, count: int = 1) -> int: ...\n",
    "till.py": "from pricing import price\n\nprint(price(5, count=2))\n",
    "events.py": "from pydantic import BaseModel\n\nclass Paid(BaseModel):\n    id: str\n",
    "money.ts": "export function show(cents: number): string {}\nexport interface Money { cents: number }\n",
}
CONTRACT = {
    "id": "C1",
    "owner": "backend_agent",
    "schema": {
        "endpoints": [
            {"method": "POST", "path": "/api/orders", "request": {"sku": "string", "quantity": "int?"}},
            {"path": "/api/orders/{order}/total", "response": {"cents": "int"}},
        ],
        "symbols": [
            {"module": "pricing", "signature": "def price(cents: int, count: int = 1) -> int"},
            {"module": "money", "signature": "function show(cents: number): string"},
            {"module": "money", "signature": "interface Money { cents: number }"},
        ],
        "messages": [{"channel": "paid", "payload": {"id": "string"}, "model": "events.Paid"}],
    },
}


def checked(files, base=None, contracts=()):
    def checkout(id, files):
        content = {path: text.encode() for path, text in dedented(files).items()}
        return SimpleNamespace(id=id, files=sorted(content), read=content.get)

    changed = [path for path in {*files, *(base or ())} if files.get(path) != (base or {}).get(path)]
    trees = {"head": checkout("head", files), "base": base and checkout("base", base)}
    return check(SimpleNamespace(**trees, changed=changed, cache={}, contracts=contracts))


def edited(path, old, new):
    assert old in SHOP[path]
    return SHOP | {path: SHOP[path].replace(old, new)}


def test_a_sound_tree_passes_beside_outside_services_and_a_catch_all():
    report = checked(SHOP, contracts=[CONTRACT])
    assert (report.violations, report.matched, report.unchecked) == ([], 3, [])


@pytest.mark.parametrize(
    ("edit", "kind", "place", "culprit", "words"),
    [
        (("ui.js", "orders/${id}/total", "order/total"), "unserved_call", "ui.js:3", "ui.js", "/total (api.py:22)"),
        (("ui.js", 'post("/api/orders', 'put("/api/orders'), "wrong_method", "ui.js:1", "ui.js", "POST /api/orders"),
        (("ui.js", "{ sku }", "{ item: sku }"), "newly_required", "ui.js:1", "ui.js", "sku is required"),
        (("api.py", "/total", "/sum"), "unserved_call", "ui.js:3", "api.py", "/sum (api.py:22)"),
        (("api.py", "app.post", "app.put"), "wrong_method", "ui.js:1", "api.py", "PUT /api/orders (api.py:13)"),
        (("api.py", '@app.get("/api/orders/latest")', ""), "unserved_call", "ui.js:2", "api.py", "Before this change"),
        (("api.py", "int = 1", "int"), "newly_required", "ui.js:1", "api.py", "quantity is required"),
        (("api.py", "cents: int", "amount: int"), "removed", "ui.js:3", "api.py", "cents is missing"),
        (("api.py", 'post("/api/orders', 'get("/api/{a}/latest'), "shadowed_route", "api.py:16", "api.py", "api.py:13"),
        (("pricing.py", "def", "async def"), "sync_to_async", "till.py:3", "pricing.py", "not awaited"),
        (("pricing.py", "count", "many"), "removed", "till.py:3", "pricing.py", "no longer takes count"),
        (("pricing.py", "= 1", "= 1, *, tax: int"), "newly_required", "till.py:3", "pricing.py", "tax"),
    ],
)
def test_with_no_contract_a_change_is_held_to_its_other_side(edit, kind, place, culprit, words):
    found = checked(edited(*edit), SHOP).violations[0]
    assert (found.kind, f"{found.file}:{found.line}", found.culprit) == (kind, place, culprit)
    assert words in found.message


@pytest.mark.parametrize(
    ("edit", "kind", "words"),
    [
        (("api.py", "/total", "/sum"), "missing", "the nearest is GET /api/orders/{id}/sum"),
        (("api.py", "cents: int", "cents: str"), "differs", "cents is string, not integer"),
        (("api.py", "cents: int", "amount: int"), "removed", "cents is missing"),
        (("api.py", "int = 1", "int"), "newly_required", "quantity is newly required"),
        (("api.py", "cents: int", "cents: int\n    paid: bool"), "unversioned_change", "adds paid"),
        (("pricing.py", "price", "prices"), "missing", "the nearest is prices"),
        (("pricing.py", "def", "async def"), "sync_to_async", "it is async"),
        (("pricing.py", "-> int", "-> float"), "differs", "it gives float"),
        (("pricing.py", "int = 1", "int"), "newly_required", "count is newly required"),
        (("money.ts", "(cents: number)", "(cents: number, unit: string)"), "newly_required", "unit"),
        (("money.ts", "export function", "function"), "missing", "does not export show"),
        (("money.ts", "{ cents:", "{ amount:"), "removed", "cents is missing"),
        (("events.py", "id: str", "id: int"), "differs", "the field id is integer"),
    ],
)
def test_an_interface_changes_only_after_its_contract(edit, kind, words):
    (found,) = [
        each for each in checked(edited(*edit), SHOP, [CONTRACT]).violations if each.kind == kind and each.owner
    ]
    assert (found.owner, found.culprit) == ("backend_agent", edit[0])
    assert words in found.message
    assert "must first publish version 2" in found.message


def test_a_contract_that_is_edited_to_agree_needs_a_new_version():
    tree = edited("events.py", "id: str", "id: int")
    schema = CONTRACT["schema"] | {"messages": [{"channel": "paid", "payload": {"id": "int"}, "model": "events.Paid"}]}
    bent = CONTRACT | {"schema": schema, "before": CONTRACT}
    assert [each.kind for each in checked(tree, SHOP, [bent]).violations] == ["unversioned_change"]
    assert checked(tree, SHOP, [bent | {"version": 2}]).violations == []


def test_what_a_deprecated_contract_has_may_be_removed():
    assert checked(SHOP | {"money.ts": ""}, SHOP, [CONTRACT | {"deprecated": True}]).violations == []


def test_a_fault_that_the_base_has_is_known_and_not_new():
    broken = edited("ui.js", "/total", "/sum")
    report = checked(broken | {"ui.js": "\n" + broken["ui.js"] + "// moved\n"}, broken)
    assert (report.violations, [each.kind for each in report.known]) == ([], ["unserved_call"])


def test_a_new_caller_of_a_wrapper_is_checked_though_it_does_not_look_like_a_request():
    base = SHOP | {"talk.js": "export const talk = (path) => fetch(`/api/${path}`);", "b.js": ""}
    (found,) = checked(base | {"b.js": 'import { talk } from "./talk";\ntalk("order/latest");'}, base).violations
    assert (found.kind, found.file, found.line) == ("unserved_call", "b.js", 2)


def test_a_call_that_unseen_code_may_serve_is_no_violation():
    mounted = SHOP | {"api.py": API.replace("app = FastAPI()", 'app = FastAPI()\napp.mount("/api/admin", admin())')}
    found = checked(mounted | {"more.js": 'fetch("/api/admin/users");\nfetch("/api/admins");'}).violations
    assert [(each.file, each.line) for each in found] == [("more.js", 2)]
