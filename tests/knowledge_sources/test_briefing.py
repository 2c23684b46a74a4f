"""What an agent is shown of a repository that is too large to show."""

from harness import open_harness
from knowledge_sources.context.briefing import brief

FILLER = {
    f"shop/part{n}.py": f"class Part{n}:\n    def __init__(self):\n        pass\n\n" + "# padding\n" * 400
    for n in range(200)
}
FILES = FILLER | {
    "AGENTS.md": "Never use tabs.\n",
    ".editorconfig": "root = true\n",
    "docs/ordering.md": "Orders have totals.\n",
    "shop/AGENTS.md": "Money is in cents.\n",
    "shop/__init__.py": "",
    "shop/orders.py": "def order_total(order):\n    return 0\n",
    "shop/clock.py": "# padding\n" * 400 + "class DateTime:\n    pass\n",
    "web/AGENTS.md": "No frameworks.\n",
}


def test_it_fits_its_room_and_leads_with_what_the_task_speaks_of(project):
    about = "Make order_total depend on the datetime by the clock, and export it in shop/__init__.py."
    with open_harness(project.commit(FILES).root) as harness:
        briefing = brief(harness, about, ["shop/**"], room=1000)
    assert set(briefing.contents) == {"shop/__init__.py", "shop/orders.py"}
    assert list(briefing.conventions) == ["AGENTS.md", "shop/AGENTS.md"]
    body = briefing.map.partition("\n")[2]
    assert "401 class DateTime" in body and "def __init__" not in body and ".editorconfig" not in body
    assert len(briefing.map) <= 1000


def test_a_module_comes_before_the_tests_that_are_named_after_it(project):
    tests = {f"tests/help.option.warning{n}.js": "new Option()\n" for n in range(90)}
    project.commit(FILLER | tests | {"lib/option.js": "// padding\n" * 400 + "class Option {}\n"})
    with open_harness(project.root) as harness:
        briefing = brief(harness, "Add Option.deprecated, with a warning in the help.", [], room=1000)
    assert "lib/option.js\n  401 class Option" in briefing.map
