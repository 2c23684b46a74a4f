import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from blackboard.model.jobs import Job

pytestmark = pytest.mark.private_redis

README = (Path(__file__).parents[2] / "README.md").read_text()


def test_the_scripted_demo_with_no_browser_and_the_readmes_look_at_its_blackboard(maestro, tmp_path):
    maestro.env["MAESTRO_BROWSER"] = "no-such-browser"
    shop = tmp_path / "shop"
    ran = maestro("demo", "--dir", shop)
    assert ran.code == 0 and "SCRIPTED" in ran.err, ran
    assert "Left out: the walk-through" in ran.err and "Install Chromium" in ran.out and "\x1b" not in ran.out

    subprocess.run(shlex.split(re.search(r"Merge it: +(.*)", ran.out)[1]), check=True, capture_output=True)
    assert b"4 passed" in subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=shop, capture_output=True).stdout

    with maestro.board() as board:
        back, front = board.get(Job, "T1-a1"), board.get(Job, "T2-a1")
        assert back.started < front.ended and front.started < back.ended
        commands = re.findall(r"^maestro (redis-cli .*?)(?: +#.*)?$", README.replace("$RUN", board.run_id), re.M)
        shown = "\n".join(maestro(*shlex.split(command)).out for command in commands)
    for text in ("Price an order in the API", "total_cents", "ssot_version", "rounded down for each line"):
        assert text in shown
    assert maestro("status", "--json").json["state"] == "DONE"
    assert "CONTRACT_READ" in maestro("log").out
    assert not (maestro.home / "redis" / "redis.pid").exists()
