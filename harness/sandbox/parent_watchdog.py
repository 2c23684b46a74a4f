"""Ends a command when its worker dies, however that happens and however early.

The command's first process is a shell whose input only the worker holds open. The command itself gets no input.
"""


def first_process(ending: str, setup: str = ":") -> list[str]:
    """The words to put before a command, so that a shell runs it and watches for the worker's death.

    The shell runs `setup` first, and runs `ending` if its input closes while the command is running.
    """
    # Once `ending` has killed the command, the shell sends the watcher TERM, which must not cut the ending short.
    # Nobody reads the output by then, and a write to it would end the watcher too.
    script = (
        f"{setup}; exec 3<&0 </dev/null 2>&1; (read _ <&3; trap '' TERM; {ending}) >/dev/null 2>&1 & "
        '(exec "$@" 3<&-); code=$?; exec 2>&-; kill $!; wait $!; exit $code'
    )
    return ["/bin/sh", "-c", script, "sh"]


IN_PID_NAMESPACE = first_process("kill -9 -1")
