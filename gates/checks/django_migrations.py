"""Asks Django whether its models have changes that no migration holds. `build_check` runs it."""

import posixpath
import re

from gates.core.checkout import Checkout
from gates.core.context import GateContext
from gates.core.projects import Project, is_test
from gates.core.result import Finding, GateResult, Unfinished, judged
from gates.languages.python.toolchain import PYTHON
from gates.suites.python import django_script

# The history check is turned off, because it would connect to a database, which may be the user's own.
_MAKEMIGRATIONS = """
import runpy, sys
from django.db.migrations.loader import MigrationLoader
MigrationLoader.check_consistent_history = lambda *_: None
sys.argv = ["manage.py", "makemigrations", "--check", "--dry-run", "--noinput", *sys.argv[1:]]
runpy.run_path("manage.py", run_name="__main__")
"""
_APP = re.compile(r"Migrations for '(\w+)'")
_OPERATION = re.compile(r"    [-+~] (.+)")
_NEEDS_AN_ANSWER = re.compile(r"Field '(\w+)' on model '(\w+)' not migrated")
_CANNOT_ASK = 3  # the exit code where a migration would need a person's answer
_CONFLICT = "Conflicting migrations detected"


def uses_django(ctx: GateContext, project: Project) -> bool:
    """Whether it is a Django project, and the change could have altered its models or migrations."""
    return project.toolchain is PYTHON and bool(
        _changed_code(ctx, project) and django_script(ctx.head.files, project.folder, ctx.head.read)
    )


def _changed_code(ctx: GateContext, project: Project) -> list[str]:
    return [path for path in ctx.changed if path.endswith(".py") and project.contains(path) and not is_test(path)]


def missing_migrations(ctx: GateContext, project: Project) -> GateResult:
    """Fail for each change to the models that has no migration, unless the base lacks that migration too."""
    changed = _changed_code(ctx, project)
    script = django_script(ctx.head.files, project.folder, ctx.head.read)
    found = _unmigrated(ctx.head, project, script, changed)
    if found is None:
        raise Unfinished("`manage.py makemigrations --check` could not be run")
    old = _unmigrated(ctx.base, project, script, changed) if found and ctx.base and ctx.base.read(script) else []
    subjects = {each.subject for each in old or []}
    known = [each for each in found if each.subject in subjects]
    return judged([each for each in found if each not in known], known=known)


def _unmigrated(tree: Checkout, project: Project, script: str, changed: list[str]) -> list[Finding] | None:
    """A finding for each change to the models that has no migration, or None if Django could not tell."""
    project_shell = tree.project_shell(project, "build_check").at(posixpath.dirname(script) or ".")
    found = []
    for apps in ([], *([app] for app in _apps_without_migrations(tree, changed))):
        result = project_shell.run(["python", "-c", _MAKEMIGRATIONS, *apps], shown="manage.py makemigrations")
        lacking = _lacking(result.output)
        if result.exit_code == _CANNOT_ASK and not lacking:
            lacking = [("", "a field that cannot be null and has no default")]
        if not result.ok and not lacking and not apps:
            return None
        found += [_finding(app, change, changed, script) for app, change in lacking]
    return list(dict.fromkeys(found))


def _apps_without_migrations(tree: Checkout, changed: list[str]) -> list[str]:
    """The apps with changed models and no migrations package. Django skips those unless they are named."""
    folders = {match[1] for path in changed if (match := re.fullmatch(r"(.+)/models(/\w+)?\.py", path))}
    return sorted(
        posixpath.basename(folder) for folder in folders if f"{folder}/migrations/__init__.py" not in tree.file_set
    )


def _lacking(output: str) -> list[tuple[str, str]]:
    """Each change that has no migration, with its app where Django names it."""
    found = []
    app = ""
    for line in output.splitlines():
        if heading := _APP.match(line):
            app = heading[1]
        elif app and (operation := _OPERATION.match(line)):
            found.append((app, operation[1]))
        elif field := _NEEDS_AN_ANSWER.search(line):
            found.append(("", f"field {field[1]} of {field[2]}, which needs a default"))
        elif _CONFLICT in line:
            found.append(("", "two migrations that both come last, which need `makemigrations --merge`"))
    return found


def _finding(app: str, change: str, changed: list[str], script: str) -> Finding:
    likely = sorted(changed, key=lambda path: (f"/{app}/" not in f"/{path}", "models" not in path))
    command = f"python {script} makemigrations {app}".strip()
    message = f"No migration holds this change to the models: {change}. Run `{command}`, and commit what it writes."
    return Finding(path=likely[0], message=message, subject=f"migration {app} {change}")
