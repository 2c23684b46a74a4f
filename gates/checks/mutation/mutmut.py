"""Runs mutmut 3 on a copy of a project, and reads what became of each mutant."""

import json
import posixpath
import re
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError
from pathlib import Path

from gates.core.result import MissingTool, Stopped, Unfinished
from gates.languages.base.project_shell import ProjectShell
from harness.environment.default_python import lend_mutmut, site_packages
from harness.environment.host_tools import host_tools

_START = """
import os, sys
os.chdir(sys.argv.pop(1))
sys.path += [sys.argv.pop(1), sys.argv.pop(1)]  # last, so that the project's own versions win
from mutmut.__main__ import cli
cli()
"""
_UNNOTICED = (0, 5, 33, None)  # mutmut's exit codes: survived, no test reaches it, and never tried
_MUTANTS = "maestro-mutants"
_UNCOVERED = "could not find any test case for any mutant"


@dataclass(frozen=True)
class Mutant:
    path: str
    line: int
    killed: bool
    original: str  # the whole function
    mutated: str


def mutate(project_shell: ProjectShell, functions: dict[str, list[str]], failing: list[str]) -> list[Mutant]:
    """Run mutmut, and return each mutant with whether a test killed it.

    `functions` names those to mutate in each file, as `name` or `Class.method`. The `failing` tests are left out.
    """
    try:
        lent = lend_mutmut(host_tools().default_python)
    except PackageNotFoundError as error:
        raise MissingTool("mutmut is not installed. Add it beside Maestro with `pip install mutmut`.") from error
    local = {posixpath.relpath(path, project_shell.folder): names for path, names in functions.items()}
    copy = Path(tempfile.mkdtemp(dir=project_shell.shell.scratch))
    _lay_out(project_shell, copy, list(local), failing)
    patterns = [f"*.{_mangled(name)}__mutmut_*" for names in local.values() for name in names]
    command = [
        "python",
        "-c",
        _START,
        str(copy),
        str(lent),
        str(site_packages(host_tools().default_python)),
        "run",
        *patterns,
    ]
    try:
        # Clear PYTHONPATH, or tests might import the project's `src` unmutated.
        result = project_shell.run(command, {"PYTHONPATH": ""}, "mutmut")
    except Stopped as cause:
        if not cause.timed_out:
            raise
        cap = f"the cap of {project_shell.timeout:g} s was reached (see qa_gates.timeouts.mutation_test)"
        raise Unfinished(cap) from cause
    mutants = [mutant for path, names in local.items() for mutant in _results(project_shell, copy, path, names)]
    if result.ok or _UNCOVERED in result.output or (not mutants and "nothing matches" in result.output):
        return mutants
    if re.search(r"(ImportError|ModuleNotFoundError).*(libcst|setproctitle|yaml)", result.output):
        raise MissingTool("Maestro's mutmut does not suit this Python. Add `mutmut` to the project's environment.")
    if re.search(r"failed to collect stats|Failed to run clean test", result.output):
        raise MissingTool(f"the tests do not pass under mutmut, even with no mutant: {result.tail(400)}")
    raise RuntimeError(project_shell.failure("mutmut", result).message)


def _lay_out(project_shell: ProjectShell, copy: Path, mutated: list[str], failing: list[str]) -> None:
    """Copy the project and add mutmut's settings, since mutmut writes beside the code and reads settings there."""
    start = "" if project_shell.folder == "." else f"{project_shell.folder}/"
    files = [path.removeprefix(start) for path in project_shell.files if path.startswith(start)]
    for path in files:
        if (content := project_shell.read(start + path)) is not None:
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            (copy / path).write_bytes(content)
    tests = [
        posixpath.relpath(test.partition("::")[0], project_shell.folder) + "".join(test.partition("::")[1:])
        for test in failing
    ]
    sources = {path.partition("/")[0] for path in mutated}
    settings = {
        "source_paths": sorted(sources),
        "only_mutate": mutated,
        "also_copy": sorted({path.partition("/")[0] for path in files} - sources),
        "pytest_add_cli_args": [f"--deselect={test}" if "::" in test else f"--ignore={test}" for test in tests]
        + [f"--ignore={project_shell.local(folder)}" for folder in project_shell.nested],
        "mutants_dir": _MUTANTS,
        "use_git_change_detection": False,
    }
    own = (project_shell.read(f"{start}pyproject.toml") or b"").decode("utf-8-sig")
    rest = re.sub(r"^\[tool\.mutmut\].*?(?=^\[|\Z)", "", own, flags=re.M | re.S)
    table = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items())
    (copy / "pyproject.toml").write_text(f"{rest}\n[tool.mutmut]\n{table}", encoding="utf-8")


def _mangled(name: str) -> str:
    """mutmut's internal name for a function or method."""
    return "xǁ" + name.replace(".", "ǁ") if "." in name else f"x_{name}"


def _results(project_shell: ProjectShell, copy: Path, path: str, names: list[str]) -> Iterator[Mutant]:
    written = [copy / _MUTANTS / f"{path}{end}" for end in ("", ".meta", ".spans")]
    if any(file.resolve() != file for file in written):
        raise RuntimeError(f"a test has put a link in the place of mutmut's results for {path}")
    source, meta, spans = map(project_shell.shell.collect, written)
    if not source or not meta or not spans:
        return
    lines = source.decode().split("\n")
    results = json.loads(meta)
    places = json.loads(spans)["spans"]

    def function(name: str) -> str:
        start, end = places[name]
        return re.sub(r"\bx\w+__mutmut_\w+", "f", textwrap.dedent("\n".join(lines[start - 1 : end])))

    wanted = set(map(_mangled, names))
    for key, code in results["exit_code_by_key"].items():
        name = key.rpartition(".")[2]
        if (stem := name.partition("__mutmut_")[0]) in wanted:
            line = results["source_span_by_key"][key][0]
            yield Mutant(
                project_shell.path(path), line, code not in _UNNOTICED, function(f"{stem}__mutmut_orig"), function(name)
            )
