"""`maestro export` and `import`: a whole run, with its code, as one zip file.

It holds `run.json`, which is every key of the run in a form that any Redis can take, and git packs under `packs/`.
"""

import json
import re
import time
import zipfile
import zlib
from itertools import chain
from pathlib import Path
from typing import Any, Literal, cast

from pydantic import BaseModel
from redis import Redis

from blackboard.errors import UsageError
from blackboard.home import is_open_folder
from blackboard.model.run import FORMAT, Run
from blackboard.store.board import RUNS, Blackboard
from blackboard.store.transaction import Transaction
from controller.engine.branch_delivery import deliver
from controller.engine.snapshot_archive import archive
from controller.runs.cancel_and_resume import undriven
from controller.runs.cleanup import PRUNED
from harness.git.transport import MAX_PACK_BYTES, PACKS, CommitTransport
from knowledge_sources.settings import settings_of

_LEFT_BEHIND = ("lease:", "fence:", "receipt:", "locks", "cache", PACKS)
_READ: dict[str, list[Any]] = {
    "string": ["GET"],
    "hash": ["HGETALL"],
    "list": ["LRANGE", 0, -1],
    "set": ["SMEMBERS"],
    "zset": ["ZRANGE", 0, -1, "WITHSCORES"],
    "stream": ["XRANGE", "-", "+"],
}
_WRITE = {"string": "SET", "hash": "HSET", "list": "RPUSH", "set": "SADD", "zset": "ZADD", "stream": "XADD"}


class _Key(BaseModel):
    type: Literal["string", "hash", "list", "set", "zset", "stream"]
    rows: list[list[str]]  # the arguments of each command that makes it again


class _Contents(BaseModel):
    format: int = FORMAT
    run: dict[str, str]
    keys: dict[str, _Key]


def export_run(board: Blackboard, file: Path) -> None:
    with undriven(board) as fenced:
        contents = fenced.write(_contents)
        transport = CommitTransport(board, board.run().base)
        transport.obtain()
        stored = cast(dict[bytes, bytes], board.redis.hgetall(board.key(PACKS)))
    packs = {name.decode(): pack for name, pack in stored.items()} | transport.packs(board.run().base)
    draft = Path(f"{file}.part")
    try:
        with zipfile.ZipFile(draft, "w") as zipped:
            zipped.writestr("run.json", json.dumps(contents.model_dump()), zipfile.ZIP_DEFLATED)
            for name, pack in packs.items():
                zipped.writestr(f"{PACKS}/{name}", pack)
        draft.replace(file)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise UsageError(f"{file} cannot be written: {error.strerror}. Choose another place with --output.") from error


def import_run(redis: Redis, file: Path, repo: Path | None) -> Blackboard:
    """Store an exported run.

    The file is not trusted to run anything outside a sandbox, so it loses its notify and sandbox settings.
    """
    run, keys, packs = _read(file)
    run.repo = str(repo or run.repo)
    run.pool = run.id
    run.settings |= {"notify": {}, "sandbox": "auto"}
    board = Blackboard(redis, run.id)

    def write(tx: Transaction) -> None:
        if tx.find(Run, run.id):
            raise UsageError(f"Run {run.id} is here already. `maestro prune {run.id}` removes it.")
        for name, key in keys.items():
            for row in key.rows:
                tx.also(_WRITE[key.type], tx.key(name), *row)
        tx.also("HSET", tx.key(Run.kind), *chain(*run.encode().items()))
        tx.also("HSET", tx.key(PACKS), *chain(*packs.items()))
        tx.also("ZADD", RUNS, time.time(), run.id)  # it is the latest run here
        tx.also("SREM", PRUNED, run.id)
        tx.log("RUN_IMPORT", run.id, note=file.name)

    board.write(write)
    transport = CommitTransport(board, run.base)
    archive(board, transport)
    if is_open_folder(run.repo):
        deliver(board)
    return board


def borrowings(run: Run) -> list[str]:
    """What the run's settings would expose of this machine. It is shown to whoever resumes an imported run."""
    settings = settings_of(run)
    agents = [settings.agent(name) for name in ("", *settings.agents)]
    variables = [*settings.setup_env, *(variable for agent in agents for variable in agent.env)]
    fallbacks = [each for agent in agents for each in agent.fallback_models]
    found = {
        "send your model keys to": {each.api_base for each in agents + fallbacks} - {""},
        "give its commands your variables": {variable for variable in variables if "=" not in variable},
        "let its commands read": {mount for agent in agents for mount in agent.mounts},
    }
    return [f"If resumed or replayed, it may {what} {', '.join(sorted(each))}." for what, each in found.items() if each]


def _contents(tx: Transaction) -> _Contents:
    tx.watch("clock")
    found = {key.decode().removeprefix(tx.key("")) for key in tx.redis.scan_iter(tx.key("*"), 1000)}
    names = sorted(name for name in found if name != Run.kind and not name.startswith(_LEFT_BEHIND))
    types = [reply.decode() for reply in tx.read([], *(["TYPE", tx.key(name)] for name in names))]
    typed = {name: type for name, type in zip(names, types, strict=True) if type in _READ}
    values = tx.read([], *([_READ[type][0], tx.key(name), *_READ[type][1:]] for name, type in typed.items()))
    keys = {
        name: {"type": type, "rows": _rows(type, each)}
        for (name, type), each in zip(typed.items(), values, strict=True)
    }
    return _Contents.model_validate({"run": tx.run().encode(), "keys": keys})


def _rows(type: str, value: Any) -> list[list[str]]:
    rows = [[id, *fields] for id, fields in value] if type == "stream" else [[value] if type == "string" else value]
    # ZRANGE gives a member and then its score; ZADD takes them the other way round.
    return [[part.decode(errors="replace") for part in (row[::-1] if type == "zset" else row)] for row in rows]


def _read(file: Path) -> tuple[Run, dict[str, _Key], dict[str, bytes]]:
    try:
        with zipfile.ZipFile(file) as zipped:
            if any(entry.file_size > MAX_PACK_BYTES for entry in zipped.infolist()):
                raise UsageError(f"{file} holds a part above the limit of {MAX_PACK_BYTES // 2**20} MiB.")
            document = json.loads(zipped.read("run.json"))
            if document["format"] > FORMAT:
                raise UsageError(
                    f"{file} is in format {document['format']}, and this Maestro reads up to format {FORMAT}. "
                    "Upgrade Maestro."
                )
            contents = _Contents.model_validate(document)
            run = Run.decode(contents.run)
            settings_of(run)
            packs = {Path(name).name: zipped.read(name) for name in zipped.namelist() if name.startswith(f"{PACKS}/")}
            if not re.fullmatch(r"\w[\w-]*", run.id) or run.base not in packs:
                raise ValueError(run.id)
            return run, contents.keys, packs
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {error.strerror}.") from error
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError) as error:
        raise UsageError(f"{file} is damaged, or was not made by `maestro export`. Nothing was imported.") from error
