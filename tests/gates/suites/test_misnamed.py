"""Which modules called `tests` may be the product's own, by reading alone."""

import pytest

from gates.suites.misnamed import looks_like_code

PLAIN = "def test_odd(n):\n    return n % 2\n"


@pytest.mark.parametrize(
    ("path", "source", "neighbour", "expected"),
    [
        ("app/tests.py", PLAIN, "from .tests import test_odd\n", True),
        ("src/app/tests.py", PLAIN, "from app.tests import test_odd\n", True),
        ("app/tests.py", PLAIN, "from . import filters, tests\n", True),
        ("tests.py", PLAIN, "from tests import test_odd\n", True),
        ("app/tests.js", "exports.a = 1;\n", "const tests = require('./tests');\n", True),
        ("app/tests.py", PLAIN, "import os\n", False),
        ("app/test.py", PLAIN, "from django.test import Client\n", False),
        ("test.py", PLAIN, "from django.test import Client\n", False),
        ("app/tests.py", "def test_odd():\n    assert 1 % 2\n", "from .tests import *\n", False),
        ("tests/tests.py", PLAIN, "from .tests import test_odd\n", False),
    ],
)
def test_it_must_be_imported_by_code_and_assert_nothing(path, source, neighbour, expected):
    folder, slash, name = path.rpartition("/")
    files = {path: source.encode(), f"{folder}{slash}main{name[-3:]}": neighbour.encode()}
    assert looks_like_code(path, files, files.get) is expected
