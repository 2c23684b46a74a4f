"""What is read from a project's own files about its environment. Nothing is run here."""

import json
import sys

import pytest
import yaml

from harness.environment.declared.detection import describe, describe_commit
from harness.environment.declared.source_tree import SourceTree
from harness.environment.runtimes.ranges import admits, from_manifest
from harness.git.repository import Repository
from harness.git.store import Store
from harness.sandbox.settings import SandboxSettings

WORKFLOW = ".github/workflows/ci.yml"
PYTHON = {"requirements.txt": "a"}
NODE = {"package.json": "{}"}
OWN_PYTHON = f"3.{sys.version_info.minor}"
COMPOSE = """
x-login: &login {POSTGRES_USER: shop, POSTGRES_PASSWORD: "${PASSWORD:-open}"}
services:
  web: {build: ., depends_on: [store], environment: ["DATABASE_URL=postgres://shop:open@store/orders", "KEY=${KEY}"]}
  store: {image: "postgres:16.2-alpine", environment: {<<: *login}}
  admin: {image: mongo-express}
"""


def described(files, **settings):
    return describe(SourceTree(frozenset(files), lambda path: files[path].encode()), SandboxSettings(**settings))


def workflow(*steps, **job):
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {WORKFLOW: yaml.safe_dump({"on": ["push"], "jobs": {"test": job | {"steps": steps}}}, sort_keys=False)}


def values(facts):
    return {name: fact.value for name, fact in facts.items()}


def servers(declared):
    return [each.settings.model_dump(exclude_defaults=True) for each in declared.services]


def lines(commands):
    return [f"{each.folder}: {each.command}" for each in commands]


def test_a_test_job_gives_its_services_variables_versions_and_steps():
    declared = described(
        PYTHON
        | workflow(
            {"uses": "actions/setup-python@v5", "with": {"python-version": "${{ matrix.python }}"}},
            "pip install -r requirements.txt\nruff check .",
            {"run": "python manage.py migrate && python manage.py collectstatic --noinput"},
            {"run": "python manage.py test --parallel", "env": {"DEBUG": "1"}, "if": "matrix.os != 'windows-latest'"},
            {"run": "pytest only/on/windows", "if": "runner.os == 'Windows'"},
            "cp coverage.xml report.xml",
            **{"runs-on": "${{ matrix.os }}"},
            strategy={"matrix": {"os": ["windows-latest", "ubuntu-latest"], "python": ["3.8", OWN_PYTHON, "pypy3.9"]}},
            services={"db": {"image": "postgres:15", "env": {"POSTGRES_DB": "shop"}, "ports": ["5433:5432"]}},
            env={"URL": "postgres://localhost:5433/shop"},
        )
    )
    assert values(declared.tools) == {"python": OWN_PYTHON} and declared.tools["python"].source == WORKFLOW
    assert servers(declared) == [
        {"name": "postgresql", "version": "15", "port": 5433, "database": "shop", "aliases": ["db"]}
    ]
    assert values(declared.env) == {"URL": "postgres://localhost:5433/shop", "DEBUG": "1", "GITHUB_WORKFLOW": "test"}
    assert lines(declared.migrations) == [".: python manage.py migrate"]
    assert lines(declared.before_tests) == [".: python manage.py collectstatic --noinput"]
    assert lines(declared.tests) == [".: python manage.py test --parallel"]


def test_no_secret_and_no_variable_of_the_host_is_resolved(monkeypatch):
    monkeypatch.setenv("KEY", "canary")
    env = {"A": "${{ secrets.KEY }}", "B": "${{ secrets.KEY || 'dummy' }}", "C": "${{ env.KEY }}", "PATH": "/else"}
    in_ci = described(PYTHON | workflow("D=$KEY pytest --token=${{ secrets.KEY }} -k $KEY.x", env=env))
    assert values(in_ci.env) == {"B": "dummy"} and "secrets" not in in_ci.tests[0].command
    elsewhere = described(PYTHON | {"compose.yml": COMPOSE, ".env.example": "E=${KEY}\n"})
    assert "canary" not in in_ci.model_dump_json() + elsewhere.model_dump_json()
    assert list(elsewhere.env) == ["DATABASE_URL"]


def test_an_env_file_that_is_not_committed_is_not_read(project, tmp_path):
    project.commit(PYTHON | {"compose.yml": COMPOSE})
    project.write({".env": "PASSWORD=private\nREDIS_URL=redis://localhost\n"})
    repository = Repository(project.root)
    store = Store(tmp_path)
    repository.lend_objects(store)

    def read():
        return describe_commit(store, repository.snapshot(store), project.root, SandboxSettings()).model_dump_json()

    assert "private" not in read() and "redis" not in read()
    project.commit({".env": "PASSWORD=private\nREDIS_URL=redis://localhost\n"})
    project.write({".env": "PASSWORD=edited\n"})
    assert "private" in read() and "redis" in read() and "edited" not in read()


def test_only_test_jobs_count_and_the_everyday_one_comes_first():
    deploy = {"services": {"cache": {"image": "redis"}}, "env": {"LIVE": "1"}, "steps": [{"run": "npm publish"}]}
    e2e = {"env": {"BROWSER": "1"}, "steps": [{"run": "npm test"}]}
    files = NODE | workflow("pnpm run test:lint", "pnpm run test:spec")
    declared = described(
        files | {".github/workflows/a.yml": json.dumps({"on": "push", "jobs": {"d": deploy, "e2e": e2e}})}
    )
    assert (declared.services, declared.env, lines(declared.tests)) == ([], {}, [".: pnpm run test:spec"])


@pytest.mark.parametrize(
    ("step", "files"),
    [
        ("uv run --extra x bash scripts/ci.sh 'a title'", {"scripts/ci.sh": 'set -e\nMODE=test pytest tests "$@"\n'}),
        (
            "make test",
            {"Makefile": "RUN = poetry run\nlint:\n\truff .\ntest: lint\n\t@MODE=test $(RUN) pytest tests\n"},
        ),
        (
            "uvx --with a tox",
            {"tox.ini": "[testenv]\nsetenv = MODE=test\ncommands = pytest -c {envtmpdir}/a {posargs:tests}"},
        ),
        ("if [ -d venv ]; then\n  export PREFIX=venv/bin/\nfi\nMODE=test ${PREFIX}pytest tests", {}),
        ("echo MODE=test >> $GITHUB_ENV\npytest \\\n  tests 2>&1 | tee log  # all", {}),
    ],
)
def test_a_step_is_followed_to_the_command_that_runs_the_tests(step, files):
    declared = described(PYTHON | workflow(step) | files)
    assert (lines(declared.tests), values(declared.env)) == ([".: pytest tests"], {"MODE": "test"})


@pytest.mark.parametrize(
    "files",
    [
        workflow({"uses": "someone/redis-github-action@1", "with": {"redis-version": 7}}, "npm test"),
        workflow("docker run -d --name redis -p 6379:6379 redis:7-alpine", "npm test"),
        workflow("docker compose up -d --wait", "npm test") | {"compose.yml": "services: {redis: {image: 'redis:7'}}"},
        {".travis.yml": "language: node_js\naddons: {redis: 7}\n"},
        {".gitlab-ci.yml": ".base: {services: ['redis:7']}\nunit: {extends: .base, script: [npm test]}\n"},
        {".circleci/config.yml": "jobs:\n a: {docker: [{image: x}, {image: 'redis:7'}], steps: [run: npm test]}"},
    ],
)
def test_each_way_of_starting_a_service_is_read(files):
    declared = described(NODE | files)
    assert [(each["name"], each["version"]) for each in servers(declared)] == [("redis", "7")]
    assert lines(declared.tests) == [".: npm test"]


def test_with_no_test_job_the_compose_file_gives_the_service_and_a_convention_the_migration():
    declared = described(PYTHON | {"docker-compose.yml": COMPOSE, "alembic.ini": ""})
    login = {"user": "shop", "password": "open", "database": "orders"}
    assert servers(declared) == [{"name": "postgresql", "version": "16", **login, "aliases": ["store"]}]
    assert lines(declared.migrations) == [".: alembic upgrade head"]


def test_a_url_in_an_example_file_implies_a_service_unless_it_is_remote():
    text = (
        "\ufeff# local\r\nexport A='mongodb://127.0.0.1:27018/app'\r\nB=redis://cache.example.com\r\nNODE_ENV=dev\r\n"
    )
    declared = described(NODE | {".env.example": text})
    assert servers(declared) == [{"name": "mongodb", "port": 27018, "database": "app"}]
    assert list(declared.env) == ["A", "B"]


def test_a_service_is_implied_by_its_port_among_separate_variables():
    declared = described(
        NODE | {".env.example": "DB_HOST=localhost\nDB_PORT=3306\nDB_USER=a\nDB_PASSWORD=b/c\nDB_NAME=d"}
    )
    assert servers(declared) == [{"name": "mysql", "user": "a", "password": "b/c", "database": "d"}]


def test_a_second_database_that_the_tests_name_is_made():
    declared = described(NODE | {"compose.yml": COMPOSE, ".env.test": "TEST_URL=postgres://shop@localhost/orders_test"})
    assert (servers(declared)[0]["database"], lines(declared.migrations)) == (
        "orders_test",
        [".: createdb orders || true"],
    )


def test_a_noxfile_gives_test_dependencies_and_a_system_package_a_tool():
    noxfile = "def tests(session):\n    session.install('a', '-c', PINS)\n    session.run('pytest', *session.posargs)"
    declared = described(
        PYTHON | {"noxfile.py": noxfile} | workflow("sudo apt-get -y install ffmpeg vim", "nox -s tests")
    )
    assert (lines(declared.installs), lines(declared.tests)) == ([".: pip install a"], [".: pytest"])
    assert list(declared.tools) == ["ffmpeg"]


def test_a_job_for_benchmarks_is_no_test_job_even_if_there_is_no_other():
    files = {".github/workflows/benchmark.yml": workflow("pytest tests/test_speed.py")[WORKFLOW]}
    assert described(PYTHON | files).tests == []


def test_a_migration_is_dropped_if_the_config_leaves_the_database_to_the_user():
    files = PYTHON | workflow("alembic upgrade head", "pytest", services={"db": {"image": "postgres"}})
    declared = described(files, services=[])
    assert declared.migrations == declared.before_tests == []


def test_a_subshell_keeps_its_folder_to_itself_and_a_shard_becomes_the_whole_suite():
    declared = described(PYTHON | workflow("(cd api && poetry install)\npytest --splits 4 --group=1 -k '(a)'"))
    assert (lines(declared.installs), lines(declared.tests)) == (["api: poetry install"], [".: pytest -k '(a)'"])


def test_the_config_wins():
    files = NODE | {".nvmrc": "18", "compose.yml": COMPOSE}
    declared = described(files, tools=["nodejs=24", "imagemagick"], services=["redis"], env={"DATABASE_URL": "x"})
    assert values(declared.tools) == {"nodejs": "24", "imagemagick": ""}
    assert (servers(declared), values(declared.env)) == ([{"name": "redis"}], {"DATABASE_URL": "x"})


@pytest.mark.parametrize(
    ("files", "tools"),
    [
        ({".nvmrc": "v22.13.1\r\n"}, {"nodejs": "22,>=22.13"}),
        ({".nvmrc": "lts/iron", ".python-version": "# ours\n3.10.4\n3.9"}, {"nodejs": "20", "python": "3.10"}),
        ({".tool-versions": "nodejs 18.0.0\npython 3.12.1\nruby 3"}, {"nodejs": "18", "python": "3.12"}),
        ({"package.json": '{"engines": {"node": "^18.17 || >=20"}}'}, {"nodejs": ">=18.17,<19|>=20"}),
        ({".devcontainer.json": '{// ours\n"image": "a/devcontainers/python:1-3.13-slim",}'}, {"python": "3.13"}),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9"'}, {"python": ">=3.9,<4"}),
        ({"pyproject.toml": 'requires-python = "~=3.11"'}, {"python": ">=3.11,<4"}),
        ({"runtime.txt": "python-3.10.2"}, {"python": "3.10"}),
    ],
)
def test_versions_are_read_from_each_kind_of_file(files, tools):
    assert values(described(PYTHON | NODE | files).tools) == tools


@pytest.mark.parametrize(
    ("written", "fits", "does_not"),
    [("^18.17 || >=22", "22.1.0", "20.2.0"), ("18.x", "18.9.1", "19.0.0"), ("16 - 18", "18.3.0", "19.0.0")],
)
def test_a_manifests_range_keeps_its_meaning(written, fits, does_not):
    assert admits(from_manifest(written), fits) and not admits(from_manifest(written), does_not)


def test_the_lock_pins_the_linter_before_the_pre_commit_config_does():
    hooks = {".pre-commit-config.yaml": "repos: [{repo: 'https://a/ruff-pre-commit', rev: v0.2.1}]"}
    lock = {"uv.lock": '[[package]]\nname = "ruff"\nversion = "0.9.0"\n'}
    assert values(described(PYTHON | hooks).linters) == {"ruff": "0.2.1"}
    assert values(described(PYTHON | hooks | lock).linters) == {"ruff": "0.9.0"}


def test_static_files_are_collected_where_djangos_storage_needs_that():
    files = PYTHON | {"manage.py": "", "site/settings.py": "STORAGE = 'a.CompressedManifestStaticFilesStorage'"}
    assert lines(described(files).before_tests) == [".: python manage.py collectstatic --noinput"]


BOMB = "a: &a [x, x]\n" + "".join(f"{'k' * n}b: &a [*a, *a, *a, *a]\n" for n in range(30))


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        (WORKFLOW, "jobs:\n  a: 1\n   b: 2\n", [f"{WORKFLOW}:3 cannot be read: mapping values", "`services`"]),
        (WORKFLOW, BOMB, ["too large", "`services`"]),
        ("compose.yml", "- a list", ["compose.yml cannot be read: it holds no block", "`services`"]),
        (".devcontainer.json", "{", [".devcontainer.json cannot be read: Expecting", "`tools`"]),
    ],
    ids=["workflow", "aliases", "compose", "devcontainer"],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause_and_the_setting(file, text, said):
    declared = described(PYTHON | {file: text, ".python-version": "3.12"})
    assert all(part in declared.problems[0] for part in said), declared.problems
    assert values(declared.tools) == {"python": "3.12"}


def test_a_variable_that_the_ci_fills_from_a_secret_takes_the_examples_value():
    files = PYTHON | {".env.example": "\n".join(["SECRET_KEY=change-me", "OTHER=1"])}
    declared = described(files | workflow("pytest", env={"SECRET_KEY": "${{ secrets.KEY }}"}))
    assert values(declared.env) == {"SECRET_KEY": "change-me"}


def test_a_monorepo_runners_job_gives_its_database_and_what_prepares_it():
    steps = ["sudo -u postgres createdb app", "psql app < schema.sql", "npx turbo run test"]
    declared = described(NODE | workflow(*steps, services={"postgres": {"image": "postgres:16"}}))
    assert [each["name"] for each in servers(declared)] == ["postgresql"] and not declared.tests
    assert lines(declared.migrations) == [".: createdb app", ".: psql app < schema.sql"]


def test_a_database_that_is_called_by_its_containers_name_has_its_usual_port_and_prismas_schema():
    compose = "services:\n  web: {build: ., environment: {STORE: db}}\n  db: {image: postgres, ports: ['5433:5432']}\n"
    declared = described(NODE | {"compose.yaml": compose, "prisma/schema.prisma": "", "prisma/migrations/1.sql": ""})
    assert [each.settings.port for each in declared.services] == [None]
    assert lines(declared.migrations) == [".: npx prisma migrate deploy"]
