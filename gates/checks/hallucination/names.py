"""What the guards of all languages share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches

from gates.core.checkout import Checkout
from gates.core.context import GateContext
from gates.core.result import Finding
from gates.languages.base.project_shell import upwards
from harness.git.patterns import covers


class Guard(ABC):
    def __init__(self, ctx: GateContext) -> None:
        self.ctx = ctx
        self.unchecked: set[str] = set()  # packages and headers that may well exist, but are not here

    @abstractmethod
    def check(self, tree: Checkout, files: list[str]) -> list[Finding]: ...


def invented(path: str, line: int, name: str, fault: str, real: Iterable[str] = ()) -> Finding:
    """A finding that suggests the nearest of the `real` names."""
    spellings = {each.lower(): each for each in sorted(real) if each != name and (each[:1] != "_" or name[:1] == "_")}
    close = get_close_matches(name.lower(), spellings, n=5)
    nearest = [each for each in close if name.lower().startswith(each) or each.startswith(name.lower())]
    nearest = nearest or get_close_matches(name.lower(), close, cutoff=0.75)
    hint = f" Did you mean `{spellings[nearest[0]]}`?" if nearest else ""
    return Finding(path=path, line=line, message=f"{fault}.{hint}", subject=name)


def is_example(path: str) -> bool:
    """An example may use a package that the project does not depend on."""
    return path.startswith(("examples/", "example/", "samples/"))


def generated(tree: Checkout, path: str) -> bool:
    """Whether git ignores the path. A build may make it, so its absence from the tree says nothing."""
    for file in upwards(path.rpartition("/")[0], ".gitignore"):
        lines = (tree.read(file) or b"").decode("utf-8-sig", errors="replace").splitlines()
        with suppress(ValueError):  # git passes over a pattern that is not valid
            if lines and covers(lines, path.removeprefix(file.removesuffix(".gitignore"))):
                return True
    return False
