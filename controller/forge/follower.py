"""`maestro pr --follow`: stays with a pull request until it is merged or closed, or a cap is reached.

It keeps nothing that matters in memory. A round is recorded with the comments and checks that it is for, and a reply
carries a mark, so a follower that is killed and started again repeats no round, push or comment.
"""

import os
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field
from typing import TextIO

from blackboard.coordination.leases import FOLLOWER, LEASE_SECONDS, lease
from blackboard.errors import InfrastructureError, MaestroError, NeedsPerson, UsageError
from blackboard.model.jobs import PUSH
from blackboard.model.run import State, Verdict
from blackboard.store.board import Blackboard
from controller.forge.feedback import Feedback
from controller.forge.protocol import Pull
from controller.forge.pull_request import OthersPushed, own_pull, publish, recorded
from controller.forge.push_checks import AwaitsPushApproval
from controller.forge.remote import Remote
from controller.local.foreground import resume_with, wait_for_stop
from controller.local.worker_process import LocalWorker
from controller.runs.cancel_and_resume import is_going_on
from controller.steering.continuation import Request, continue_run
from controller.steering.merge_moved_base import update_run
from controller.steering.reopening import settings_for_round
from controller.views.run_status import summarise, waiting_approvals
from controller.views.text.formatting import counted, inert
from knowledge_sources.settings import settings_of

_MAX_FAULTS = 10  # in a row, of the forge or the network


def follow_in_background(board: Blackboard, redis_url: str | None) -> None:
    """Start `maestro pr --follow` as a process that outlives this one."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "controller", "pr", "--follow", board.run_id],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"MAESTRO_REDIS_URL": redis_url or ""},
        start_new_session=True,
    )
    threading.Thread(target=process.wait, daemon=True).start()


class _Stop(Exception):
    def __init__(self, reason: str, exit_code: int) -> None:
        self.reason = reason
        self.exit_code = exit_code


@dataclass
class Follower:
    board: Blackboard
    remote: Remote
    redis_url: str | None
    max_rounds: int
    max_cost: float | None
    interval: float
    stream: TextIO
    _published: int = field(default=0, init=False)  # the run's revision when its pull request was last updated
    _feedback: Feedback | None = field(default=None, init=False)
    _said: str = field(default="", init=False)

    def follow(self) -> tuple[str, int]:
        """Follow the pull request. Returns why it stopped, and the exit code."""
        settings_for_round(self.board, self.max_cost)
        if self.max_cost is None and settings_of(self.board.run()).max_cost is None:
            self._say(f"The run has no money cap, so only the cap of {counted(self.max_rounds, 'round')} holds.")
        deadline = time.monotonic() + LEASE_SECONDS + 1  # A killed follower's lease lasts a little longer.
        while time.monotonic() < deadline:
            with lease(self.board, FOLLOWER) as fenced:
                if fenced:
                    return self._loop_and_log(fenced)
            time.sleep(0.2)
        raise UsageError(f"Another process follows the pull request of run {self.board.run_id} already.")

    def _loop_and_log(self, fenced: Blackboard) -> tuple[str, int]:
        """Run the loop, and log why it stopped, as nobody may be reading its output."""
        fenced.log("FOLLOW", note="follows the pull request")
        try:
            reason, code = self._loop(fenced)
        except MaestroError as error:
            self.board.log(
                "FOLLOW", status="failed", note=f"stopped following: {self.remote.without_token(str(error))}"
            )
            raise
        fenced.log("FOLLOW", note=f"stopped following: {reason}")
        return reason, code

    def _loop(self, fenced: Blackboard) -> tuple[str, int]:
        faults = 0
        while True:
            fenced.write(lambda tx: None)  # Raises if another follower has taken over.
            try:
                has_work = self._step()
                faults = 0
            except _Stop as stop:
                return stop.reason, stop.exit_code
            except AwaitsPushApproval as question:
                self._say(str(question))
                has_work = False
            except InfrastructureError as error:
                faults += 1
                if faults == _MAX_FAULTS:
                    raise
                self._say(str(error))
                has_work = False
            if not has_work:
                time.sleep(self.interval)

    def _step(self) -> bool:
        """Do the next thing that is due. False if there is nothing to do but wait."""
        pull = self._pull_while_open()
        try:
            return self._work_on(pull)
        except UsageError:
            self._pull_while_open()  # The cause may be that it was merged or closed meanwhile.
            raise

    def _pull_while_open(self) -> Pull | None:
        """The run's pull request, if it has one. Stops the follower if that is merged or closed."""
        pull = own_pull(self.board, self.remote)
        if pull and pull.state != "open":
            raise _Stop(f"{pull.url} is {pull.state}.", 0)
        return pull

    def _work_on(self, pull: Pull | None) -> bool:
        if is_going_on(self.board):  # Another process is at work on it.
            return False
        if not self.board.run().has_ended:
            return self._carry_on(pull)
        try:
            pull = self._publish(pull)
        except OthersPushed:
            if not pull:
                raise
            return self._update(pull)
        self._feedback = self._feedback or Feedback(self.board, self.remote, pull.number)
        self._feedback.answer()
        return self._start_round(pull, self._feedback)

    def _carry_on(self, pull: Pull | None) -> bool:
        """Drive a round that has not ended, unless it waits for a person."""
        board = self.board
        if board.run().cancelled:
            raise _Stop("The run was cancelled.", board.run().exit_code)
        questions = [each for each in waiting_approvals(board, board.run()) if each.job != PUSH]
        if questions and board.run().state is State.WAITING:
            self._publish(pull)
            self._say(f"The run waits for you: {questions[0].question} (`maestro approvals`)")
            return False
        with LocalWorker(self.redis_url) as worker:
            wait_for_stop(board, resume_with(board, worker, settings_for_round(board, self.max_cost)), self.stream)
        summary = summarise(board)
        if summary["cap_reached"] or (summary["state"] is State.FAIL and summary["resumable"]):
            if not summary["cancelled"]:
                self._publish(pull)
            raise _Stop(summary["reason"], summary["exit_code"])
        return True

    def _publish(self, known: Pull | None) -> Pull:
        revision = self.board.run().revision
        if known and revision == self._published:
            return known
        pull = publish(self.board, self.remote)
        self._published = revision
        self._say(f"{pull.url} is up to date. Waiting for reviews, checks and the merge.")
        return pull

    def _start_round(self, pull: Pull, feedback: Feedback) -> bool:
        run = self.board.run()
        on_forge = self.remote.fetch(run.branch)
        if not on_forge:
            raise _Stop(f"{run.branch} has been deleted on the forge.", 0)
        is_done = run.state is State.DONE
        own = (run.branch_commit(self.board.all(Verdict)), recorded(self.board).pushed)
        if is_done and on_forge not in own and self._update(pull):  # What others pushed is judged before all else.
            return True
        if instructions := feedback.new_instructions(on_forge):
            self._check_rounds()
            continue_run(self.board, Request(instructions), [on_forge], by_follower=True)
            return True
        return is_done and self._update(pull)

    def _update(self, pull: Pull) -> bool:
        """Open a round if the base or the branch has moved on the forge."""
        run = self.board.run()
        contains = self.remote.repository.contains
        base = self.remote.fetch(pull.base) or run.base
        on_forge = self.remote.fetch(run.branch) or run.head
        is_known = contains(run.head, on_forge) or on_forge == recorded(self.board).pushed
        if contains(base, run.head) or (contains(run.base, base) and is_known):  # The first: it has just been merged.
            return False
        if self.remote.forge.pull(pull.number).state != "open":  # The base may have moved by a squash of this branch.
            return False
        self._check_rounds()
        return update_run(self.board, base, pull.base, [on_forge], by_follower=True)

    def _check_rounds(self) -> None:
        if sum(round.by_follower for round in self.board.run().rounds) >= self.max_rounds:
            reason = f"There is more to do, and the cap of {counted(self.max_rounds, 'round')} is reached."
            raise _Stop(f"{reason} Go on with a higher --max-rounds.", NeedsPerson.exit_code)

    def _say(self, text: str) -> None:
        if text != self._said:
            print(inert(text), file=self.stream, flush=True)
        self._said = text
