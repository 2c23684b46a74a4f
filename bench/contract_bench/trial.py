"""One system on one task, in a process of its own.

Every system has a run on the blackboard, so that one meter and one log measure them all. For a baseline that
is all that it is: no agent of theirs can read or write it.
"""

import math
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from redis import Redis

from bench.contract_bench.results import Counts, Trial, TrialLimits, TrialResult
from bench.contract_bench.scoring.scorer import Score, Scorer
from bench.contract_bench.systems import AT_LIMIT, SYSTEMS, policy_for
from bench.contract_bench.task import Task
from bench.contract_bench.task_setup import check_secrecy, check_submodules, staged
from blackboard.errors import MaestroError, UsageError
from blackboard.home import home_folder
from blackboard.model.run import Attempt, AttemptStatus, Epoch, State, Verdict
from blackboard.store.board import Blackboard
from controller.runs.submission import Submission, new_run_id
from harness.budget import usage_of
from harness.git.repository import Repository
from harness.git.transport import CommitTransport
from knowledge_sources.settings import Settings

_GRACE_SECONDS = 150  # to stop in, once a limit is reached: a baseline first ends the command that it is running
_WITHHELD = 4  # how many of the trees that a run did not deliver are scored
_SHARED_STATE = ("CONTRACT_READ", "CONTRACT_WRITE", "MEMORY_WRITE", "TREE_READ", "TASK_WRITE")


def run_trial(redis: Redis, task: Task, trial: Trial, settings: Settings, folder: Path) -> TrialResult:
    """The result is saved before anything is spent, so that a crash loses no cost."""
    system = SYSTEMS[trial.system]
    with staged(task, settings.sandbox) as scorer:
        result = TrialResult(run_id=new_run_id(), trial=trial)
        try:
            scorer.gates.environment(scorer.base)  # The install is shared with the run, and is not timed.
            check_submodules(scorer)
        except MaestroError as error:
            result.reason = str(error)
            return result
        check_secrecy(scorer, folder)
        repository = Repository(scorer.repo)
        policy = policy_for(trial, settings)
        submission = Submission(repository, task.requirement, [], [], system.configure(settings), policy)
        board = submission.create(redis, result.run_id, pool=result.run_id)
        result.save(folder)
        try:
            started = time.monotonic()
            code, limit, said = _watch(board, [sys.executable, "-P", "-m", *system.program], trial.limits)
            result.seconds = round(time.monotonic() - started, 2)
            result.counts = count(board)
            if _judge(result, board, code, limit, said):
                _score(result, board, scorer, folder)
        finally:
            result.counts.tokens = (usage := usage_of(board)).tokens
            result.counts.cost_usd = usage.cost_usd
            result.save(folder)
    return result


def _watch(board: Blackboard, command: list[str], limits: TrialLimits) -> tuple[int, str, str]:
    """Its exit code, the limit that stopped it if one did, and the end of its output."""
    log = home_folder("runs", board.run_id) / "trial.log"
    limit = ""
    deadline = time.monotonic() + limits.minutes * 60
    with log.open("w") as output:
        process = subprocess.Popen([*command, board.run_id], stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        while process.poll() is None and time.monotonic() < deadline + _GRACE_SECONDS:
            late = time.monotonic() > deadline
            spent = usage_of(board).tokens >= limits.tokens
            if not limit and (late or spent) and not board.run().state.stopped:
                limit = f"{limits.minutes:g} minutes" if late else f"{limits.tokens:,} tokens"
                deadline = time.monotonic()
                process.terminate()
            time.sleep(0.1)
    finally:
        process.kill()
    return process.wait(), limit, log.read_text(errors="replace").strip()[-600:]


def _judge(result: TrialResult, board: Blackboard, code: int, limit: str, said: str) -> bool:
    """Say how it ended. False if that tells nothing of the system, as when the provider is down."""
    run = board.run()
    result.reason = run.reason if run.reason or code in (0, 1) else said
    if run.state is State.DONE:
        result.ending = "done"
    elif limit:
        result.ending = "limit"
        result.reason = f"It reached the limit of {limit}."
    elif code == AT_LIMIT:
        result.ending = "limit"
    elif code == UsageError.exit_code:
        if _model_failed(board):  # It would fail in every other trial too.
            raise UsageError(result.reason)
        result.ending = "needs_person"  # as when the project's suite outlasts its limit
    elif run.state is State.FAIL and code == 1:
        result.ending = "gave_up"
    elif run.state is State.WAITING and "--max-cost" not in run.reason:
        result.ending = "needs_person"
    result.counts.budget_overruns += result.ending == "limit"
    return result.ending != "unfinished"


def _model_failed(board: Blackboard) -> bool:
    calls = [event.action_type for event in board.events() if event.action_type in ("MODEL_CALL", "MODEL_ERROR")]
    return calls[-1:] == ["MODEL_ERROR"]


def _score(result: TrialResult, board: Blackboard, scorer: Scorer, folder: Path) -> None:
    """What the system delivers is scored, whether or not it claims to be done."""
    run = board.run()
    commit = run.branch_commit(board.all(Verdict))
    git = CommitTransport(board, run.base).obtain(commit).git
    result.patch_file(folder).write_bytes(git.raw("diff-tree", "-r", "--patch", "--binary", run.base, commit))
    result.score = _score_of(commit, board, scorer)
    if result.ending != "done" and not result.passed:
        withheld = _latest_trees(board, but=(commit, run.base))
        result.withheld_passing = any(not _score_of(each, board, scorer).faults for each in withheld)


def _score_of(commit: str, board: Blackboard, scorer: Scorer) -> Score:
    if commit != scorer.base:
        git = CommitTransport(board, scorer.base).obtain(commit).git
        scorer.store.git.unpack(git.pack(commit, since=[scorer.base]))
    return scorer.score(commit)


def _latest_trees(board: Blackboard, but: tuple[str, ...]) -> list[str]:
    """The commits of the latest merged trees and attempts."""
    made = [((int(each.id), math.inf), each.merged) for each in board.all(Epoch)]
    made += [((each.epoch, each.number), each.commit) for each in board.all(Attempt)]
    commits = dict.fromkeys(commit for _, commit in sorted(made, reverse=True) if commit and commit not in but)
    return list(commits)[:_WITHHELD]


def count(board: Blackboard) -> Counts:
    usage = usage_of(board)
    events = Counter(event.action_type for event in board.events())
    return Counts(
        **usage.model_dump(include={"tokens", "cost_usd", "unpriced_calls"}),
        steps=usage.calls,
        messages=events["MESSAGE"],
        blackboard_operations=sum(events[kind] for kind in _SHARED_STATE),
        rollbacks=board.run().rollbacks,
        budget_overruns=sum(attempt.status is AttemptStatus.STOPPED for attempt in board.all(Attempt))
        + events["TURN_STOPPED"],
        blocked_actions=events["ACTION_REFUSED"],
    )
