"""What is installed for a tree, and when again. Nothing is run here."""

import codecs
import json
import os
import shutil

import pytest

from harness.environment.declared.detection import describe
from harness.environment.declared.source_tree import SourceTree
from harness.environment.installers import indexes, lock_files, registry, setup
from harness.environment.installers.recipe import Recipe
from harness.sandbox.settings import SandboxSettings
from tests.kit import needs

PROJECT = '[project]\nname = "mine"\n'
BUILT = '[build-system]\nrequires = ["hatchling"]\n'
NEEDS = json.dumps({"dependencies": {"a": "1"}})
NPM = "npm install --no-save --no-audit --no-fund --include=dev"


def tree(files):
    return SourceTree(
        frozenset(files), lambda path: data.encode() if isinstance(data := files.get(path), str) else data
    )


def recipes(files):
    return registry.recipes(tree(files), describe(tree(files), SandboxSettings()))


CASES = {
    "nothing to install": ({"pyproject.toml": PROJECT + BUILT, "package.json": "{}", "a/setup.py": "setup()"}, []),
    "only what is lent": ({"requirements-dev.txt": "# tools\npytest>=7  # tests\n\nruff\n"}, []),
    "a pytest that is not lent": ({"requirements.txt": "pytest<8"}, [".: -r requirements.txt"]),
    "lists for tests before those for work": (
        {"requirements/base.txt": "a", "requirements/test.txt": "b", "requirements/dev.txt": "c"},
        [".: -r requirements/base.txt", ".: -r requirements/test.txt"],
    ),
    "extras and groups that refer to others": (
        {
            "pyproject.toml": f'{PROJECT}dependencies = ["a>1"]\n{BUILT}'
            '[project.optional-dependencies]\ntest = ["Mine[cli,test]"]\ncli = ["b"]\ndocs = ["x"]\n'
            '[dependency-groups]\ndev = [{include-group = "lint"}]\nlint = ["c", {include-group = "dev"}]\n'
        },
        [".: 'a>1' b c", ".: --no-deps --editable . || true"],
    ),
    "setup.cfg alone": (
        {"pyproject.toml": BUILT, "setup.cfg": "[options]\ninstall_requires = a\n"},
        [".: --editable ."],
    ),
    "uv's and PDM's old tables": (
        {"pyproject.toml": '[tool.uv]\ndev-dependencies = ["a"]\n[tool.pdm.dev-dependencies]\ntest = ["b"]\n'},
        [".: a b"],
    ),
    "a hatch environment that inherits": (
        {"pyproject.toml": '[tool.hatch.envs]\ndefault.dependencies = ["a"]\ntest.extra-dependencies = ["b"]\n'},
        [".: a b"],
    ),
    "setup.py": ({"setup.py": "setup(extras_require={'tests': ['a'], 'dev': []})"}, [".: --editable '.[tests]'"]),
    "poetry": (
        {"pyproject.toml": '[tool.poetry.dependencies]\na = "^1"\n[tool.poetry.group.dev.dependencies]\nb = "*"\n'},
        [".: poetry install --no-interaction --compile --with=dev"],
    ),
    "a uv workspace": (
        {
            "pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]\n',
            "uv.lock": "",
            "libs/a/pyproject.toml": f'{PROJECT}dependencies = ["a"]\n',
        },
        [".: uv sync --locked --inexact --all-packages --compile-bytecode"],
    ),
    "sub-folders, but not samples": (
        {"my api/requirements.txt": "a", "web/package.json": NEEDS, "docs/requirements.txt": "a"}
        | {f"{folder}/package.json": NEEDS for folder in ("examples/a", "web/test/fixtures", ".github/a")},
        ["my api: -r requirements.txt", f"web: {NPM}"],
    ),
    "npm workspaces": (
        {"package.json": '{"workspaces": ["./apps/*"]}', "apps/a/package.json": NEEDS, "site/package.json": NEEDS},
        [f".: {NPM}", f"site: {NPM}"],
    ),
    "pnpm": (
        {"package.json": '{"packageManager": "pnpm@9.1.0+sha1.ab"}', "a/package.json": NEEDS}
        | {"pnpm-workspace.yaml": "packages:\n  - 'a'\n"},
        ['.: pnpm install --store-dir "$HOME/store" --no-frozen-lockfile'],
    ),
    "npm with a lock": (
        {"package.json": NEEDS, "package-lock.json": "{}"},
        [".: npm ci --no-audit --no-fund --include=dev"],
    ),
    "bun": ({"package.json": NEEDS, "bun.lock": "{}"}, [".: bun install --frozen-lockfile"]),
    "yarn 4": ({"package.json": NEEDS, "yarn.lock": "__metadata:\n  version: 8\n"}, [".: yarn install --immutable"]),
    "pipenv": ({"Pipfile": "[packages]", "Pipfile.lock": "{}"}, [".: pipenv verify && pipenv sync --dev"]),
    "test dependencies that only tox.ini has": (
        {
            "requirements.txt": "a",
            "tox.ini": "[tox]\nenvlist = py3-dj{4,5}\n"
            "[testenv]\ndeps =\n  freezegun\n  dj4: django<5\n  dj5: django<6\n",
        },
        [".: -r requirements.txt", ".: freezegun 'django<5' || true"],
    ),
    "test dependencies that only the workflow has": (
        {
            "pyproject.toml": f'{PROJECT}[project.optional-dependencies]\ncli = ["b"]\ndev = ["huge"]\n',
            "ci/pins.txt": "a==1",
            ".github/workflows/ci.yml": "on: push\njobs:\n  test:\n    steps:\n      - run: |\n"
            "          pip install -U pip tox -r ci/pins.txt -e .[cli] responses git+https://else.example/x\n"
            "          pytest\n",
        },
        [".: -r ci/pins.txt", ".: b", ".: responses || true"],
    ),
    "broken manifests go to the installer, which says why": (
        {"pyproject.toml": "[project", "package.json": "[1", "a/pyproject.toml": "project = 1"},
        [".: --editable .", "a: --editable .", f".: {NPM}"],
    ),
}


@pytest.mark.parametrize(("files", "expected"), CASES.values(), ids=CASES)
def test_what_is_installed(files, expected):
    pip = "python -m pip install --no-input "
    assert [f"{each.folder}: {line.removeprefix(pip)}" for each in recipes(files) for line in each.commands] == expected


def test_a_node_installer_takes_one_row(monkeypatch):
    def zap(project):
        return project.complete(Recipe(str(project.folder), "zap", ["zap install"], {}, lock=project.lock("zap lock")))

    monkeypatch.setitem(registry.NODE_INSTALLERS, "zap", registry.NodeInstaller(zap, ("zap.lock",)))
    (recipe,) = recipes({"package.json": NEEDS, "zap.lock": "a 1"})
    assert (recipe.tool, recipe.lock.file, recipe.state["zap.lock"]) == ("zap", "zap.lock", "a 1")


def test_files_as_people_save_them_give_the_same_recipe():
    clean = {
        "requirements.txt": "# café\na\n",
        "package.json": NEEDS,
        "pyproject.toml": f'{PROJECT}dependencies = ["b"]',
    }
    saved = {path: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode() for path, text in clean.items()}
    assert recipes(saved) == recipes(clean | {"requirements.txt": clean["requirements.txt"].encode("utf-16")})
    assert recipes(saved) == recipes(clean)


@pytest.mark.parametrize(
    ("change", "again"),
    [
        ({"code.py": "B = 1"}, False),
        ({"package.json": json.dumps({"dependencies": {"a": "1"}, "scripts": {"test": "jest"}})}, False),
        ({"package-lock.json": "{}"}, True),
        ({"pins/all.txt": "a==2"}, True),
        ({"fast.c": "int b;"}, True),
    ],
)
def test_only_the_lock_state_causes_another_install(change, again):
    files = {"requirements.txt": "-r pins/all.txt", "pins/all.txt": "a==1", "package.json": NEEDS}
    files |= {"setup.py": "setup(ext_modules=[])", "fast.c": "int a;", "code.py": ""}
    assert (recipes(files | change) != recipes(files)) == again


def test_setup_runs_again_when_a_file_that_it_names_changes():
    first, second = (setup.recipe(tree({"bin/get.sh": text}), ["sh ./bin/get.sh"], []) for text in "ab")
    assert first != second


def test_pips_own_settings_are_used_and_its_default_index_brings_its_file_host(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    assert len(indexes.of_pip().urls) == 2
    (tmp_path / "pip.conf").write_text(f"[install]\nindex-url = https://index.example/s\nfind-links = {tmp_path}\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    access = indexes.of_pip()
    assert access.env["PIP_INDEX_URL"] == access.urls[0] == "https://index.example/s" and tmp_path in access.paths


def test_a_uv_workspace_gets_the_python_that_its_lock_asks_for():
    [recipe] = recipes(
        {"pyproject.toml": "[tool.uv.workspace]", "uv.lock": 'version = 1\nrequires-python = ">=3.14"\n'}
    )
    assert recipe.python == ">=3.14"


@needs("npm")
def test_native_addons_are_built_against_the_headers_of_the_users_node(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/node").write_text(f'#!/bin/sh\nexec {shutil.which("node")} "$@"\n')
    (tmp_path / "bin/node").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    for scope in ("USER", "GLOBAL"):
        monkeypatch.setenv(f"NPM_CONFIG_{scope}CONFIG", str(tmp_path / scope))
    assert "npm_config_nodedir" not in indexes.of_npm(tmp_path).env
    (tmp_path / "include/node").mkdir(parents=True)
    (tmp_path / "include/node/node.h").touch()
    assert indexes.of_npm(tmp_path).env["npm_config_nodedir"] == str(tmp_path)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, ("pnpm", "8")),
        ({"yarn.lock": "# yarn lockfile v1"}, ("yarn", "1")),
        ({"yarn.lock": "__metadata:\n  version: 6\n"}, ("yarn", "3")),
        (
            {
                "package.json": '{"packageManager": "pnpm@11.3.0+sha512.ab", "dependencies": {"a": "1"}}',
                "yarn.lock": "",
            },
            ("pnpm", "11.3.0"),
        ),
    ],
)
def test_the_package_manager_has_the_version_that_the_manifest_or_the_lock_calls_for(files, expected):
    [recipe] = recipes({"package.json": NEEDS} | files)
    assert [(program.name, program.versions) for program in recipe.programs] == [expected]


NPM_MIRROR = indexes.Mirror("https://me:secret@mirror.example/npm/", "https://public.example/")
PIP_MIRROR = indexes.Mirror(
    "https://mirror.example/py/simple", "https://public.example/simple", "https://files.example"
)


@pytest.mark.parametrize(
    ("mirror", "written", "published"),
    [
        (NPM_MIRROR, '"https://mirror.example/npm/@a/b/-/b-1.tgz"', '"https://public.example/@a/b/-/b-1.tgz"'),
        (NPM_MIRROR, 'a:\n  resolved "https://mirror.example/blobs/12"\n  integrity x\n', "a:\n  integrity x\n"),
        (NPM_MIRROR, "{integrity: x, tarball: https://mirror.example/blobs/12}", "{integrity: x}"),
        (PIP_MIRROR, 'registry = "https://mirror.example/py/simple/"', 'registry = "https://public.example/simple"'),
        (
            PIP_MIRROR,
            '"https://mirror.example/py/packages/ab/cd/a.whl"',
            '"https://files.example/packages/ab/cd/a.whl"',
        ),
        (
            PIP_MIRROR,
            '"https://mirror.example/+f/ab-1-py3-none-any.whl"',
            '"https://files.example/packages/py3/a/ab/ab-1-py3-none-any.whl"',
        ),
        (NPM_MIRROR, '{"version": "1",\n "resolved": "https://mirror.example/blobs/12"}', '{"version": "1"}'),
        (NPM_MIRROR, '"a@npm:1::__archiveUrl=https%3A%2F%2Fmirror.example%2Fblobs"', ""),
    ],
)
def test_an_updated_lock_never_holds_the_address_of_the_users_mirror(mirror, written, published):
    access = indexes.Access(mirrors=[mirror])
    assert lock_files.publishable(written.encode(), access, known="") == published
    assert lock_files.publishable(written.encode(), access, known="registry=https://mirror.example/npm/") == written


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("uv.lock", "version = [", "uv.lock cannot be read: "),
        ("web/package-lock.json", '{"a": ', "web/package-lock.json cannot be read: Expecting value"),
        ("pnpm-lock.yaml", "a: 1\n b: 2\n", "pnpm-lock.yaml:2 cannot be read: mapping values"),
        ("yarn.lock", "a:\n<<<<<<< HEAD\n", "yarn.lock:2 cannot be read: it holds a merge conflict"),
    ],
)
def test_a_lock_that_cannot_be_read_is_named_with_the_cause(file, text, cause):
    assert lock_files.fault_in(file, text.encode()).startswith(cause)


def test_a_bun_lock_may_have_trailing_commas():
    assert lock_files.fault_in("bun.lock", b'{"a": ["https://b", ",]",],}') == ""


@pytest.mark.parametrize(
    ("added", "left_behind"), [("[tool.ruff]", []), ('version = "2"', [False]), ('dependencies = ["a"]', [True])]
)
def test_which_changes_concern_a_lock(added, left_behind):
    workspace = '\n[tool.uv.workspace]\nmembers = ["."]\n'
    old, new = (recipes({"pyproject.toml": PROJECT + text + workspace, "uv.lock": ""}) for text in ("", added))
    assert [each for _, each in lock_files.changed_locks(old, new)] == left_behind
