"""A step that runs beside a block of its job."""

import threading

import pytest

from blackboard.errors import LeaseLost
from harness.sandbox.cancellation import Cancellation, meanwhile, on_cancel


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
