"""Recognises a repository's test files by their paths."""

import re

_TEST_FILE = re.compile(
    r"(^|/)(tests?|__tests__|__mocks__|__snapshots__|specs?|e2e|cypress|testdata)/|(^|/)(test_[^/]*|tests?|conftest)\.\w+$"
    r"|[._-]tests?\.\w+$|[._-](spec|cy)s?\.(?!py$)\w+$|Tests?(/|\.\w+$)"
)


def is_test(path: str) -> bool:
    """Whether the file holds tests, or their data and helpers."""
    return bool(_TEST_FILE.search(path))
