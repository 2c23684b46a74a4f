"""A Docker daemon that belongs to the tests."""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import docker
import pytest

from tests.kit import needs, wait_until

ENGINES = ["bwrap", pytest.param("docker", marks=needs("dockerd", root=True))]


@contextmanager
def private_daemon():
    """In a network and mount namespace of its own, with its own /run, so it meets no other daemon."""
    folder = Path(tempfile.mkdtemp(prefix="dockerd-"))
    groups = Path("/proc/self/cgroup").read_text()
    own = (re.search(r":memory:(.*)", groups) or re.search(r"0::(.*)", groups))[1]
    parent, address = Path(own, folder.name), f"unix://{folder}/sock"
    (folder / "daemon.json").write_text(f'{{"deprecated-key-path": "{folder}/key.json"}}')
    options = [
        *(f"--host={address}", f"--data-root={folder}/data", f"--exec-root={folder}/exec", f"--pidfile={folder}/pid"),
        *(f"--config-file={folder}/daemon.json", f"--cgroup-parent={parent}", "--storage-driver=vfs"),
        *("--iptables=false", "--bridge=none", "--ip-forward=false", "--ip-masq=false"),
    ]
    start = ["unshare", "--net", "--mount", "sh", "-c", 'mount -t tmpfs run /run && exec dockerd "$@"', "sh"]
    with (folder / "log").open("w") as log:
        daemon = subprocess.Popen([*start, *options], stdout=log, stderr=log)

    def answers():
        assert daemon.poll() is None, (folder / "log").read_text()
        with suppress(docker.errors.DockerException), closing(docker.DockerClient(address)) as client:
            return client.ping()

    try:
        wait_until(answers)
        yield address
    finally:
        daemon.terminate()
        daemon.wait()
        shutil.rmtree(folder)
        for hierarchy in ("/sys/fs/cgroup", *Path("/sys/fs/cgroup").iterdir()):
            for group, _, _ in os.walk(f"{hierarchy}{parent}", topdown=False):
                with suppress(OSError):
                    Path(group).rmdir()
