"""How one project's dependencies are installed."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Recipe:
    folder: str
    tool: str  # pip, uv, npm, pnpm or setup
    commands: list[str]  # run in the folder, in order
    state: dict[str, str]  # by file, the part of it that decides what is installed
    python: str | None = None  # the versions that its virtual environment may have, if it needs one
    urls: list[str] = field(default_factory=list)  # where the project itself says to download from
