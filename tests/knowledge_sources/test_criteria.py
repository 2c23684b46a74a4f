"""A criterion whose tests were all skipped is told from one that ran some, by the runners' real output."""

import subprocess
import sys

import pytest

from knowledge_sources.verification.criteria import skipped_every_test
from tests.kit import needs

PYTHON = (
    "test_a.py",
    "import unittest\n\n\nclass A(unittest.TestCase):\n    def test_a(self):\n        self.skipTest('no')\n",
    "\n    def test_b(self):\n        pass\n",
)
NODE = ("a.test.js", 'require("node:test")("a", { skip: true });\n', 'require("node:test")("b", () => {});\n')


@pytest.mark.parametrize(
    ("command", "source"),
    [
        ([sys.executable, "-m", "pytest", "-q"], PYTHON),
        ([sys.executable, "-m", "unittest"], PYTHON),
        pytest.param(["node", "--test"], NODE, marks=needs("node")),
    ],
)
def test_a_runner_that_skipped_every_test(tmp_path, command, source):
    name, skipped, passing = source

    def output(text):
        (tmp_path / name).write_text(text)
        return subprocess.run(command, cwd=tmp_path, stdout=-1, stderr=subprocess.STDOUT, text=True, check=True).stdout

    assert skipped_every_test(output(skipped)) and not skipped_every_test(output(skipped + passing))


def test_another_program_may_say_that_it_skipped_something():
    assert not skipped_every_test("Imported 5 rows, 3 skipped in 0.2s\n")
