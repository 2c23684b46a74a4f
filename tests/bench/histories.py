"""A small history of our own, for the miner and the loader."""

from tests.kit import Project


def version(n, test, more=""):
    sources = dict.fromkeys(("a.py", "lib/b.py", "lib/c.py"), f"N = {n}\n")
    return sources | {
        "tests/test_n.py": f"import a\n\n\ndef test_old():\n    pass\n\n\ndef test_n():\n    assert {test}\n{more}"
    }


def from_zero_to_one(clones, more=""):
    project = Project(clones / "some__project").commit({**version(0, "a.N == 0"), "old.txt": "x"})
    return project.commit({**version(1, "a.N == 1", more), "old.txt": None})
