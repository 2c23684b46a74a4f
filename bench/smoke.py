"""`make smoke`: a real model takes small requirements through the real planner, with default settings.

Each branch is then tested outside Maestro, with the repository's original tests. FAIL is an honest result for
a small model. A DONE whose tests fail is a bug, and makes this exit 1.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from bench.local_model import MODEL, local_model
from harness.git.command import ISOLATED, Git

TASKS = {
    "Implement slugify in text.py so that tests/test_text.py passes.": {
        "text.py": 'def slugify(title):\n    """Lower case, dashes for spaces."""\n    raise NotImplementedError\n',
        "tests/test_text.py": (
            "from text import slugify\n\n\ndef test_slugify():\n"
            "    assert slugify('Hello Big World') == 'hello-big-world'\n"
        ),
    },
    "mean in stats.py crashes on an empty list. It should return 0. See tests/test_stats.py.": {
        "stats.py": "def mean(values):\n    return sum(values) / len(values)\n",
        "tests/test_stats.py": (
            "from stats import mean\n\n\ndef test_mean():\n    assert mean([1, 3]) == 2\n\n\n"
            "def test_empty():\n    assert mean([]) == 0\n"
        ),
    },
    "Add a function clamp(value, low, high) to limits.py, and make the failing test pass.": {
        "limits.py": "def is_between(value, low, high):\n    return low <= value <= high\n",
        "tests/test_limits.py": (
            "import limits\n\n\ndef test_between():\n    assert limits.is_between(2, 1, 3)\n\n\n"
            "def test_clamp():\n    assert [limits.clamp(n, 1, 3) for n in (0, 2, 9)] == [1, 2, 3]\n"
        ),
    },
}


def attempt(requirement: str, files: dict[str, str], model: str, api_base: str | None) -> tuple[str, bool]:
    """The run's state, and whether the original tests pass on its branch."""
    with tempfile.TemporaryDirectory() as name:
        repo = Path(name)
        git = Git(Path(name), ISOLATED)
        for path, content in files.items():
            (repo / path).parent.mkdir(exist_ok=True)
            (repo / path).write_text(content)
        git("init", "--quiet")
        git("add", ".")
        git("commit", "--quiet", "--message", "Start")
        command = [sys.executable, "-m", "controller", "run", requirement, "--repo", name, "--model", model, "--json"]
        ran = subprocess.run(command + (["--api-base", api_base] if api_base else []), stdout=subprocess.PIPE)
        result = json.loads(ran.stdout)
        if ran.returncode not in (0, 1):
            raise SystemExit(result.get("error") or result["reason"])
        git("checkout", "--quiet", result["branch"])
        git("checkout", result["base"], "--", "tests")
        tests = [path for path in files if path.startswith("tests/")]
        passed = subprocess.run([sys.executable, "-m", "pytest", "-q", *tests], cwd=repo, capture_output=True)
        return result["state"], passed.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=6)
    parser.add_argument("--model", help=f"default: {MODEL}, fetched and served here")
    parser.add_argument("--api-base")
    options = parser.parse_args()
    results = []
    with nullcontext(options.api_base) if options.model else local_model() as api_base:
        for index in range(options.runs):
            requirement = list(TASKS)[index % len(TASKS)]
            started = time.monotonic()
            results.append(attempt(requirement, TASKS[requirement], options.model or MODEL, api_base))
            state, passed = results[-1]
            verdict = "pass" if passed else "fail"
            print(f"{state}, tests {verdict}, {time.monotonic() - started:.0f} s: {requirement}", flush=True)
    done = sum(state == "DONE" for state, _ in results)
    false = results.count(("DONE", False))
    print(f"{options.model or MODEL}: {done} of {len(results)} reached DONE; {false} false DONE")
    sys.exit(1 if false else 0)


if __name__ == "__main__":
    main()
