"""Has a script write one version of a commit, in a real run on the commit's parent."""

import json
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench.contract_bench.trees import write_files
from bench.verdicts.commits import Files, MergedCommit
from blackboard.model.run import Attempt, Epoch, Inspection, Verdict
from blackboard.server.connection import connect
from blackboard.store.board import Blackboard
from gates.checks.proof.change import is_test_side
from gates.checks.proof.gate import PROOF
from harness.git.command import Git

_OFF = {"enabled": False}
_NO_HUMAN_GATE = {"agents": {"backend_agent": {"human_gate": [{"action_pattern": "DELETE > 999999 lines"}]}}}


@dataclass(frozen=True)
class Played:
    done: bool
    proved: bool
    lacks_proof: bool  # and nothing else stood in its way
    reason: str
    seconds: float
    proof_seconds: float


def play(commit: MergedCommit, files: Files, keeps_behaviour: bool = False, lint: bool = True) -> Played:
    """The plan lists every test file that the commit touches. There is no reviewer, critic, human gate or retry."""
    Git(commit.clone)("checkout", "--quiet", "--detach", commit.parent)
    with tempfile.TemporaryDirectory(prefix="verdicts-") as name:
        folder = Path(name)
        (folder / "files").mkdir()
        write_files(folder / "files", {path: content for path, content in files.items() if content is not None})
        removed = [path for path, content in files.items() if content is None]
        script = f"cp -R {shlex.quote(str(folder / 'files'))}/. . && rm -f -- {shlex.join(removed)}"
        task = {"id": "T1", "description": commit.subject, "assignee": "backend_agent"}
        exemptions = {"changes_tests": list(filter(is_test_side, commit.changed)), "keeps_behaviour": keeps_behaviour}
        agents = dict.fromkeys(["review_agent", "critic_agent", "setup_agent"], _OFF)
        config = {
            "agents": {**agents, "backend_agent": {"command": ["sh", "-c", script], "mounts": [str(folder / "files")]}},
            "qa_gates": {"lint": lint, "build_check": lint},
            "max_retries": 0,
            "qa_retry_limit": 0,
        }
        (folder / "plan.yaml").write_text(json.dumps([task | exemptions]))
        (folder / "config.yaml").write_text(json.dumps(config))
        (folder / "policy.yaml").write_text(json.dumps(_NO_HUMAN_GATE))
        flags = [f"--repo={commit.clone}", *(f"--{kind}={folder / kind}.yaml" for kind in ("plan", "config", "policy"))]
        command = [sys.executable, "-P", "-m", "controller", "run", "--json", *flags]
        summary = json.loads(subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).stdout)
    if "error" in summary:
        return Played(False, False, False, summary["error"], 0, 0)
    inspections = _inspections(summary["run_id"])
    blocking = [failure for inspection in inspections for failure in inspection.blocking]
    return Played(
        done=summary["state"] == "DONE",
        proved=bool(summary["proof"]),
        lacks_proof=bool(blocking) and all((each.source, each.subject) == (PROOF, "T1") for each in blocking),
        reason=summary["reason"].partition("\n")[2] or summary["reason"],
        seconds=summary["seconds"],
        proof_seconds=sum(gate.seconds for each in inspections for gate in each.gates if gate.name == PROOF),
    )


def _inspections(run_id: str) -> list[Inspection]:
    with connect() as redis:
        board = Blackboard(redis, run_id)
        of_epochs = [each for epoch in board.all(Epoch) for each in epoch.inspections.values()]
        return [
            *(each.inspection for each in board.all(Attempt)),
            *of_epochs,
            *(each.inspection for each in board.all(Verdict)),
        ]
