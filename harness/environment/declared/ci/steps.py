"""Finds the jobs that run a project's tests, and sorts their steps by what each is for."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import PurePosixPath

from harness.environment.declared import services, variables
from harness.environment.declared.ci.job import Job
from harness.environment.declared.ci.scripts import ScriptCommand, commands
from harness.environment.declared.compose import Compose, usual_files
from harness.environment.declared.description import DeclaredCommand, DeclaredService, Fact
from harness.environment.declared.source_tree import SourceTree

_PYTHON = r"(?:(?:python[\d.]*|coverage run)(?: -\S+| --source \S+)* )?"
_PYTHON_TEST = re.compile(
    rf"{_PYTHON}(?:pytest|py\.test|unittest|nose2|nosetests|(?:\S*manage\.py|django(?:-admin)?|setup\.py) test"
    r"|(?:\S*/)?(?:run_?)?tests?\.py)(?: |$)"
)
_SCRIPT = r"(?:npm|yarn|pnpm|bun)(?: -\S+| --(?:filter|prefix|cwd|workspace) \S+)*(?: run(?:-script)?)? "
_NODE_TEST = re.compile(
    rf"{_SCRIPT}(?:t|(?:\S+[:-])?(?:tests?|unit|spec|cov(?:er(?:age)?)?)(?:[:-]\S+)?|ci:\S*test\S*)(?: |$)"
    r"|(?:(?:npx|bunx|yarn|pnpm(?: exec)?|nyc|c8) )*(?:jest|vitest|mocha|ava|tap|node --test)(?: |$)"
)
# These commands mark a job as a test job, but are not run. The test runner is detected from the project's files.
_OTHER_TEST = re.compile(
    r"(?:python[\d.]* -m )?(?:nox|tox)\b(?!.*\b(?:lint|docs?|typing|mypy|style|flake8|pre-commit)\b)"
    r"|(?:hatch(?: run)?|poe|just|inv|invoke|task|flask|make|rye(?: run)?|pixi run|pdm) \S*(?:test|cov)|tests?$"
)
_MONOREPO_TEST = re.compile(r"(?:(?:npx|bunx|yarn|pnpm(?: exec)?) )?(?:turbo|nx|lerna) .*\btest\b")
_NOT_A_SUITE = re.compile(
    r"[:-](lint|format|prettier|types?|typings?|typescript|tsc?|tsd|dts|e2e|perf|bench\w*|size|docs?|browser|report"
    r"|coveralls|upload|watch|visual|storybook|deno|flow)\b"
)
_OTHER_SUITE = re.compile(
    r"playwright|cypress|downstream|bench|codspeed|fuzz|third.party|emscripten|(?<![a-z])e2e", re.I
)
_NOT_ROUTINE = re.compile(
    r"release|publish|deploy|nightly|docs|lint|smoke|example|canary|min(imum|imal)?\b|old|multiple|browser|deno|bun\b"
    r"|pypy|integration",
    re.I,
)
_INSTALL = re.compile(r"(?:python[\d.]* -m |uv )?pip3? install |(?:uv|poetry|pdm|pipenv) (?:sync|install)\b")
_MIGRATION = re.compile(
    rf"{_PYTHON}(?:alembic\b.* upgrade|flask\b.* db upgrade|\S*manage\.py migrate|aerich upgrade)"
    r"|psql |createdb |mysql "
    rf"|(?:npx |bunx |{_SCRIPT}|pnpm exec )(?:\S*migrat\S*|(?:db|prisma)[:-](?:push|setup|deploy|create|seed)"
    r"|(?:prisma|knex|sequelize(?:-cli)?|typeorm|drizzle-kit) (?:\S*migrat|db push|push))"
)
_PREPARATION = re.compile(
    rf"{_PYTHON}(?:\S*manage\.py|django-admin) (?:collectstatic|compilemessages)|(?:cp|mkdir|touch) [^/~]"
    rf"|(?:pybabel|flask translate) compile|(?:npx |pnpm exec |{_SCRIPT})prisma generate"
    rf"|{_SCRIPT}(?:build|compile|codegen|generate)(?:[:-](?!docs)\S+)?(?: |$)"
)
_STARTS_SERVICE = re.compile(
    r"(?:systemctl (?:re)?start \S+|service \S+ (?:re)?start|/etc/init.d/\S+ start|redis-server)"
)
_SYSTEM_INSTALL = re.compile(r"apt(?:-get)?(?: -\S+)* install ")
# Debian's packages whose programs tests often start. conda-forge has each under the same name.
_SYSTEM_TOOLS = ("redis-server", "memcached", "ffmpeg", "imagemagick", "graphviz", "gettext", "pandoc", "ghostscript")
_SHARDING = ("--shard", "--splits", "--group", "--shard-id", "--num-shards", "--test-group", "--test-group-count")
_COMPOSE = re.compile(r"docker[ -]compose ")


@dataclass
class TestJob:
    __test__ = False

    job: Job
    languages: set[tuple[str, str]] = field(default_factory=set)  # each folder that it tests, with the language
    env: dict[str, Fact] = field(default_factory=dict)
    services: list[DeclaredService] = field(default_factory=list)
    installs: list[DeclaredCommand] = field(default_factory=list)
    migrations: list[DeclaredCommand] = field(default_factory=list)
    before_tests: list[DeclaredCommand] = field(default_factory=list)
    tests: list[DeclaredCommand] = field(default_factory=list)

    @property
    def variable_names(self) -> set[str]:
        """All that the job or a step sets, whether or not the value is known."""
        return set(self.job.env).union(*(step.env for step in self.job.steps))


def choose(jobs: list[TestJob]) -> list[TestJob]:
    """For each folder and language, the job that is most like the everyday run of its tests."""
    chosen = []
    covered: set[tuple[str, str]] = set()
    candidates = [each for each in jobs if each.languages and not _OTHER_SUITE.search(each.job.title)]
    for each in sorted(candidates, key=_rank):
        is_special = _rank(each)[0] and any(language in dict(covered).values() for _, language in each.languages)
        if not each.languages & covered and not is_special:
            chosen.append(each)
            covered |= each.languages
    return chosen


def _rank(each: TestJob) -> tuple[bool, bool, bool, bool, int]:
    name = each.job.title
    special = not each.job.routine or bool(_NOT_ROUTINE.search(name))
    is_elsewhere = not each.job.source.startswith(".github")
    return special, is_elsewhere, each.job.tests_artifact, "test" not in name.lower(), len(name)


def read_job(tree: SourceTree, job: Job) -> TestJob:
    read = TestJob(job, services=list(job.services), env=variables.as_facts(job.env, job.source))
    exported = dict(job.env)
    for step in job.steps:
        env = exported | step.env
        for command in commands(tree, step.script, step.folder, env):
            _read_command(tree, command, read)
        if "GITHUB_ENV" in step.script or not job.source.startswith(".github"):
            exported |= {name: value for name, value in env.items() if name not in step.env}
    # The job's variables would point the tests at a build that another job made.
    if job.tests_artifact and not read.services:
        read.env = {}
    return read


def _read_command(tree: SourceTree, command: ScriptCommand, read: TestJob) -> None:
    text = " ".join(command.words)
    inner = [" ".join(each.words) for each in command.innermost()]
    source = read.job.source
    if command.folder.startswith(("..", "/", "~")) or variables.UNKNOWN in command.folder:
        return
    if command.inner and (any(map(_language, inner)) or not any(map(_MIGRATION.match, inner))):
        for each in command.inner:
            _read_command(tree, each, read)
    elif language := _language(text):
        if not read.languages:
            read.env |= variables.as_facts(command.env, source)
        read.languages.add((command.folder, language))
        if not _OTHER_TEST.match(text) and not _MONOREPO_TEST.match(text):
            read.tests += _declared(_unsharded(command), source)
    elif _COMPOSE.match(text):
        _read_compose(tree, command, read)
    elif text.startswith("docker run"):
        read.services += _containers(command.words, source)
    elif _STARTS_SERVICE.match(text) and (name := services.named_in(text)):
        read.services.append(services.of_image(name, source))
    elif _SYSTEM_INSTALL.match(text):
        read.job.tools |= {name: "" for name in _SYSTEM_TOOLS if name in command.words}
        servers = [word for word in command.words if re.fullmatch(r"postgresql(-\d+)?|redis|\w+-server", word)]
        read.services += [services.of_image(each, source) for each in servers if services.named_in(each)]
    elif _INSTALL.match(text):
        read.installs += _declared(command, source)
    elif not read.languages and any(map(_MIGRATION.match, inner)):
        read.migrations += _declared(command, source)
        read.env = variables.as_facts(command.env, source) | read.env
    elif not read.languages and _PREPARATION.match(text):
        read.before_tests += _declared(command, source)
        copied = posixpath.normpath(posixpath.join(command.folder, command.words[1]))
        if command.words[0] == "cp" and PurePosixPath(command.words[-1]).name == ".env":
            read.env = variables.of_example(tree, copied) | read.env


def _language(text: str) -> str:
    if _PYTHON_TEST.match(text) or _OTHER_TEST.match(text):
        return "python"
    found = _NODE_TEST.match(text) or _MONOREPO_TEST.match(text)
    return "node" if found and not _NOT_A_SUITE.search(found[0]) else ""


def _unsharded(command: ScriptCommand) -> ScriptCommand:
    """The command without the options by which a matrix gives each job a part of the suite."""
    pairs = zip(("", *command.words), command.words, strict=False)
    words = [word for before, word in pairs if before not in _SHARDING and word.partition("=")[0] not in _SHARDING]
    return replace(command, words=tuple(words))


def _declared(command: ScriptCommand, source: str) -> list[DeclaredCommand]:
    """The command, without any argument that only the CI could fill in."""
    words: list[str] = []
    for word in command.words:
        if variables.UNKNOWN not in word:
            words.append(word)
        elif not word.startswith("-") and words and words[-1].startswith("-"):
            words.pop()
    text = ScriptCommand(tuple(words), command.folder, {}).text
    return [DeclaredCommand(command=text, folder=command.folder, source=source)] if words else []


def _read_compose(tree: SourceTree, command: ScriptCommand, read: TestJob) -> None:
    """Add what a `docker compose` command declares to `read`.

    `up` declares services. `run` and `exec` also give the container's variables, and a command that is read in turn.
    """
    words = command.words
    action = next((word for word in words if word in ("up", "run", "exec")), "")
    if not action:
        return
    given = [path for option, path in pairwise(words[: words.index(action)]) if option in ("-f", "--file")]
    files = [posixpath.normpath(posixpath.join(command.folder, path)) for path in given]
    compose = Compose(tree, files or usual_files(tree, PurePosixPath(command.folder)), command.env)
    rest = list(words[words.index(action) + 1 :])
    if action == "up":
        read.services += compose.services(rest)
        return
    while rest and (rest[0].startswith("-") or "=" in rest[0]):
        rest.pop(0)
    if rest[1:]:
        read.services += compose.services(rest[:1])
        read.env = compose.env(rest[:1]) | read.env
        for each in commands(tree, ScriptCommand(tuple(rest[1:]), ".", {}).text, command.folder, dict(command.env)):
            _read_command(tree, each, read)


def _containers(words: tuple[str, ...], source: str) -> Iterator[DeclaredService]:
    env = variables.read_block([value for option, value in pairwise(words) if option in ("-e", "--env")])
    ports = [value for option, value in pairwise(words) if option in ("-p", "--publish")]
    images = [word for before, word in pairwise(words) if before != "--name" and not re.search(r"^-|=|:/| ", word)]
    for image in [image for image in images if services.named_in(image)][:1]:
        yield services.of_image(image, source, env, ports)
