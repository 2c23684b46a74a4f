"""Tells a product's own module that is called `tests`, as in a template engine, from a file of tests."""

import posixpath
import re
from collections.abc import Iterable

from gates.core.test_results import TestRun
from gates.languages.base.project_shell import Read
from harness.git.test_paths import is_test

_CHECKS = re.compile(rb"assert|expect\(|\bshould\.")


def looks_like_code(path: str, files: Iterable[str], read: Read) -> bool:
    """Whether it is called `test` or `tests`, though it holds no assertion and code beside it imports it."""
    folder, name = posixpath.split(path)
    module, suffix = posixpath.splitext(name)
    if module not in ("test", "tests") or (source := read(path)) is None or _CHECKS.search(source):
        return False
    packages = [rf"([\w.]+\.)?{re.escape(posixpath.basename(folder))}\."] if folder else []
    before = "|".join([*packages, r"\.?"])
    imports = re.compile(
        rf"^\s*from ({before}){module} import |^\s*from \. import .*\b{module}\b"  # Python
        rf"|(from |require\()['\"]\./{module}(\.\w+)?['\"]".encode(),  # JavaScript
        re.M,
    )
    beside = (each for each in files if posixpath.dirname(each) == folder and each.endswith(suffix))
    return any(imports.search(read(each) or b"") for each in beside if not is_test(each))


def holds_no_test(path: str, run: TestRun) -> bool:
    """Whether the run names its tests, and none of them is in this file.

    One that fails does not count, since a runner may take a function such as `test_odd(value)` for a test.
    """
    own = [id for id in run.having("passed", "flaky", "skipped") if run.cases[id].path == path]
    return run.itemised and bool(run.having("passed")) and not own
