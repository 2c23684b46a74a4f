"""Whether a Python project says that it depends on a package, for when the package is not installed."""

import re
from collections.abc import Iterable

from gates.core.checkout import Checkout
from gates.languages.base.project_shell import upwards

_LISTS = re.compile(
    r"(pyproject\.toml|setup\.(py|cfg)|Pipfile|tox\.ini|environment\.ya?ml|\w+\.lock|.*requirements.*\.(txt|in))"
)
_REQUIREMENT = re.compile(r"""(?:^[ \t-]*|["'])([A-Za-z][\w.-]*) ?(?:\[[\w, -]*\])? ?(?:[<>=!~;@("'#]|\r?$)""", re.M)
_AFFIXES = re.compile(r"^(python|py|django|pytest)_?|_?(python|py|binary|headless|sdk|client|\d+)$")
# Import names that cannot be derived from the name of their distribution.
_DISTRIBUTIONS = {
    "PIL": "pillow",
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "cv2": "opencv",
    "Crypto": "pycryptodome",
    "fitz": "pymupdf",
    "git": "gitpython",
    "google": "protobuf",
    "grpc": "grpcio",
    "MySQLdb": "mysqlclient",
    "pkg_resources": "setuptools",
    "rest_framework": "djangorestframework",
    "skimage": "scikit_image",
    "sklearn": "scikit_learn",
}
_TAKEN_FOR_GRANTED = ("setuptools", "pip", "typing_extensions", "distutils")


def declares(tree: Checkout, folder: str, module: str) -> bool:
    folders = tuple(upwards(folder, ""))
    lists = (
        path
        for path in tree.files
        if path.endswith(("toml", "setup.py", "cfg", "file", "ini", "ml", "lock", "txt", ".in"))
    )
    paths = [
        path for path in lists for start in folders if path.startswith(start) and _LISTS.fullmatch(path[len(start) :])
    ]
    content = "\n".join((tree.read(path) or b"").decode("utf-8-sig", errors="replace") for path in paths)
    return may_provide(_REQUIREMENT.findall(content), module)


def may_provide(distributions: Iterable[str], module: str) -> bool:
    """Whether, going by their names, one of these distributions holds the module."""
    declared = {re.sub(r"[-.]", "_", name.lower()) for name in distributions}
    # google-cloud-storage brings `google`, python-dateutil `dateutil`, and google-re2 `re2`.
    forms = {
        form for name in declared for form in (name, _AFFIXES.sub("", name), *name.split("_"), name.replace("_", ""))
    }
    return module in _TAKEN_FOR_GRANTED or bool({module.lower().strip("_"), _DISTRIBUTIONS.get(module)} & forms)
