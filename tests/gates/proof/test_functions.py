"""Which functions a change touches, and what emptying does to them."""

import asyncio
import subprocess

import pytest

from gates.checks.proof.functions import changed_functions, edited, functions_of, outside_functions
from gates.checks.syntax import parse_errors
from tests.kit import needs

PYTHON = '''\
def plain(n):
    """Doubles.

    >>> plain(1)
    """
    return n * 2


def one_line(n): return n


def numbers():
\tyield 1


async def later():
    return 1


class Cart:
    @property
    def size(self):
        def inner():
            return 3
        return inner()
'''
SCRIPT = """\
function plain(n) { return n * 2 }
const arrow = (n) => ({ n: [n].map((each) => each) });
function* numbers() { yield 1; }
class Base { constructor() { this.base = 1 } }
class Cart extends Base { constructor() { super()
  this.n = 1 } set size(n) { this.n = n; } }
"""


def emptied(path, source, only=None):
    functions = [each for each in functions_of(path, source.encode()) if only in (None, each.name)]
    return edited(source.encode(), [edit for each in functions for edit in each.to_empty]).decode()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_emptied_python_function_keeps_its_kind_and_its_docstring(newline):
    names = {}
    exec(emptied("a.py", PYTHON.replace("\n", newline)), names)
    results = names["plain"](2), names["one_line"](2), asyncio.run(names["later"]()), names["Cart"]().size
    assert results == (None,) * 4 and list(names["numbers"]()) == [] and ">>>" in names["plain"].__doc__


@needs("node")
def test_an_emptied_javascript_function_does_nothing():
    probe = "const cart = new Cart(); cart.size = 5; console.log(plain(1), arrow(1), [...numbers()], cart.n)"
    ran = subprocess.run(["node", "-e", emptied("a.js", SCRIPT) + probe], capture_output=True, text=True)
    assert ran.stdout == "undefined undefined [] undefined\n", ran.stderr


def test_emptied_typescript_still_parses():
    source = SCRIPT + "export const Page = <T,>(item: T): string => String(item);\n"
    assert not parse_errors("a.tsx", emptied("a.tsx", source).encode())


@pytest.mark.parametrize(
    ("path", "old", "edit", "names"),
    [
        ("a.py", PYTHON, ("n * 2", "n * 3"), ["plain"]),
        ("a.py", PYTHON, ("return 3", "return 4"), ["Cart.size.inner"]),
        ("a.py", PYTHON, ("@property", "@staticmethod"), ["Cart.size"]),
        ("a.py", PYTHON, ("Doubles.", "Twice."), []),
        ("a.py", PYTHON, ("n * 2", "n*2  # twice"), []),
        ("a.js", SCRIPT, ("=> each", "=> each + 1"), ["arrow"]),
        ("a.js", SCRIPT, ("this.n = n", "this.n = 0"), ["Cart.size"]),
        ("a.js", "app.get('/', (req, res) => { res.send(1) });\n", ("1", "2"), ["(the function at line 1)"]),
    ],
)
def test_only_the_innermost_function_whose_code_differs_has_changed(path, old, edit, names):
    assert [each.name for each in changed_functions(path, old.encode(), old.replace(*edit).encode())] == names


def test_the_call_that_registers_a_function_is_no_code_outside_functions():
    source = b"const LIMIT = 5\napp.get('/total', function (request) {})\ncli.command('sum').action(() => {})\n"
    assert outside_functions("app.js", source) == ("const", "LIMIT", "=", "5")
