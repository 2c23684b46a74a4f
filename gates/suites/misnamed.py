"""Tells a product's own module that is called `tests`, as in a template engine, from a file of tests."""

import posixpath
import re
from collections.abc import Iterable

from gates.languages.base.project_shell import Read
from harness.git.test_paths import is_test

_CHECKS = re.compile(rb"assert|expect\(|\bshould\.")


def is_misnamed_code(path: str, files: Iterable[str], read: Read) -> bool:
    """Whether only its name speaks for tests: it checks nothing, and code beside it imports it."""
    folder, name = posixpath.split(path)
    module, suffix = posixpath.splitext(name)
    if module not in ("test", "tests") or (source := read(path)) is None or _CHECKS.search(source):
        return False
    package = re.escape(posixpath.basename(folder))
    imports = re.compile(
        rf"^\s*from ([\w.]*\b{package}\.|\.)?{module} import |^\s*from \. import .*\b{module}\b"  # Python
        rf"|(from |require\()['\"]\./{module}(\.\w+)?['\"]".encode(),  # JavaScript
        re.M,
    )
    beside = (each for each in files if posixpath.dirname(each) == folder and each.endswith(suffix))
    return any(imports.search(read(each) or b"") for each in beside if not is_test(each))
