import pytest

from gates.suites.coverage import is_measured_in_vain, unmeasured, without_coverage
from gates.suites.steps import Step


@pytest.mark.parametrize(
    ("commands", "files", "run"),
    [
        (["coverage run -m pytest", "coverage xml"], {}, "python -m pytest"),
        (["pytest --cov=shop"], {}, "pytest --cov=shop --no-cov"),
        (["nyc --reporter=lcov mocha test"], {}, "mocha test"),
        (["pnpm vitest --coverage --silent"], {}, "pnpm vitest --silent"),
        (["pytest --cov --cov-fail-under=90"], {}, None),
        (["pytest --cov", "diff-cover coverage.xml"], {}, None),
        (["jest --coverage"], {"jest.config.js": "module.exports = { coverageThreshold: {} };"}, None),
        (["nyc mocha"], {".nycrc": "{}"}, None),
        (["pytest"], {}, None),
    ],
)
def test_coverage_is_left_out_unless_something_uses_it(project, checkout, commands, files, run):
    project.commit({"a.py": "", **files})
    head = checkout()
    shell = head.project_shell(head.projects[0], "test_runner")
    steps = [Step(command, ".") for command in commands]
    assert (without_coverage(shell, steps[0]).command if is_measured_in_vain(shell, steps) else None) == run


def test_a_command_that_ci_also_runs_with_coverage_is_run_once(project, checkout):
    project.commit({"a.py": ""})
    head = checkout()
    commands = [
        "pytest",
        "pytest --cov=a --cov-report=xml",
        "coverage run -m pytest b",
        "python -m pytest b",
        "pytest c",
    ]
    steps = unmeasured(head.project_shell(head.projects[0], "test_runner"), [Step(each, ".") for each in commands])
    assert [step.command for step in steps] == ["pytest", "python -m pytest b", "pytest c"]
