"""Makes the README's pictures from a real run of the demo, whose model is scripted: `python -m bench.screenshots`.

The dashboard looks best with the font Inter (Debian's fonts-inter).
"""

import io
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Browser
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from bench.screens import chromium, left_on_screen, on_terminal
from controller.demo.scripted_model import MODEL

IMAGES = Path(__file__).parents[1] / "docs" / "images"
LABEL = "maestro demo: the model is scripted, and its price is made up"

_MAESTRO = [sys.executable, "-P", "-m", "controller"]
_SHOWN_AS = "shop"  # in place of the temporary folder
_COLUMNS = 124

_RETOUCH = """([folder, shown, label]) => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) texts.currentNode.data = texts.currentNode.data.replaceAll(folder, shown);
  const still = document.getElementById("app").cloneNode(true);  // which no update changes back
  const note = Object.assign(document.createElement("p"), {className: "past", textContent: label});
  note.style.marginTop = "auto";
  still.querySelector(".side").append(note);
  document.getElementById("app").style.display = "none";
  document.body.append(still);
}"""
_TERMINAL = """<body style="margin: 0; background: #14161c; color: #dfe2ea; width: max-content">
<div style="padding: 10px; background: #22252e; color: #a4abbb; font: 13px sans-serif; text-align: center">LABEL</div>
<pre style="margin: 0; padding: 16px 22px; font: 13px/1.4 'DejaVu Sans Mono', monospace">{code}</pre></body>"""


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    for name in [name for name in os.environ if name.startswith("MAESTRO_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch, chromium() as browser:
        shop = f"{scratch}/shop"
        prices = json.dumps({MODEL: {"input": 3, "output": 15}})
        os.environ.update(MAESTRO_HOME=f"{scratch}/home", MAESTRO_PRICES=prices)
        code, written = on_terminal([*_MAESTRO, "demo", "--dir", shop], {}, _COLUMNS)
        screen = "\n".join(left_on_screen(written)).replace(shop, _SHOWN_AS)
        if code or scratch in screen:
            sys.exit(f"The demo failed, or its picture would show a path of this machine:\n{screen}")
        _terminal(browser, screen)
        _dashboard(browser, shop)
    print(f"Wrote dashboard.png and terminal.png in {IMAGES}.")


def _terminal(browser: Browser, screen: str) -> None:
    console = Console(file=io.StringIO(), record=True, width=_COLUMNS)
    console.print(Text.from_ansi(f"$ maestro demo\n{screen.rstrip()}"))
    page = browser.new_page(device_scale_factor=1.5)
    page.set_content(
        console.export_html(theme=MONOKAI, code_format=_TERMINAL.replace("LABEL", LABEL), inline_styles=True)
    )
    page.locator("body").screenshot(path=IMAGES / "terminal.png")


def _dashboard(browser: Browser, shop: str) -> None:
    with subprocess.Popen([*_MAESTRO, "dashboard", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            page = browser.new_page(viewport={"width": 1360, "height": 1010}, device_scale_factor=1.5)
            page.goto(server.stdout.readline())
            page.get_by_text("Ready to merge").wait_for()
            page.evaluate(_RETOUCH, [shop, _SHOWN_AS, LABEL])
            page.screenshot(path=IMAGES / "dashboard.png")
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
