"""Keeps each snapshot as readable YAML in the run's git repository: the tag `epoch-N`, on top of that epoch's code."""

import tempfile
from pathlib import Path
from typing import Any

from blackboard.model.contracts import Contract
from blackboard.model.entity import Entity
from blackboard.model.memory import Memory
from blackboard.model.requirements import Requirement
from blackboard.store.board import Blackboard
from blackboard.store.snapshots import Snapshot
from controller.runs.plan_output import as_yaml
from harness.git.transport import CommitTransport


def archive(board: Blackboard, transport: CommitTransport) -> None:
    """Copy to disk the snapshots that this machine lacks.

    The blackboard has them all, so any controller can catch up.
    """
    missing = [id for id in board.ids(Snapshot) if id.isdigit() and not transport.store.tagged(f"epoch-{id}")]
    for snapshot in board.many(Snapshot, missing):
        store = transport.obtain(snapshot.commit)
        documents = _documents(board, snapshot)
        with tempfile.TemporaryDirectory(dir=store.folder) as scratch:
            files = [Path(scratch, f"{name}.yaml") for name in documents]
            for file, document in zip(files, documents.values(), strict=True):
                file.write_text(as_yaml(document), encoding="utf-8")
            blobs = store.git("hash-object", "-w", *map(str, files)).split()
        listing = "".join(f"100644 blob {blob}\t{file.name}\n" for blob, file in zip(blobs, files, strict=True))
        tree = store.git("mktree", input=listing.encode())
        store.tag(f"epoch-{snapshot.id}", store.commit(tree, snapshot.commit, f"The blackboard at epoch {snapshot.id}"))


def _documents(board: Blackboard, snapshot: Snapshot) -> dict[str, Any]:
    events = board.events()
    end = next(n for n, event in enumerate(events, 1) if (event.action_type, event.target) == ("SNAPSHOT", snapshot.id))
    kinds: dict[str, type[Entity]] = {"requirements": Requirement, "contracts": Contract, "memory": Memory}
    return {
        # Agents can read this repository, and the settings may hold a private address.
        "run": snapshot.run().model_dump(mode="json", exclude={"settings"}),
        **{name: [each.model_dump(mode="json") for each in snapshot.all(kind)] for name, kind in kinds.items()},
        "log": [event.model_dump(exclude_defaults=True, exclude={"cursor"}) for event in events[:end]],
    }
