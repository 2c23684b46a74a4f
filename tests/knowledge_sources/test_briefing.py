"""What an agent is shown of a repository that is too large to show."""

import pytest

from harness import open_harness
from knowledge_sources.context.briefing import brief
from knowledge_sources.context.outline import outline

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
    "shop/CLAUDE.md": "As AGENTS.md says.\n",
    "web/AGENTS.md": "No frameworks.\n",
}


def test_it_fits_its_room_and_leads_with_what_the_task_speaks_of(project):
    about = "Make order_total depend on the datetime by the clock, and export it in shop/__init__.py."
    with open_harness(project.commit(FILES).root) as harness:
        briefing = brief(harness, about, ["shop/**"], room=1000)
    assert list(briefing.contents) == ["shop/__init__.py"]
    assert "shop/orders.py" in {each.path for each in briefing.excerpts}
    assert list(briefing.conventions) == ["AGENTS.md", "shop/AGENTS.md"]
    body = briefing.map.partition("\n")[2]
    assert "401 class DateTime" in body and "def __init__" not in body and ".editorconfig" not in body
    assert len(briefing.map) <= 1000


def test_a_module_comes_before_the_tests_that_are_named_after_it(project):
    tests = {f"tests/help.option.warning{n}.js": "new Option()\n" for n in range(90)}
    project.commit(FILLER | tests | {"lib/option.js": "// padding\n" * 400 + "class Option {}\n"})
    with open_harness(project.root) as harness:
        briefing = brief(harness, "Add Option.deprecated, with a warning in the help.", [], room=1000)
    assert "\nlib/option.js\n" in briefing.map
    assert any(each.path == "lib/option.js" and "class Option" in each.text for each in briefing.excerpts)


def function(name, body):
    return f"def {name}(order):\n    checked = order.copy()\n    {body}\n\n\n"


LARGE = "".join(function(f"step{n}", f"return {n}") for n in range(300))


@pytest.mark.parametrize(
    ("about", "shown"),
    [
        ('Customers are told "Nothing to pay" too soon.', "def refuse("),
        ("`settle` is a cent out.", "def rounded("),  # which it calls
        ("The fault is in app/billing.py:752.", "def step150("),
    ],
)
def test_it_shows_the_function_that_is_quoted_called_or_cited(project, about, shown):
    billing = LARGE + function("refuse", 'raise ValueError("Nothing to pay")') + function("settle", "rounded(checked)")
    files = {"app/billing.py": billing, "app/money.py": LARGE + function("rounded", "return 0"), "CLAUDE.md": "Cents."}
    files |= {f"examples/customer{n}.py": function("pay", "settle(checked)") for n in range(30)}
    with open_harness(project.commit(files).root) as harness:
        briefing = brief(harness, about, [], room=1500)
    assert any(shown in each.text for each in briefing.excerpts), briefing.excerpts
    assert briefing.conventions == {"CLAUDE.md": "Cents."}


@pytest.mark.parametrize(
    ("suffix", "manual", "wanted"),
    [
        (".py", 'def send{n}(a):\n    """{about}"""\n    pass\n\n\n', function("drop", "order.queue.publish(client)")),
        (
            ".js",
            "/** {about} */\nfunction send{n}() {{\n  a;\n}}\n",
            "function drop() {\n  queue.publish(client);\n}\n",
        ),
    ],
)
def test_code_that_does_the_thing_comes_before_prose_that_speaks_of_it(project, suffix, manual, wanted):
    about = "A client that leaves must publish on the queue."
    source = "".join(manual.format(n=n, about=about) for n in range(40)) + wanted
    with open_harness(project.commit(FILLER | {f"app/server{suffix}": source}).root) as harness:
        briefing = brief(harness, about, [], room=400)
    assert any("queue.publish(client)" in each.text for each in briefing.excerpts), briefing.excerpts


def test_one_file_does_not_take_all_the_room(project):
    files = {
        "app/sync.py": "".join(function(f"step{n}", "queue.publish(client)") for n in range(40)),
        "app/other.py": function("leave", "queue.publish(order)"),
    }
    with open_harness(project.commit(FILLER | files).root) as harness:
        briefing = brief(harness, "A client must publish on the queue.", [], room=2000)
    assert {each.path for each in briefing.excerpts} == set(files)


def test_an_outline_keeps_a_pattern_as_it_is_and_leaves_out_an_unpacked_import():
    python = outline("a.py", b"INDENT = compile(r'( *)')\n\n\ndef add(\n    a,\n): pass\n")
    assert [each.heading for each in python] == ["INDENT = compile(r'( *)')", "def add(a, )"]
    assert [each.name for each in outline("a.js", b"const {\n  a\n} = require('a');\nconst b = 1;\n")] == ["b"]
