"""pip. It takes every project that has no other installer's lock."""

import posixpath
import re
import shlex
import sys
from collections.abc import Iterable
from importlib.metadata import version

from harness.environment.declared.source_tree import Unreadable
from harness.environment.installers.python.ci_installs import name_of, parse_requirement
from harness.environment.installers.python.project import FOR_TESTS, FOR_WORK, LISTS, PIP, PythonProject
from harness.environment.installers.recipe import Recipe
from harness.environment.runtimes.ranges import admits

MALFORMED = (Unreadable, AttributeError, TypeError)  # what reading a broken manifest raises
_LENT = ("pytest", "ruff", "ty")  # a project that needs no more than these needs no install
_INCLUDE = re.compile(r"^(?:-r|-c|--requirement|--constraint)[ =]*(\S+)", re.M)


def recipe(project: PythonProject) -> Recipe | None:
    lists = _lists(project)
    texts = _with_included(project, lists)
    commands = _commands(project, lists, texts.values())
    if not commands and (project.is_inner or _suits_own_python(project)):
        return None
    # A development requirements file often names a package that needs a system library and that no test imports. So the
    # fallback installs its packages one by one, and ignores failures.
    singly = [f"{PIP} {shlex.quote(each)} || true" for file in lists[1:] for each in _requirements_in(texts[file])]
    fallbacks = [[commands[0], *singly, *commands[len(lists) :]]] if commands and singly else []
    return project.complete(Recipe(str(project.folder), "pip", commands, texts, fallbacks=fallbacks))


def _requirements_in(text: str) -> list[str]:
    lines = (line.partition("#")[0].strip(" \\") for line in text.splitlines())
    return [line for line in lines if parse_requirement(line)]


def for_malformed(project: PythonProject) -> Recipe:
    """A recipe for a project whose manifest cannot be read. It runs pip, so that pip reports the fault."""
    state = {project.manifest: project.text("pyproject.toml")}
    return Recipe(str(project.folder), "pip", [f"{PIP} --editable ."], state, "")


def _commands(project: PythonProject, lists: list[str], texts: Iterable[str]) -> list[str]:
    wanted = project.requirements()
    own_name = name_of(project.metadata.get("name", ""))
    from_ci = [each for each in project.ci.packages if name_of(each) != own_name]
    legacy = "".join(project.legacy.values())
    lines = [line.partition("#")[0].strip() for text in texts for line in text.splitlines()]
    dynamic = project.metadata.get("dynamic", [])
    # Dependencies that are dynamic, or stand in setup.py or setup.cfg, are known only by building the project.
    opaque = "dependencies" in " ".join(dynamic) or re.search(r"(install|extras)_require", legacy)
    packaged = "build-system" in project.data or legacy
    built = packaged and (dynamic or project.metadata.keys() & {"scripts", "entry-points"} or project.compiles())
    if not (opaque or built) and all(map(_is_lent, filter(None, [*wanted, *lines, *from_ci]))):
        return []
    # Requirements files go first and alone: they pin versions, and one with hashes cannot be mixed with others.
    commands = [f"{PIP} -r {shlex.quote(posixpath.relpath(file, project.folder))}" for file in lists]
    if opaque:
        named = project.extras or re.findall(r"[\w-]+", legacy.partition("extras_require")[2])
        extras = dict.fromkeys([*project.chosen_extras(named), *project.ci.extras])
        wanted += ["--editable", f".[{','.join(extras)}]".removesuffix("[]")]
    if wanted:
        commands.append(f"{PIP} {shlex.join(wanted)}")
    if from_ci:  # a failure is ignored here, and shows in the tests that need the package
        commands.append(f"{PIP} {shlex.join(from_ci)} || true")
    if packaged and not opaque:
        # Many an application names a build system and cannot be built, yet its tests run.
        commands.append(f"{PIP} --no-deps --editable ." + ("" if project.compiles() else " || true"))
    return commands


def _lists(project: PythonProject) -> list[str]:
    def present(*names: str) -> list[str]:
        forms = [*LISTS, "requirements/{}.txt", "{}/requirements.txt"]
        return project.tree.present(project.folder, [form.format(name) for name in names for form in forms])

    main = project.tree.present(project.folder, ["requirements.txt"]) or present("base", "common", "main")
    return project.ci.lists or main + (present(*FOR_TESTS) or present(*FOR_WORK))


def _with_included(project: PythonProject, lists: list[str]) -> dict[str, str]:
    """The text of each requirements file, and of the files that it includes, by path."""
    texts = {}
    pending = list(lists)
    for file in pending:
        if file not in texts:
            texts[file] = project.tree.text(file)
            included = _INCLUDE.findall(texts[file])
            pending += [posixpath.normpath(posixpath.join(posixpath.dirname(file), name)) for name in included]
    return texts


def _suits_own_python(project: PythonProject) -> bool:
    wanted = project.declared.tools.get("python")
    return not wanted or admits(wanted.value, ".".join(map(str, sys.version_info[:3])))


def _is_lent(text: str) -> bool:
    wanted = parse_requirement(text)
    return bool(wanted and wanted.name in _LENT and not wanted.extras and version(wanted.name) in wanted.specifier)
