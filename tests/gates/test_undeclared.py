"""Source may import only what a plain install of its project would have."""

import json
import venv

import pytest

from harness.environment.default_python import site_packages

MANIFESTS = [
    {"pyproject.toml": '[project]\ndependencies = ["web[fast]"]\n[project.optional-dependencies]\ntest = ["faking"]\n'},
    {"requirements.txt": "\ufeffweb[fast]==1\r\n", "requirements-dev.txt": "-r requirements.txt\nfaking  # tests\n"},
    {"setup.py": 'NEEDS = ["web[fast]"]\nsetup(install_requires=NEEDS, extras_require={"dev": ["faking"]})\n'},
    {"pyproject.toml": '[tool.poetry]\ndependencies.web = {extras = ["fast"]}\ngroup.dev.dependencies.faking = "*"\n'},
]


def install(project, name, *requires):
    folder = site_packages(project.root / ".venv")
    (folder / f"{name}.py").touch()
    (folder / f"{name}-1.dist-info").mkdir()
    (folder / f"{name}-1.dist-info/RECORD").write_text(f"{name}.py,,\n")
    lines = [f"Name: {name}", *(f"Requires-Dist: {each}" for each in requires)]
    (folder / f"{name}-1.dist-info/METADATA").write_text("\n".join(lines) + "\n")


def found(result):
    return [(each.path, each.subject) for each in result.findings if "Declare it" in each.message]


@pytest.mark.parametrize("manifest", MANIFESTS)
def test_python(project, gate, manifest):
    project.commit(manifest | {".gitignore": ".venv\n", "old.py": "import already\n"})
    venv.create(project.root / ".venv", symlinks=True)
    install(project, "web", "inner", "already", 'speedup; extra == "fast"')
    for name in ("faking", "inner", "speedup", "already"):
        install(project, name)
    source = "import web, speedup, already\nimport faking\nfrom inner import *\n"
    optional = "try:\n    import faking\nexcept ImportError:\n    pass\n"
    project.write({"app.py": source, "optional.py": optional, "tests/test_app.py": source, "scripts/a.py": source})
    assert found(gate("hallucination_guard")) == [("app.py", "faking"), ("app.py", "inner")]


def test_a_test_extra_is_known_by_its_name_where_nothing_is_installed(project, gate):
    project.commit(MANIFESTS[0]).write({"app.py": "import web\nimport faking\n"})
    assert found(gate("hallucination_guard")) == [("app.py", "faking")]


@pytest.mark.parametrize(("bundler", "names"), [({}, ["faking", "inner"]), ({"vite": "1"}, ["inner"])])
def test_node(project, gate, bundler, names):
    package = {"dependencies": {"web": "1"}, "devDependencies": {"faking": "1", "shapes": "1", **bundler}}
    project.commit(
        {"package.json": json.dumps(package), ".gitignore": "node_modules\n", "old.js": 'require("already")'}
    )
    for name in ("web", "faking", "inner", "already", "shapes"):
        (project.root / "node_modules" / name).mkdir(parents=True)
    source = 'import "web";\nimport "already";\nimport "faking";\nimport "inner";\nimport type { A } from "shapes";\n'
    project.write({"app.ts": source, "app.test.ts": source, "scripts/a.ts": source})
    assert found(gate("hallucination_guard")) == [("app.ts", name) for name in names]
