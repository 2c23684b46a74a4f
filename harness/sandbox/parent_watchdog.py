"""Ends a command when its worker dies, however that happens and however early.

The command's first process is a shell whose input only the worker holds open. The command itself gets no input.
"""


def first_process(ending: str, setup: str = ":") -> list[str]:
    """The words to put before a command, so that a shell runs it and watches for the worker's death.

    The shell runs `setup` first, and runs `ending` if its input closes while the command is running.
    The input may close before the command has begun. Once the command has ended, `ending` is sent TERM.
    """
    # Nobody reads the output after the worker's death, and a write to it would end the watcher too.
    script = (
        f"{setup}; exec 3<&0 </dev/null 2>&1; (read _ <&3; {ending}) >/dev/null 2>&1 & "
        '(exec "$@" 3<&-); code=$?; exec 2>&-; kill $!; wait $!; exit $code'
    )
    return ["/bin/sh", "-c", script, "sh"]


# A namespace's first process cannot be killed from inside, so it may start the command after a single kill.
IN_PID_NAMESPACE = first_process("while :; do kill -9 -1; done")
