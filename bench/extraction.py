"""Times extraction beside a bare tree-sitter parse of the same files. Exits 1 if a target is missed.

It generates a shop at two sizes. Every file of it serves, calls, models or stores a resource.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from gates.contracts.extraction import extract
from gates.contracts.sources import Sources, is_source
from gates.languages.registry import parse
from harness.git.repository import Repository

_TARGET = 4  # times the bare parse
_GROWTH = 12  # for ten times the size
_RESOURCES = 40
_ROUTES_EACH = 4
_REPEATS = 5
_TEMPLATES = Path(__file__).with_name("templates") / "resource"


def generate(root: Path, resources: int) -> list[str]:
    names = [f"part{number}" for number in range(resources)]
    files = {
        "api/main.py": "from fastapi import FastAPI\n"
        + "".join(f"from api.{name} import routes as {name}\n" for name in names)
        + "app = FastAPI()\n"
        + "".join(f'app.include_router({name}.router, prefix="/api")\n' for name in names),
        "web/http.ts": 'import axios from "axios";\n\nexport const http = axios.create({ baseURL: "/api" });\n',
    }
    for template in _TEMPLATES.iterdir():
        side = "api" if template.stem.endswith(".py") else "web"
        written = template.read_text()
        files |= {f"{side}/{name}/{template.stem}": written.replace("THING", name) for name in names}
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(content)
    return list(files)


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(title: str, root: Path, files: list[str]) -> tuple[float, float]:
    """The best times of the parse and of extraction, taken in turn. Both read the files."""
    sources = [path for path in files if is_source(path) and Sources.in_folder(root, [path]).code(path)]

    def bare() -> None:
        for path in sources:
            parse(path, (root / path).read_bytes())

    pairs = [(_seconds(bare), _seconds(lambda: extract(Sources.in_folder(root, files)))) for _ in range(_REPEATS)]
    parsed, extracted = map(min, zip(*pairs, strict=True))
    print(f"| {title} | {len(sources)} | {parsed:.3f} s | {extracted:.3f} s | {extracted / parsed:.2f} |")
    return parsed, extracted


def generated(resources: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        files = generate(Path(folder), resources)
        found = extract(Sources.in_folder(Path(folder), files))
        counts = [sum(each["kind"] == "http" for each in found[side]) for side in ("provides", "consumes")]
        assert counts == [resources * _ROUTES_EACH] * 2, f"it found {counts} routes and calls"
        return measure(f"generated, {counts[0]} routes and calls", Path(folder), files)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="*", type=Path, help="git repositories to time as well")
    repositories = [Repository(path) for path in parser.parse_args().repositories]
    print("| Repository | Source files | Parse | Extraction | Ratio |\n|---|---|---|---|---|")
    times = [small, large] = [generated(_RESOURCES), generated(10 * _RESOURCES)]
    times += [measure(each.root.name, each.root, each.git.paths("ls-files")) for each in repositories]
    worst = max(extracted / parsed for parsed, extracted in times)
    growth = large[1] / small[1]
    print(f"\nWorst ratio: {worst:.2f} (target {_TARGET}). Ten times the size: {growth:.1f} times the time", end="")
    print(f" (target {_GROWTH}; the parse: {large[0] / small[0]:.1f}).")
    return int(worst > _TARGET or growth > _GROWTH)


if __name__ == "__main__":
    raise SystemExit(main())
