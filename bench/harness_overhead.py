"""`python -m bench.harness_overhead`: what the harness adds to a bare bubblewrap run of a 100 ms command."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from bench.contract_bench.trees import new_repository
from blackboard.programs import find_program
from harness import Harness, open_harness

FILES = 5000
ROUNDS = 40
TARGET = 1.4
COMMANDS = {
    "changes nothing": "sleep 0.1",
    "writes an ignored file": "sleep 0.1; echo $RANDOM > src/out.log",
    "changes a source file": "sleep 0.1; echo N = $RANDOM >> src/p0/m0/f0.py",
}


def bare(tree: Path, command: str) -> Callable[[], object]:
    """bubblewrap with nothing of Maestro's around it."""
    system = [part for path in ("/usr", "/bin", "/lib", "/lib64") for part in ("--ro-bind-try", path, path)]
    argv = [str(find_program("bwrap", package="bubblewrap")), "--unshare-all", "--die-with-parent", *system]
    argv += ["--proc", "/proc", "--dev", "/dev", "--bind", str(tree), "/tree", "--chdir", "/tree"]
    return lambda: subprocess.run([*argv, "bash", "-c", command], check=True, capture_output=True, env={"PATH": "/bin"})


def harnessed(harness: Harness, command: str, changes: int) -> Callable[[], object]:
    def run() -> None:
        ran = harness.run(command, timeout=60)
        if not ran.result.ok or ran.undone or len(harness.take_changes()) != changes:
            sys.exit(f"`{command}` did not go through as it should: {ran}")

    return run


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def main() -> None:
    files = {f"src/p{n // 250}/m{n // 10 % 25}/f{n}.py": f"N = {n}\n".encode() * 100 for n in range(FILES)}
    print(f"{FILES:,} files, the default policy, a new workspace for each row, {ROUNDS} rounds in turn. Times in ms.")
    print(f"{'the command':<24}{'bare':>7}{'harness':>9}{'first':>7}{'of medians':>12}{'of means':>10}")
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(folder, "repo")
        copy = Path(folder, "copy")
        new_repository(repo, {**files, ".gitignore": b"*.log\n"})
        (copy / "src/p0/m0").mkdir(parents=True)
        for name, command in COMMANDS.items():
            with open_harness(repo, sandbox="bwrap") as harness:
                both = bare(copy, command), harnessed(harness, command, changes=int(".py" in command))
                without, within = zip(*([milliseconds(each) for each in both] for _ in range(ROUNDS)), strict=True)
            low = statistics.median(without)
            high = statistics.median(within)
            worst = max(worst, high / low)
            ratios = f"{high / low:>11.2f}x{sum(within) / sum(without):>9.2f}x"
            print(f"{name:<24}{low:>7.0f}{high:>9.0f}{within[0]:>7.0f}{ratios}")
    print(f"Target: at most {TARGET}x of medians, {'missed' if worst > TARGET else 'met'}.")
    sys.exit(worst > TARGET)


if __name__ == "__main__":
    main()
