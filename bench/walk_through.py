"""What a walk-through costs, and what a run with no app does: `python -m bench.walk_through`. Exits 1 on a miss."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median

from bench.speed import workloads
from bench.speed.__main__ import SpeedRow, spread
from bench.speed.rig import Rig
from controller.demo.scripted_model import Answer, Json
from gates.app.runner import AppRunner
from gates.app.walk_through import play
from gates.contracts.schemas.schema import Terms
from gates.core.settings import GateSettings
from gates.worktree import worktree_context
from harness.environment.app.chromium import BROWSER_FIX, find_browser
from harness.environment.app.player.processes import is_taken
from harness.environment.app.visit import Step, VisitPlan
from harness.environment.declared.description import CONFIG, DeclaredApp, DeclaredCommand
from harness.git.repository import Repository
from harness.sandbox.registry import open_sandbox

_PAIRS = 5
_PORT = 18123
_URL = f"http://127.0.0.1:{_PORT}"
_FILES = {
    "total.json": '{"unit_cents": 199}',
    "index.html": """<label>Quantity <input></label> <button>Update</button> <p></p> <script>
document.querySelector("button").onclick = async () => {
  const { unit_cents } = await (await fetch("/total.json")).json();
  document.querySelector("p").textContent = `Total: $${unit_cents * document.querySelector("input").value / 100}`;
};</script>""",
}
_STEPS: list[Step] = [{"goto": "/"}, {"fill": {"Quantity": "3"}}, {"click": "Update"}, {"see": "Total: $5.97"}]
_CONTRACT = {"id": "C1", "schema": {"endpoints": [{"path": "/total.json", "response": {"unit_cents": "int"}}]}}
_BARE = """
import sys
from playwright.sync_api import expect, sync_playwright
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=sys.argv[1])
    page = browser.new_page()
    page.goto(sys.argv[2])
    page.get_by_label("Quantity").fill("3")
    page.get_by_role("button", name="Update").click()
    expect(page.get_by_text("Total: $5.97")).to_be_visible()
    browser.close()
"""


def walk_through(rig: Rig, browser: Path) -> SpeedRow:
    """Maestro also makes a checkout, starts the sandbox and the app, checks the contract and takes a screenshot."""
    repo = rig.repository("app", _FILES)
    start = DeclaredCommand(command=f"python -m http.server --bind 127.0.0.1 {_PORT}", source=CONFIG)
    app = DeclaredApp(processes=[start], url=_URL, timeout=60, step_timeout=5)
    with worktree_context(Repository(repo), None, GateSettings(), open_sandbox("auto")) as ctx, _served(repo):

        def ours() -> None:
            runner = AppRunner(replace(ctx.environment, cache={}), app)
            played = play(runner, ctx.commit, VisitPlan(steps=_STEPS), [Terms.model_validate(_CONTRACT)])
            assert played.screenshot and played.wire.checked and not played.failure, played.failure

        def bare() -> None:
            subprocess.run([sys.executable, "-c", _BARE, browser, _URL], check=True)

        pairs = [(_seconds(ours), _seconds(bare)) for _ in range(_PAIRS + 1)][1:]  # The first warms both.
    return _row("A walk-through, beside bare Playwright on a running app", pairs, 1.5, "")


def no_app(rig: Rig) -> SpeedRow:
    """Both runs must send the model the same bytes."""
    repo = rig.repository("small", workloads.project(200))
    sent: dict[bool, int] = {}

    def run(enabled: bool) -> float:
        script = workloads.one_file()
        sent[enabled] = 0

        def counting(request: Json) -> Answer:
            sent[enabled] += len(json.dumps([request["messages"][:2], request["tools"]]))
            return script(request)

        rig.env["MAESTRO_APP__ENABLED"] = str(enabled)
        return rig.maestro(repo, workloads.tasks(1), counting).exit

    run(enabled=True)  # A home's first run makes its toolbox.
    pairs = [(run(enabled=True), run(enabled=False)) for _ in range(_PAIRS)]
    assert sent[True] == sent[False], sent
    return _row("A run with no app, beside one with `app` turned off", pairs, 1.1, "; prompts of the same length")


def _row(measure: str, pairs: list[tuple[float, float]], target: float, more: str) -> SpeedRow:
    ours, yardsticks = zip(*pairs, strict=True)
    return SpeedRow(measure, median(ours), median(yardsticks), "s", target, spread(ours, yardsticks) + more)


def _seconds(action: Callable[[], None]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


@contextmanager
def _served(folder: Path) -> Iterator[None]:
    command = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", str(_PORT)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not is_taken(_URL):
                time.sleep(0.05)
            yield
        finally:
            server.terminate()


def main() -> None:
    if not (browser := find_browser()):
        sys.exit(BROWSER_FIX)
    if is_taken(_URL):
        sys.exit(f"Another program listens at {_URL}.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        rig = Rig(Path(name).resolve())
        print("| Measure | Maestro | Yardstick | Ratio | Target | Detail |\n|---|---|---|---|---|---|")
        print(first := walk_through(rig, browser), flush=True)
        print(second := no_app(rig))
    raise SystemExit(not (first.met and second.met))


if __name__ == "__main__":
    main()
