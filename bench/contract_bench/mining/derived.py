"""Makes a task from a change to a real repository: what the miner and the SWE-bench loader share."""

from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath

import yaml

from bench.contract_bench.task import Difficulty, Manifest, Origin
from gates.checks.proof.change import is_manifest, is_test_side
from gates.languages.registry import toolchain_of

_LANGUAGES = {
    ".py": "python",
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".tsx", ".mts", ".cts"), "typescript"),
}
_NOT_PRODUCT = {"doc", "docs", "examples", "benchmarks", "scripts"}


def source_files(paths: Iterable[str]) -> list[PurePosixPath]:
    files = (PurePosixPath(path) for path in set(paths) if not is_test_side(path) and not is_manifest(path))
    return sorted(file for file in files if toolchain_of(file.name) and file.parts[0] not in _NOT_PRODUCT)


def is_multi(paths: Iterable[str], folders: int) -> bool:
    """Three or more source files, in at least so many folders."""
    sources = source_files(paths)
    return len(sources) >= 3 and len({file.parent for file in sources}) >= folders


def manifest_for(origin: Origin, changed: Collection[str], requirement: str, pip: list[str]) -> Manifest:
    """The caller adds the tests. The difficulty goes by the number of source files."""
    sources = source_files(changed)
    difficulty: Difficulty = "easy" if len(sources) <= 3 else "medium" if len(sources) <= 5 else "hard"
    return Manifest(
        format=2,
        title=requirement.strip().partition("\n")[0][:100],
        difficulty=difficulty,
        languages=sorted({_LANGUAGES.get(file.suffix, file.suffix[1:]) for file in sources}),
        origin=origin,
        pip=pip,
    )


def save(folder: Path, manifest: Manifest, requirement: str) -> None:
    fields = {"format": manifest.format, **manifest.model_dump(mode="json", exclude_defaults=True)}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "task.yaml").write_text(yaml.safe_dump(fields, sort_keys=False, width=120), encoding="utf-8")
    (folder / "requirement.md").write_text(f"{requirement.strip()}\n", encoding="utf-8", errors="replace")
