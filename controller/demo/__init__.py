"""The demo: a small web shop with a server, a page, and one contract between them."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from blackboard.errors import UsageError
from blackboard.home import home_folder
from blackboard.server.connection import connect
from blackboard.store.board import Blackboard, run_ids
from controller.demo.replies import demo_script
from controller.demo.scripted_model import MODEL, ScriptedModel
from harness.git.command import ISOLATED, Git

REQUIREMENT = (
    "Add order totals to the API and show them on the order page. "
    "A line of ten or more items costs 10% less, rounded down to whole cents."
)
_SECONDS_A_REPLY = 0.5  # long enough to see the agents work side by side


def lay_out(folder: Path | None) -> Path:
    """A new git repository that holds the project."""
    if folder and folder.exists() and any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty. Give --dir a new folder.")
    folder = folder or Path(tempfile.mkdtemp(prefix="shop-", dir=home_folder("demo")))
    source = Path(__file__).with_name("shop")
    ignored = shutil.ignore_patterns("__pycache__", ".*_cache")
    shutil.copytree(source, folder, dirs_exist_ok=True, ignore=ignored, copy_function=shutil.copyfile)
    git = Git(folder, ISOLATED)
    git("init", "--quiet", "--initial-branch=main")
    git("add", ".")
    git("commit", "--quiet", "--message", "A shop with orders and an order page")
    return folder


@contextmanager
def model_for_demo(model: str | None, api_base: str | None) -> Iterator[tuple[str, str | None]]:
    """The user's model, else a scripted one on loopback."""
    if model:
        yield model, api_base
        return
    print(
        "No model is configured, so the model's replies are SCRIPTED. All else is real: Redis, the RQ workers,\n"
        "the sandbox, the gates, the app and git. To use a model, set MAESTRO_MODEL and its provider's key.\n",
        file=sys.stderr,
    )
    os.environ["OPENAI_API_KEY"] = "scripted"
    with ScriptedModel(demo_script(), _SECONDS_A_REPLY) as scripted:
        yield MODEL, scripted.url


def write_report(project: Path, redis_url: str | None) -> None:
    """Write the report of the project's run into its folder, and say where it is and what it lacks."""
    from controller.views import report

    with connect(redis_url) as redis:
        boards = (Blackboard(redis, id) for id in run_ids(redis))
        own = [board for board in boards if Path(board.run().repo) == project.resolve()]
        facts = report.report(max(own, key=lambda board: board.run().created))
    file = project.resolve() / "report.html"
    file.write_text(report.as_html(facts), encoding="utf-8")
    if facts["screenshots"]:
        print(f"The report, with the page before and after: {file}", file=sys.stderr)
    else:
        print("Left out: the walk-through in a browser, what it would catch, and its screenshots.", file=sys.stderr)
        print(f"The report: {file}", file=sys.stderr)
