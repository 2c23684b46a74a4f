"""What is installed for a tree, and when again. Nothing is run here."""

import codecs
import json
import os
import shutil

import pytest

from harness.environment.declared.source_tree import SourceTree
from harness.environment.installers import indexes, node, python, setup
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
    return [*python.recipes(tree(files)), *node.recipes(tree(files))]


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
    "setup.py": ({"setup.py": "setup(extras_require={'tests': ['a'], 'dev': []})"}, [".: --editable '.[tests]'"]),
    "poetry": (
        {"pyproject.toml": '[tool.poetry.dependencies]\na = "^1"\n[tool.poetry.group.dev.dependencies]\nb = "*"\n'},
        [".: b --editable ."],
    ),
    "a uv workspace": (
        {
            "pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]\n',
            "uv.lock": "",
            "libs/a/pyproject.toml": f'{PROJECT}dependencies = ["a"]\n',
        },
        [".: uv sync --all-packages --compile-bytecode"],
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
        [".: npx --yes pnpm@9.1.0 install --no-frozen-lockfile", f".: {node._for_scripts('pnpm@9.1.0')}"],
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
    first, second = (setup.recipe(tree({"bin/get.sh": text}), ["sh ./bin/get.sh"]) for text in "ab")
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
