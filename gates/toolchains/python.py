"""Python: ruff, byte-compilation and pytest."""

import json
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from junitparser import JUnitXml

from gates.result import Finding, Skipped
from gates.testrun import Case, TestRun
from gates.toolchains.protocol import Site
from harness.sandbox.machine import machine

_PLAIN_ERRORS = "E9,F"  # for a project that has chosen no rules: mistakes, and no matters of style
_FILES_AT_ONCE = 500
_NO_TESTS = 5  # pytest's exit code
_IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import[ \t]+\(?\s*([\w, ]+)|import[ \t]+([\w.]+))", re.M)
_COMPILE = """
import json, sys
found = []
for path in json.load(open(sys.argv[1])):
    try:
        compile(open(path, "rb").read(), path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        found.append([path, getattr(error, "lineno", 0) or 0, getattr(error, "msg", str(error))])
json.dump(found, open(sys.argv[2], "w"))
"""


class Python:
    name = "python"
    suffixes: tuple[str, ...] = (".py", ".pyi")
    needs_manifest = False

    def is_manifest(self, name: str) -> bool:
        return name in ("pyproject.toml", "setup.py")

    def syntax(self, site: Site, files: list[str]) -> list[Finding]:
        ruff = str(machine().toolbox / "bin" / "ruff")
        found = self.ruff(site, files, ruff, "--isolated", "--select", "E9", "--target-version", "py314")
        return [finding for finding in found if finding.subject == "invalid-syntax"]

    def lint(self, site: Site, files: list[str]) -> list[Finding]:
        rules = [] if _configures_ruff(site) else ["--isolated", "--select", _PLAIN_ERRORS, "--target-version", "py314"]
        return self.ruff(site, files, "ruff", "--force-exclude", *rules)

    def ruff(self, site: Site, files: list[str], program: str, *options: str) -> list[Finding]:
        report, found = site.shell.scratch / "ruff.json", []
        for start in range(0, len(files), _FILES_AT_ONCE):
            output = ["--output-format", "json", "--output-file", str(report)]
            batch = map(site.local, files[start : start + _FILES_AT_ONCE])
            result = site.run([program, "check", "--no-cache", "--no-fix", *output, *options, *batch])
            written = site.shell.collect(report)
            if not written or result.exit_code > 1:
                raise RuntimeError(site.failure("ruff", result).message)
            found += [
                Finding(
                    path=site.path(item["filename"]),
                    line=item["location"]["row"],
                    message=f"{item['code']}: {item['message']}",
                    subject=item["code"] or "",
                )
                for item in json.loads(written)
            ]
        return found

    def build(self, site: Site, files: list[str]) -> list[Finding]:
        if not files:
            raise Skipped("no source file changed")
        listing = site.shell.give(
            "sources.json", json.dumps([site.local(f) for f in files if site.read(f) is not None])
        )
        report = site.shell.scratch / "compiled.json"
        result = site.run(["python", "-I", "-S", "-W", "ignore", "-c", _COMPILE, str(listing), str(report)])
        if not (written := site.shell.collect(report)):
            return [site.failure("byte-compilation", result)]
        return [Finding(path=site.path(path), line=line, message=text) for path, line, text in json.loads(written)]

    def test(self, site: Site) -> TestRun:
        report = site.shell.scratch / "pytest.xml"
        result = site.run(
            ["python", "-m", "pytest", "-q", "--tb=short", "--maxfail=0", "--continue-on-collection-errors"]
            + ["--rootdir=.", f"--junitxml={report}", "-o", "junit_family=xunit1", "-o", "cache_dir=~/pytest"]
            + [f"--ignore={site.local(folder)}" for folder in site.nested]
        )
        run = TestRun()
        for suite in JUnitXml.fromstring(written) if (written := site.shell.collect(report)) else ():
            for test in suite:
                run.add(*_case(site, test))
        if (
            result.exit_code == _NO_TESTS
            or (run.cases and result.ok)
            or (run.having("failed") and result.exit_code == 1)
        ):
            return run
        if result.ok:  # it was made to exit before it reported, which proves nothing
            return TestRun()
        return site.as_one_test("pytest", result)


def _configures_ruff(site: Site) -> bool:
    folders = [PurePosixPath(site.folder), *PurePosixPath(site.folder).parents]
    return any(
        {str(folder / "ruff.toml"), str(folder / ".ruff.toml")} & site.files
        or b"[tool.ruff" in (site.read(str(folder / "pyproject.toml")) or b"")
        for folder in folders
    )


def _case(site: Site, test: Any) -> tuple[str, Case]:
    # `file` is where the test is defined; `classname` is the dotted path of the file that collected it, then classes.
    dotted = (test.classname or test.name).split(".")
    splits = ((site.path("/".join(dotted[:end]) + ".py"), dotted[end:]) for end in range(len(dotted), 0, -1))
    defined = site.path(test._elem.get("file", "")), [test.classname]
    path, classes = next(((path, rest) for path, rest in splits if path in site.files), defined)
    id = "::".join([path, *classes, test.name]) if test.classname else path
    faults = [result for result in test.result if type(result).__name__ != "Skipped"]
    if not faults:
        return id, Case(path=path, outcome="skipped" if test.result else "passed")
    trace = faults[0].text or ""
    places = site.places(trace)
    stated = [line[1:].strip() for line in trace.splitlines() if line.startswith("E ")]
    raised = [f"at {other}:{line}" for other, line in places[-1:] if other != path]
    return id, Case(
        path=path,
        line=next((line for other, line in places if other == path), 0),
        outcome="failed",
        message="\n".join((stated or [faults[0].message or ""])[:12] + raised)[:1000],
        related=sorted({*(other for other, _ in places), *_imported(site, path, trace)} - {path}),
    )


def _imported(site: Site, path: str, trace: str) -> Iterator[str]:
    """The project's modules that a file imports, and where one that the trace misses would be."""
    missing = tuple(name.replace(".", "/") for name in re.findall(r"No module named '([\w.]+)'", trace))
    for origin, names, plain in _IMPORT.findall(site.read(path) or b""):
        module = (origin or plain).decode().strip(".").replace(".", "/")
        for stem in (module, *(f"{module}/{name.strip()}" for name in names.decode().split(",") if name.strip())):
            places = [site.path(f"{root}/{stem}{end}") for root in (".", "src") for end in (".py", "/__init__.py")]
            yield from (place for place in places if place in site.files or stem.startswith(missing))


PYTHON = Python()
