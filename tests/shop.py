"""A small project for the rule of DONE: `total(199, 3)` is 597, and a test says so."""

CODE = "def total(cents, count):\n    return cents * count\n"
TEST = "from shop import total\n\n\ndef test_total():\n    assert total(199, 3) == 597\n"
SHOP = {"pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n', "shop.py": CODE, "tests/test_shop.py": TEST}

DISCOUNT = "\n\ndef discount(cents):\n    return cents * 9 // 10\n"
STUB = "\n\ndef discount(cents):\n    raise NotImplementedError\n"
REFACTORED = CODE.replace("cents * count", "count * cents")
FEE = {"shop.py": CODE.replace("* count", "* count + 50"), "tests/test_shop.py": TEST.replace("597", "647")}

GOLDEN_TEST = (
    "from pathlib import Path\n\nfrom shop import total\n\n\ndef test_total():\n"
    "    assert str(total(199, 3)) == Path({path!r}).read_text()\n"
)


def new_test(body, imports="from shop import discount", path="tests/test_discount.py"):
    return {path: f"{imports}\n\n\ndef test_discount():\n    {body}\n".lstrip()}


WITH_DISCOUNT = {"shop.py": CODE + DISCOUNT} | new_test("assert discount(100) == 90")


def golden(path):
    """The base, and a change that breaks `total`, rewrites its golden file, and adds an unrelated feature."""
    base = SHOP | {"tests/test_shop.py": GOLDEN_TEST.format(path=path), path: "597"}
    return base, WITH_DISCOUNT | {"shop.py": CODE.replace("*", "+") + DISCOUNT, path: "202"}
