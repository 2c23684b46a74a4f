"""The files under deploy/ call commands that exist. Nothing here starts a container or a unit."""

import shlex
import subprocess
from pathlib import Path

import typer
import yaml

from controller.cli import build_app
from tests.kit import MAESTRO, needs

DEPLOY = Path(__file__).parents[2] / "deploy"
UNITS = sorted(DEPLOY.glob("systemd/*.service"))


def test_every_service_starts_with_a_command_and_flags_that_exist():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    commands = [service["command"] for name, service in services.items() if name != "redis"]
    commands += [shlex.split(unit.read_text().split("ExecStart=")[1].splitlines()[0])[1:] for unit in UNITS]
    known = typer.main.get_command(build_app()).commands
    assert [known[name].make_context(name, flags).args for name, *flags in commands] == [[]] * 6


@needs("systemd-analyze")
def test_systemd_accepts_the_units(tmp_path):
    for unit in UNITS:
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/maestro/bin/maestro", MAESTRO))
    ran = subprocess.run(["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True)
    assert ran.returncode == 0 and "maestro" not in ran.stderr, ran.stderr
