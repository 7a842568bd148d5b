"""The page in real Chromium, on the real command."""

import re
import shutil
import threading
from pathlib import Path

import httpx
import pytest

from labs.harness import Sandbox
from labs.stand_ins.brain import extractive_brain, prompt_of
from magallanes.memory.memory import Memory
from magallanes.memory.records import Provenance
from magallanes.search.index import Index

MARKUP = "<img src=x onerror=alert(1)>"
PLAN = f"""# Orvane {MARKUP}

## The builder
Who built the Orvane lighthouse?

## The ferry
How many passengers does the Tessel ferry carry?
- Needs: The builder
"""


@pytest.fixture
def tab():
    """A tab in which nothing may go wrong: no script fails, and nothing is blocked or asked of another site."""
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab, faults = browser.new_page(reduced_motion="reduce"), []  # animations are costly without a GPU
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        tab.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        yield tab
    assert faults == []


def test_a_person_takes_a_run_through_a_kill_to_its_report(tab, root, server, database_url, db, forked):
    from playwright.sync_api import expect

    from labs.screenshot import served

    may_go_on = threading.Event()

    def brain(body):
        if prompt_of(body).task.get("finished_sections"):  # the second section
            may_go_on.wait(120)
        return extractive_brain(body)

    def press(name):
        tab.get_by_role("button", name=name).first.press("Enter")

    server.brain = brain
    (root / "docs/ferry.md").write_text(
        f"# Ferry\n\nThe Tessel ferry carries 240 passengers.\n\n`{MARKUP}` is its name.\n\n```\n{MARKUP}\n```"
    )
    prices = {"MAGALLANES_PRICE_INPUT": "1", "MAGALLANES_PRICE_OUTPUT": "4"}
    box = Sandbox(database_url, Path.cwd(), server.env | prices | {"MAGALLANES_RELAY": "false"})

    with served(box, "--root", root, "--port", 0) as address:
        tab.goto(address)
        expect(tab.get_by_text("No runs yet")).to_be_visible()
        assert "token" not in tab.url
        tab.get_by_label("What should be researched?").fill("Who built the Orvane lighthouse?")
        press("Start research")
        expect(tab.locator("#start .problem")).to_contain_text("No source was given")
        tab.get_by_label("docs/").press("Space")
        tab.get_by_label("Show me the plan first").press("Space")
        press("Start research")

        tab.get_by_label("The plan", exact=True).fill(PLAN, timeout=60_000)
        press("Approve the plan")
        expect(tab.locator("#report.draft")).to_contain_text("Ida Brask")
        expect(tab.locator(".plan .working")).to_contain_text("The ferry")
        expect(tab.locator("#cost")).to_contain_text("$0.")
        tab.get_by_label("Guidance").fill("Keep it short.")

    expect(tab.locator("#offline")).to_be_visible()
    with served(box, "--root", root, "--port", httpx.URL(address).port):
        expect(tab.get_by_text("attempt 3")).to_be_visible()
        press("Steer")  # what was typed has outlasted every update
        expect(tab.locator(".said")).to_have_text("Keep it short.")
        may_go_on.set()
        expect(tab.locator(".state")).to_have_text("Done")
        expect(tab.locator("#offline")).to_be_hidden()
        expect(tab.locator("main h1")).to_have_text(f"Orvane {MARKUP}")

        mark = tab.locator("#report p", has_text="Ida Brask").locator(".cite").first
        mark.press("Enter")
        expect(tab.locator("#panel mark")).to_be_in_viewport()
        expect(tab.locator("#panel")).to_contain_text("Nobody lives there today.")
        tab.keyboard.press("Escape")
        expect(mark).to_be_focused()

        tab.get_by_text("Download").press("Enter")
        with tab.expect_download() as download:
            tab.get_by_role("link", name="Markdown").press("Enter")
        assert "240 passengers" in download.value.path().read_text()

        tab.set_viewport_size({"width": 360, "height": 700})
        tab.get_by_role("link", name="Ask").press("Enter")
        tab.get_by_label("Ask about this report").fill("How many passengers does the Tessel ferry carry?")
        tab.keyboard.press("Enter")
        tab.locator(".answer .cite").first.click()
        expect(tab.locator("#panel")).to_contain_text(MARKUP)
        assert tab.locator("img[src=x]").count() == 0
        press("Close")

        tab.get_by_role("link", name="Timeline").press("Enter")
        expect(tab.locator(".ending")).to_have_text([re.compile("approval"), re.compile("killed"), "Done"])
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")

        memory = Memory(db, Index(db))
        for claim in ("The shoal is called Orvane Bank.", "The ferry is always free of charge."):
            memory.propose(claim, "fact", Provenance(origin="document", source="docs/light.md"))
        tab.get_by_role("link", name="Memory").press("Enter")
        tab.locator("li", has_text="free of charge").get_by_role("button", name="Revoke").press("Enter")
        expect(tab.locator("#waiting")).not_to_contain_text("free of charge")
        tab.locator("li", has_text="Orvane Bank").get_by_role("button", name="Confirm").press("Enter")
        assert [record.text for record in memory.revoked()] == ["The ferry is always free of charge."]
        expect(tab.locator("#in-use")).to_contain_text("Orvane Bank")


def test_the_forms_need_no_script(client):
    form = {"brief": "Who built it?", "sources": ["./docs/light.md", "docs/ferry.md\r\n\r\n"], "model": "", "words": ""}
    started = client.post("/runs", data=form, follow_redirects=True)
    assert "Waiting for the worker" in started.text
    assert [Path(source).name for source in client.get("/api/runs").json()[0]["sources"]] == ["ferry.md", "light.md"]
    assert "This run was cancelled" in client.post(f"{started.url}/cancel", follow_redirects=True).text
