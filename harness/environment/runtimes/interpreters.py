"""The Python, the Node and the other tools that a project asks for: this machine's if it fits, else conda-forge's."""

import re
import shutil
import sys
from pathlib import Path

from blackboard.errors import UsageError
from harness.egress.network import Log
from harness.environment.declared.description import CONFIG, DeclaredEnvironment, Fact
from harness.environment.declared.versions import NODE_PACKAGE_TOOLS
from harness.environment.runtimes.programs import LentPrograms, fetched, linked, on_machine
from harness.environment.runtimes.ranges import admits, admits_series

OWN_PYTHON = Path(sys.executable)
_NODE_MAJORS = ("22", "24", "20", "18", "26", "16", "14", "12", "10", "28")  # long-term releases, the safest first
_PYTHON_MINORS = range(7, 20)  # The hooks that report each test need 3.7.
_OLDEST_PYTHON = f"3.{_PYTHON_MINORS[0]}"


def python_for(declared: DeclaredEnvironment, required: str) -> Path:
    """Maestro's own Python if the project allows it, or else the nearest that it does."""
    fact = declared.tools.get("python") or Fact(value="", source="the project's manifest")
    own = sys.version_info
    series = [f"3.{minor}" for minor in sorted(_PYTHON_MINORS, key=lambda minor: abs(minor - own.minor - 0.1))]
    if fact.source != CONFIG and not any(admits_series(each, fact.value) for each in series):
        fact = Fact(value=_OLDEST_PYTHON, source=fact.source)  # for a CI that has not been touched for years
    for ranges in _by_priority(fact, required):
        if all(admits(wanted, f"3.{own.minor}.{own.micro}") for wanted in ranges):
            return OWN_PYTHON
        for each in (each for each in series if admits_series(each, *ranges)):
            found = on_machine(f"python{each}")
            if found and all(admits(wanted, found[1]) for wanted in ranges):
                return found[0]
            exact = fact.value if fact.source == CONFIG and re.fullmatch(r"[\d.]+", fact.value) else ""
            return fetched(f"python={max(exact, each, key=len)}", fact.source) / "bin" / f"python{each}"
    wanted = fact.value if fact.source == CONFIG else required or fact.value
    raise UsageError(f"Maestro supplies Python {_OLDEST_PYTHON} and newer, and not {wanted}. Set `tools`.")


def node_for(declared: DeclaredEnvironment, required: str) -> LentPrograms:
    """The Node to add to the project's commands. Empty if this machine's fits, as every command already has that."""
    fact = declared.tools.get("nodejs") or Fact(value="", source="package.json")
    found = on_machine("node")
    for ranges in _by_priority(fact, required):
        if found and all(admits(wanted, found[1]) for wanted in ranges):
            return LentPrograms()
        if fact.source == CONFIG and re.fullmatch(r"[\d.]+", fact.value):
            return _from_conda(f"nodejs={fact.value}", fact.source)
        # conda-forge lacks most odd releases, so the long-term release that followed stands in for one.
        fitting = [major for major in _NODE_MAJORS if admits_series(major, *ranges)]
        fitting += [major for major in _NODE_MAJORS if admits_series(str(int(major) - 1), *ranges)]
        if fitting:
            return _from_conda(f"nodejs={fitting[0]}", fact.source)
    return LentPrograms() if found else _from_conda(f"nodejs={_NODE_MAJORS[0]}", fact.source)


def other_tools(declared: DeclaredEnvironment, log: Log) -> LentPrograms:
    """Supply the declared tools that are neither a runtime nor a Node package manager.

    A tool that cannot be fetched raises UsageError if the config names it, and is otherwise only logged.
    """
    lent = LentPrograms()
    for name, fact in declared.tools.items():
        if name not in ("python", "nodejs", *NODE_PACKAGE_TOOLS):
            try:
                lent += tool(name, fact.value, fact.source)
            except UsageError as error:
                if fact.source == CONFIG:
                    raise
                log("PROGRAM", name, status="failed", error=str(error))
    return lent


def tool(name: str, versions: str, needed_by: str) -> LentPrograms:
    """Supply a tool from conda-forge, unless any version will do and the system has a program of that name.

    An agent may have chosen the name, so no program of this machine is run to learn its version, or newly mounted. uv
    is the one exception.
    """
    if name == "uv" and (found := on_machine(name)) and admits(versions, found[1]):
        with (real := found[0].resolve()).open("rb") as file:
            if file.read(2) != b"#!":  # a version switcher's script would not work in the sandbox
                return linked({name: real}, [real])
    if not versions and name != "uv" and shutil.which(name, path="/usr/local/bin:/usr/bin"):
        return LentPrograms()
    return _from_conda(f"{name}={versions}" if versions[:1].isdigit() else name + versions, needed_by)


def _from_conda(package: str, needed_by: str) -> LentPrograms:
    prefix = fetched(package, "the config" if needed_by == CONFIG else needed_by)
    programs = [each for each in prefix.glob("bin/*") if not re.match(r"(python|pip|pydoc|idle)[\d.]*(-|$)", each.name)]
    return linked({each.name: each for each in programs}, [prefix])


def _by_priority(fact: Fact, required: str) -> list[list[str]]:
    """The sets of version ranges to try, best first. A version must be in every range of a set.

    A version in the config overrides all else. Otherwise the declared range and the `required` one are tried together,
    and then the required one alone.
    """
    if fact.source == CONFIG and fact.value:
        return [[fact.value]]
    return [[fact.value, required], [required]] if required else [[fact.value]]
