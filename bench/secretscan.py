"""Sets the secret scan beside detect-secrets and gitleaks on one source tree. Exits 1 if a target is missed.

Each scanner is a whole process, start-up included, and is charged its processor time, so that each counts as one core.
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from bench.planted_secrets import planted

_SPEED = 40
_RECALL = 0.95
_SETS = 10  # of planted keys, each with every format
_SCAN = """
import json, os
from gates.secrets.scan import scan
paths = [os.path.join(folder, name)[2:] for folder, _, names in os.walk(".") for name in names]
print(json.dumps([path for path in paths for _ in scan(path, open(path, "rb").read())]))
"""

Scanner = Callable[[Path], list[str]]
"""Gives the file of each finding in a folder."""


def maestro(folder: Path) -> list[str]:
    return list(json.loads(_output(folder, sys.executable, "-P", "-c", _SCAN)))


def detect_secrets(folder: Path) -> list[str]:
    """Without --no-verify it would send what it finds to each key's issuer."""
    report = json.loads(_output(folder, "detect-secrets", "--cores", "1", "scan", "--all-files", "--no-verify"))
    return [path for path, findings in report["results"].items() for _ in findings]


def gitleaks(folder: Path) -> list[str]:
    with tempfile.NamedTemporaryFile() as report:
        _output(folder, "gitleaks", "detect", "--no-git", "--exit-code=0", f"--report-path={report.name}")
        return [finding["File"] for finding in json.loads(Path(report.name).read_bytes())]


def _output(folder: Path, *command: str) -> bytes:
    return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout


@dataclass(frozen=True)
class ScannerScore:
    speed: float  # megabytes a second
    findings: int
    recall: float


def measure(scanner: Scanner, source: Path, size: int, keys: Path) -> ScannerScore:
    start = _processor_seconds()
    findings = scanner(source)
    seconds = _processor_seconds() - start
    return ScannerScore(size / 1e6 / seconds, len(findings), len(set(scanner(keys))) / len(list(keys.iterdir())))


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def plant(source: Path, folder: Path, random: Random) -> None:
    """Each key goes between the lines of a copy of one of the source's files, in which no scanner finds anything."""
    hosts = [path for path in sorted(source.rglob("*.py")) if 500 < path.stat().st_size < 2000]
    keys = [key for _ in range(_SETS) for _, key in planted(random)]
    for number, host in enumerate(random.choices(hosts, k=len(keys) + 100)):
        shutil.copy(host, folder / f"{number}.py")
    for name in {name for scanner in (maestro, detect_secrets, gitleaks) for name in scanner(folder)}:
        (folder / name).unlink()
    files = sorted(folder.iterdir())
    for file in files[len(keys) :]:
        file.unlink()
    for file, key in zip(files, keys, strict=False):
        lines = file.read_bytes().split(b"\n")
        lines.insert(random.randrange(len(lines)), key.encode())
        file.write_bytes(b"\n".join(lines))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.secretscan", description=__doc__)
    parser.add_argument("source", type=Path, help="an unpacked source distribution of Django")
    parser.add_argument("--seed", type=int, default=1, help="for the planted keys")
    arguments = parser.parse_args()
    if not any(arguments.source.rglob("*.py")):
        parser.error(f"{arguments.source} holds no Python. Unpack `pip download --no-deps --no-binary django django`.")
    if missing := [program for program in ("detect-secrets", "gitleaks") if not shutil.which(program)]:
        parser.error(f"Put {' and '.join(missing)} on PATH. PyPI has detect-secrets, and Debian 13 has gitleaks.")
    sizes = [len(path.read_bytes()) for path in arguments.source.rglob("*") if path.is_file()]  # warms the disk's cache
    scanners = {"Maestro": maestro, "detect-secrets": detect_secrets, "gitleaks": gitleaks}
    with tempfile.TemporaryDirectory() as name:
        plant(arguments.source, keys := Path(name), Random(arguments.seed))
        print(f"{len(sizes):,} files, {sum(sizes) / 1e6:.1f} MB, {len(list(keys.iterdir()))} planted keys\n")
        scores = {name: measure(scanner, arguments.source, sum(sizes), keys) for name, scanner in scanners.items()}
    print("| Scanner | MB a second | Findings on the source | Planted keys found |\n|---|---|---|---|")
    for name, score in scores.items():
        print(f"| {name} | {score.speed:.2f} | {score.findings} | {score.recall:.1%} |")
    ours = scores["Maestro"]
    ratio = scores["Maestro"].speed / scores["detect-secrets"].speed
    targets = {
        f"{ratio:.0f} times the speed of detect-secrets, and {_SPEED} is the target": ratio >= _SPEED,
        f"At least {_RECALL:.0%} of the planted keys": ours.recall >= _RECALL,
        "No more findings than gitleaks": ours.findings <= scores["gitleaks"].findings,
    }
    print("", *(f"{target}: {'met' if met else 'MISSED'}" for target, met in targets.items()), sep="\n")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
