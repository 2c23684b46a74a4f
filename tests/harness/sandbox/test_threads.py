"""Steps of a job that run in other threads."""

import threading

import pytest

from blackboard.errors import LeaseLost
from harness.sandbox.cancellation import Cancellation, on_cancel
from harness.sandbox.threads import meanwhile, side_by_side


def command(started, ended):
    with on_cancel(ended.set):
        started.set()
        ended.wait()


def test_the_step_runs_during_the_block_and_its_error_is_raised_afterwards():
    started = threading.Event()

    def step():
        started.set()
        raise KeyError("of the step")

    with pytest.raises(KeyError, match="of the step"), meanwhile(step):
        assert started.wait(60)


def test_an_error_of_the_block_ends_the_steps_commands_and_does_not_wait_for_the_step():
    started, ended, released = threading.Event(), threading.Event(), threading.Event()

    def step():
        try:
            command(started, ended)
        finally:
            released.wait()

    with pytest.raises(KeyError, match="of the block"), meanwhile(step):
        started.wait()
        raise KeyError("of the block")
    released.set()
    assert ended.is_set()


def test_cancelling_the_job_ends_the_steps_commands():
    started, ended, job = threading.Event(), threading.Event(), Cancellation()
    with pytest.raises(LeaseLost), job.scope(), meanwhile(lambda: command(started, ended)):
        started.wait()
        job()
    assert ended.is_set()


def test_steps_run_side_by_side_and_their_results_keep_their_order():
    second_is_done = threading.Event()
    steps = [lambda: second_is_done.wait(60) and "first", lambda: second_is_done.set() or "second"]
    assert side_by_side(steps, at_once=2) == ["first", "second"]


def test_cancelling_the_job_ends_the_commands_that_run_side_by_side():
    started, ended, job = threading.Event(), threading.Event(), Cancellation()
    with pytest.raises(LeaseLost), job.scope():
        side_by_side([lambda: command(started, ended), lambda: started.wait() and job()], at_once=2)
    assert ended.is_set()
