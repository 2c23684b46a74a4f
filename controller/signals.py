"""How a command that lasts is ended from outside."""

import signal


def interrupt_on_termination() -> None:
    """Treat `kill` and a closed terminal as Ctrl-C, so that what the command started is stopped too."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:  # not under nohup
            signal.signal(number, signal.default_int_handler)
