"""Take the manual's picture of the page: a report on the demo's corpus, with one citation open. Needs `chromium`."""

import argparse
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from labs import CORPUS
from labs.harness import Sandbox, postgres, sandbox

BRIEF = """The first voyage around the world

1. Why did the captains mutiny at Puerto San Julián?
2. What did the crew eat while crossing the Pacific?
3. How was Magellan killed at Mactan?
4. How did the Victoria get back to Spain?"""
PICTURE = Path(__file__).parents[1] / "docs" / "images" / "page.png"


@contextmanager
def served(box: Sandbox, *options: object) -> Iterator[str]:
    """Run `magallanes serve`, and yield its address. It ends by SIGKILL."""
    with box.start("serve", *options) as process:
        while not (printed := (box.folder / "stdout").read_text()).endswith("\n") and process.poll() is None:
            time.sleep(0.05)
        if printed:  # otherwise leaving the block says why it exited
            yield printed.strip()


def main(picture: Path) -> None:
    with postgres() as server, sandbox(server, {"MAGALLANES_EMBEDDINGS": "local"}) as box:
        shutil.copytree(CORPUS, box.folder / "voyage")
        with served(box, "--port", 0) as address, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            tab = browser.new_page(viewport={"width": 1280, "height": 760}, device_scale_factor=1.5)
            tab.goto(address)
            tab.get_by_label("What should be researched?").fill(BRIEF)
            tab.get_by_label("voyage/").check()
            tab.get_by_role("button", name="Start research").click()
            tab.locator(".tabs").get_by_text("Download").wait_for(timeout=600_000)
            tab.locator("main .state.done").wait_for()
            tab.locator(".cite").first.click()
            tab.locator("#panel mark").wait_for()
            tab.screenshot(path=picture)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m labs.screenshot", description=__doc__)
    parser.add_argument("picture", type=Path, nargs="?", default=PICTURE)
    main(parser.parse_args().picture)
