"""Builds old packages with tools of their own time.

A lock pins what is installed, but not what builds it. So an old package that has no wheel meets the newest setuptools.
"""

import shlex

from harness.environment.installers.python.project import PIP

# What a build prints, and the last releases that still had what it asks for.
_NEEDS = {
    "No module named 'pkg_resources'": "setuptools<81",
    "unexpected keyword argument 'strip_trailing_zero'": "setuptools<71",  # beside an old release of `packaging`
    "use_2to3 is invalid": "setuptools<58",
    "cannot import name 'Feature' from 'setuptools'": "setuptools<46",
    "AttributeError: cython_sources": "cython<3",
    "has no attribute 'cython_sources'": "cython<3",
}
_FILE = '"$HOME/build-constraints.txt"'


def needed_by(output: str) -> set[str]:
    """The constraints that would fix this failed install, if any."""
    return {constraint for said, constraint in _NEEDS.items() if said in output}


def preamble(constraints: set[str]) -> str:
    """Shell lines after which pip and uv build under these constraints."""
    if not constraints:
        return ""
    lines = [
        f"printf '%s\\n' {shlex.join(sorted(constraints))} > {_FILE}",
        # Before 25.3, pip reads this one for its builds. It may hold the user's own files too.
        f'export PIP_CONSTRAINT="$PIP_CONSTRAINT "{_FILE}',
        f"export PIP_BUILD_CONSTRAINT={_FILE} UV_BUILD_CONSTRAINT={_FILE}",
        # Before 23.1, pip builds a plain setup.py with the virtual environment's own setuptools.
        f"if python -c 'import setuptools' 2>/dev/null; then {PIP} --quiet setuptools; fi",
    ]
    return "\n".join(lines) + "\n"
