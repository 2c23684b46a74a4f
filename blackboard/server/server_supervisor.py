"""The private server's parent. It stops the server once no command uses it, however the commands ended.

Run by its path, with the users' lock file and the server's command line. It imports little, so that it starts at once.
"""

import fcntl
import os
import signal
import sys
import threading


def _keep(users: str, *command: str) -> None:
    server = os.posix_spawn(command[0], command, {})

    def stop_when_unused() -> None:
        # Never released, so that a new command waits until the server has stopped.
        fcntl.flock(os.open(users, os.O_RDONLY), fcntl.LOCK_EX)
        os.kill(server, signal.SIGTERM)

    threading.Thread(target=stop_when_unused, daemon=True).start()
    os.waitpid(server, 0)


if __name__ == "__main__":
    _keep(*sys.argv[1:])
