"""What the guards of all languages share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches

from gates.core.checkout import Checkout
from gates.core.context import GateContext
from gates.core.projects import is_test
from gates.core.result import Finding
from gates.languages.base.project_shell import upwards
from harness.git.patterns import covers

_FOR_DEVELOPERS = re.compile(
    r"(^|/)(\.[^/]+|docs?|examples?|samples?|demos?|scripts?|tools?|tooling|bench\w*|perf|dev\w*|ci|build|notebooks?"
    r"|[\w-]*test[\w-]*|mocks?|fixtures|stories|seed\w*|playground)/"
    r"|(^|/)(\.[^/]+|(setup|noxfile|fabfile|factories|testing|mocks?|seeds?|build|hatch_build|gulpfile|[gG]runtfile)\.\w+"
    r"|(dev|development|local)\.py|setupTests\.\w+|test[-_]?[uU]til\w*\.\w+)$"
    r"|\.(config|conf|setup|stories|bench|d)(\.\w+)+$|^tasks\.py$"
)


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


def undeclared(path: str, line: int, name: str, fault: str, manifest: str) -> Finding:
    message = f"The package `{name}` {fault}. Declare it as a dependency in {manifest}, or do without it."
    return Finding(path=path, line=line, message=message, subject=name)


def is_shipped(path: str) -> bool:
    """Whether the file runs where the project is installed, as against a test, a script or a tool's settings."""
    return not is_test(path) and not _FOR_DEVELOPERS.search(path)


def is_example(path: str) -> bool:
    """Whether the file is in an examples folder, where it may use a package that the project does not depend on."""
    return path.startswith(("examples/", "example/", "samples/"))


def generated(tree: Checkout, path: str) -> bool:
    """Whether git ignores the path. A build may make it, so its absence from the tree says nothing."""
    for file in upwards(path.rpartition("/")[0], ".gitignore"):
        lines = (tree.read(file) or b"").decode("utf-8-sig", errors="replace").splitlines()
        with suppress(ValueError):  # git passes over a pattern that is not valid
            if lines and covers(lines, path.removeprefix(file.removesuffix(".gitignore"))):
                return True
    return False
