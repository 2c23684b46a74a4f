"""The machine changes under a run, or the run moves to another. The model is scripted."""

import subprocess
import sys

from controller.demo.scripted_model import MODEL, call
from tests.kit import CALC, FINISH, NO_TOOLS, RIGHT, Maestro, Project, task, wait_until, writes

MONEY = CALC | {
    ".gitignore": ".venv\n",
    "money.py": "import helper\n\n\ndef cents(n):\n    return n * helper.HUNDRED\n",
    "tests/test_money.py": "def test_cents():\n    import money\n\n    assert money.cents(2) == 200\n",
}
BREAKS_MONEY = {"calc.py": RIGHT, "money.py": MONEY["money.py"].replace("n * h", "n + h")}
ONCE = {"max_retries": 0, "qa_retry_limit": 0}


def venv(project):
    """Returns what stands for `pip install helper`."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    (site,) = project.root.glob(".venv/lib/*/site-packages")
    return lambda: (site / "helper.py").write_text("HUNDRED = 100\n")


def test_a_test_that_lacked_a_package_on_the_base_excuses_nothing_once_it_is_installed(maestro, project, scripted):
    install = venv(project.commit(MONEY))

    def finish(_):
        wait_until(lambda: any(event.target == "base" for event in maestro.events("JOB_END")))
        install()
        return FINISH

    scripted({"": [*(call("write_file", path=path, content=text) for path, text in BREAKS_MONEY.items()), finish]})
    ran = maestro.run(project, [task()], **ONCE)
    assert ran.code == 1 and "test_cents" in ran.json["reason"], ran


def test_a_resume_checks_again_what_failed_for_a_cause_outside_the_tree(maestro, project, tmp_path):
    options = {"agents": {"backend_agent": writes({"one.txt": "1"})}, "qa_gates": NO_TOOLS, "sandbox": "none", **ONCE}
    node = task(run=f"test -s one.txt -a -e {tmp_path}/tool")
    assert maestro.run(project.commit({"README": "x"}), [node], **options).code == 1
    (tmp_path / "tool").touch()
    assert maestro("rollback", "--to", "0").code == 0
    assert (resumed := maestro("resume")).code == 0, resumed


def test_a_run_stops_on_a_machine_that_cannot_install_its_dependencies(maestro, project, tmp_path):
    venv(project.commit(MONEY | {"requirements.txt": "./private/helper-1-py3-none-any.whl\n"}))()
    flags = maestro.flags(project, [task()], agents={"backend_agent": writes(BREAKS_MONEY)}, **ONCE)
    assert maestro("run", *flags, "--plan-only").code == 0
    assert maestro("export", "-o", tmp_path / "run.zip").code == 0
    other, clone = Maestro(tmp_path / "other"), Project(tmp_path / "clone")
    (other.home / "toolbox").symlink_to(maestro.home / "toolbox")
    clone.git("pull", "--quiet", project.root, "main")
    try:
        assert other("import", tmp_path / "run.zip", "--repo", clone.root).code == 0
        stopped = other("resume", "--json")
        assert stopped.code == 2 and "could not be installed" in stopped.json["reason"], stopped
        venv(clone)()
        judged = other("resume", "--json")
        assert judged.code == 1 and "test_cents" in judged.json["reason"], judged
    finally:
        other.close()


def test_a_resume_checks_its_flags_and_reads_the_price_that_a_cap_asks_for(maestro, project, scripted):
    scripted({"": [call("write_file", path="one.txt", content="1"), FINISH]})
    flags = maestro.flags(project.commit({"README": "x"}), [task(run="test -s one.txt")], qa_gates=NO_TOOLS)
    assert maestro("run", *flags, "--plan-only").code == 0
    refused = maestro("resume", "--workers", "0")
    assert refused.code == 2 and "workers" in refused.err, refused
    unpriced = maestro("resume", "--max-cost", "5")
    assert unpriced.code == 2 and "add it to the config" in unpriced.err, unpriced
    project.write({".maestro/config.yaml": f"prices: {{{MODEL}: {{input: 3, output: 15}}}}"})
    done = maestro("resume", "--json")
    assert done.code == 0 and done.json["usage"]["cost_usd"] > 0, done
