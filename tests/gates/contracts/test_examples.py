"""Examples run against real applications, in the sandbox."""

import sys

import pytest

from gates.contracts.check import check
from gates.contracts.checks.examples import try_examples
from gates.core.settings import GateSettings
from gates.worktree import worktree_context
from harness.git.repository import Repository
from harness.sandbox.registry import open_sandbox
from tests.gates.contracts.trees import dedented
from tests.kit import needs

FLASK = {
    "app.py": """
        from flask import Flask, request

        def create_app():
            app = Flask(__name__)

            @app.post("/double/<int:n>")
            def double(n):
                return {"n": n * request.json["by"]}

            return app
    """
}
DJANGO = {
    "settings.py": 'ROOT_URLCONF = "urls"\nSECRET_KEY = "-"\n',
    "urls.py": """
        import json
        from django.http import JsonResponse
        from django.urls import path

        def double(request, n):
            return JsonResponse({"n": n * json.loads(request.body)["by"]})

        urlpatterns = [path("double/<int:n>", double)]
    """,
}


def requests(*answers):
    examples = [{"params": {"n": 4}, "request": {"by": 2}, "response": {"n": n}} for n in answers]
    return {"endpoints": [{"method": "POST", "path": "/double/{n}", "examples": examples}]}


def sessions(signature, *answers):
    return {"symbols": [{"module": "m", "signature": signature, "examples": [f">>> double(4)\n{n}" for n in answers]}]}


def tried(project, files, schema):
    (project.root / ".venv").symlink_to(sys.prefix)  # it has the frameworks
    project.commit(dedented(files) | {".gitignore": ".venv\n"})
    with worktree_context(Repository(project.root), None, GateSettings(), open_sandbox("bwrap")) as ctx:
        ctx.contracts = [{"id": "C1", "owner": "backend_agent", "schema": schema}]
        try_examples(ctx, report := check(ctx))
    return report


@pytest.mark.parametrize(
    ("files", "schema"),
    [
        pytest.param(FLASK, requests(8, 9), id="flask"),
        pytest.param(DJANGO, requests(8, 9), id="django"),
        pytest.param({"src/m.py": "def double(n):\n    return 2 * n\n"}, sessions("def double(n)", 8, 9), id="python"),
        pytest.param(
            {"m.mjs": "export const double = (n) => 2 * n;"},
            sessions("function double(n)", 8, 9),
            id="javascript",
            marks=needs("node"),
        ),
    ],
)
def test_the_right_example_passes_and_the_wrong_one_goes_to_the_owner(project, files, schema):
    report = tried(project, files, schema)
    assert (report.examples, report.unchecked) == (2, [])
    (found,) = report.violations
    assert (found.kind, found.owner, found.about[-1]) == ("failed_example", "backend_agent", "2")
    assert {"8", "9"} <= set(found.message)


def test_an_example_that_cannot_be_run_is_reported_as_not_checked(project):
    report = tried(project, {"m.py": "import absent_library\n\ndef double(n): ...\n"}, sessions("def double(n)", 8))
    assert (report.violations, report.unchecked) == ([], ["an example of m.double (absent_library is not installed)"])


@pytest.mark.parametrize(
    ("start", "why"),
    [
        ("def create_app(secret, users):", "needs arguments"),
        ("import os\n\ndef create_app(a=os.environ['KEY']):", "KEY"),
    ],
)
def test_an_app_that_cannot_be_built_is_not_checked(project, start, why):
    source = dedented(FLASK)["app.py"].replace("def create_app():", start)
    report = tried(project, {"app.py": source}, requests(8))
    (unchecked,) = report.unchecked
    assert (report.violations, "could not build the app" in unchecked, why in unchecked) == ([], True, True)
