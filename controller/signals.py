"""How a command is ended from outside."""

import os
import signal
import threading

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def interrupt_on_termination() -> None:
    """Treat `kill` and a closed terminal as Ctrl-C, so that the command tidies up."""
    for number in _ENDINGS:
        if signal.getsignal(number) is signal.SIG_DFL:  # not under nohup
            signal.signal(number, signal.default_int_handler)


def terminate_on_hangup() -> None:
    """Turn a closed terminal into SIGTERM, for a server that handles only that and swallows a KeyboardInterrupt."""
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))


def exit_on_signal() -> None:
    """Exit at once on a signal.

    This is for a command that has nothing to tidy, and a thread that cannot be interrupted.
    """
    for number in _ENDINGS:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda *_: os._exit(130))


def stop_on_signal() -> threading.Event:
    """Let a service stop in order: the first signal sets the event, and a second ends the process."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os._exit(130) if stop.is_set() else stop.set())
    return stop
