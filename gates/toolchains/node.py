"""Node and TypeScript: eslint, `npm run build` or tsc, and `npm test`."""

import json
import posixpath
import re
from importlib.resources import files as package_files
from typing import Any

from gates.result import Finding, MissingTool, Skipped
from gates.testrun import Case, TestRun
from gates.toolchains.protocol import Site

_INSTALL = "Install Node.js 20 or newer."
_NOT_FOUND = 127  # the shell's exit code
_ESLINT_CONFIGS = [f"{stem}.{end}" for stem in ("eslint.config", ".eslintrc") for end in ("js", "mjs", "cjs", "ts")]
_TSC_ERROR = re.compile(r"^(.+?)\((\d+),\d+\): error (TS\d+: .*)$", re.M)
_IMPORT = re.compile(rb"""(?:from|import|require)\s*\(?\s*["'](\.[^"']*)["']""")
_JEST_OUTCOMES = {"passed": "passed", "failed": "failed"}


class Node:
    name = "node"
    suffixes: tuple[str, ...] = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
    needs_manifest = True

    def is_manifest(self, name: str) -> bool:
        return name == "package.json"

    def lint(self, site: Site, files: list[str]) -> list[Finding]:
        site.need("eslint", "Add it with `npm install --save-dev eslint`.")
        if not site.has(*_ESLINT_CONFIGS, ".eslintrc", ".eslintrc.json", ".eslintrc.yml", ".eslintrc.yaml"):
            raise Skipped("the project has no eslint configuration")
        report = site.shell.scratch / "eslint.json"
        result = site.run(["eslint", "--format", "json", "--output-file", str(report), *map(site.local, files)])
        if not (written := site.shell.collect(report)):
            raise RuntimeError(site.failure("eslint", result).message)
        return [
            Finding(
                path=site.path(file["filePath"]),
                line=item.get("line", 0),
                message=f"{item['ruleId']}: {item['message']}",
                subject=item["ruleId"] or "",
            )
            for file in json.loads(written)
            for item in file["messages"]
            if item["severity"] == 2
        ]

    def build(self, site: Site, files: list[str]) -> list[Finding]:
        if "build" in _scripts(site):
            site.need("npm", _INSTALL)
            command = ["npm", "run", "--silent", "build"]
        elif site.has("tsconfig.json"):
            site.need("tsc", "Add it with `npm install --save-dev typescript`.")
            command = ["tsc", "--noEmit", "--pretty", "false"]
        else:
            raise Skipped("there is no build script and no tsconfig.json")
        result = site.run(command)
        _check_installed(site, result.exit_code)
        if result.ok:
            return []
        errors = _TSC_ERROR.findall(result.output)
        found = [Finding(path=site.path(path), line=int(line), message=text) for path, line, text in errors]
        return found or [site.failure("the build", result)]

    def test(self, site: Site) -> TestRun:
        script = _scripts(site).get("test", "")
        if not script or "no test specified" in script:
            raise Skipped("package.json has no test script")
        site.need("npm", _INSTALL)
        report = site.shell.scratch / "tests.json"
        last = re.split(r"&&|;", script)[-1]  # arguments after `--` reach only this command
        arguments, env = [], {}
        if re.search(r"\bvitest\b", last):
            arguments = ["--reporter=json", f"--outputFile={report}"]
        elif re.search(r"\b(jest|react-scripts test)\b", last):
            arguments = ["--json", f"--outputFile={report}", "--testLocationInResults"]
        elif re.search(r"--test\b(?!-)", last) and "--test-reporter" not in last:
            source = package_files(__package__).joinpath("node-reporter.mjs").read_text()
            reporter = site.shell.give("reporter.mjs", source)
            env = {"NODE_OPTIONS": f'--test-reporter="{reporter}"', "MAESTRO_TEST_REPORT": str(report)}
        result = site.run(["npm", "test", "--silent", "--", *arguments], env)
        _check_installed(site, result.exit_code)
        written = site.shell.collect(report) or b""
        run = _jest_run(site, written) if arguments else _node_run(site, written, result.output)
        if (arguments or env) and (result.ok or run.having("failed") or (written and not run.cases)):
            return run
        return site.as_one_test("npm test", result)


def _scripts(site: Site) -> dict[str, str]:
    return json.loads(site.read(site.path("package.json")) or b"{}").get("scripts") or {}


def _check_installed(site: Site, exit_code: int) -> None:
    if exit_code == _NOT_FOUND and not site.shell.environment.nearest(site.folder, ["node_modules"]):
        raise MissingTool(f"its script calls a program that is not installed. Run `npm install` in {site.folder}.")


def _node_run(site: Site, report: bytes, output: str) -> TestRun:
    run = TestRun()
    for test in map(json.loads, report.splitlines()):
        path = site.path(test["file"].removeprefix("file://"))
        if site.path(test["names"][0]) != path:
            run.add(
                f"{path}::{' > '.join(test['names'])}",
                _case(site, path, test["line"], test["outcome"], test["message"]),
            )
        elif test["outcome"] == "failed":  # the file did not load. One that loads and holds no test proves nothing.
            run.add(path, _case(site, path, 0, "failed", output))
    return run


def _jest_run(site: Site, report: bytes) -> TestRun:
    """vitest writes the same form."""
    run = TestRun()
    for file in json.loads(report or b"{}").get("testResults", []):
        path = site.path(file["name"])
        for test in file["assertionResults"]:
            outcome = _JEST_OUTCOMES.get(test["status"], "skipped")
            line, trace = (test.get("location") or {}).get("line", 0), "\n".join(test.get("failureMessages") or [])
            name = " > ".join([*test["ancestorTitles"], test["title"]])
            run.add(f"{path}::{name}", _case(site, path, line, outcome, trace))
        if file["status"] == "failed" and not any(test["status"] == "failed" for test in file["assertionResults"]):
            run.add(path, _case(site, path, 0, "failed", file["message"]))
    return run


def _case(site: Site, path: str, line: int, outcome: Any, trace: str) -> Case:
    if outcome != "failed":
        return Case(path=path, outcome=outcome)
    folder = posixpath.dirname(path)
    imported = [
        posixpath.normpath(posixpath.join(folder, name.decode())) for name in _IMPORT.findall(site.read(path) or b"")
    ]
    resolved = [next((name + end for end in Node.suffixes if name + end in site.files), name) for name in imported]
    stated = [line for line in trace.splitlines() if line.strip() and not line.lstrip().startswith("at ")]
    related = {*resolved, *(other for other, _ in site.places(trace))} - {path}
    return Case(path=path, line=line, outcome=outcome, message="\n".join(stated[:15])[:1000], related=sorted(related))
