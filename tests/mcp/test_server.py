"""The server as the SDK's own client sees it."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from labs.stand_ins.brain import extractive_brain
from magallanes.mcp import tools
from magallanes.mcp.calls import Calls
from magallanes.mcp.server import build
from magallanes.service.base import RunRef
from magallanes.service.run_requests import RunRequest
from magallanes.settings import load_settings

RESEARCH = {"brief": "Where was Elcano born?", "sources": ["notes"], "depth": "quick"}


@pytest.fixture(autouse=True)
def notes(isolated):
    Path("notes").mkdir()
    Path("notes/elcano.md").write_text("Elcano was born in Getaria.")


async def call(client, tool, **arguments):
    """A tool's typed result, or the text of its error."""
    result = await client.call_tool(tool, arguments)
    return result.content[0].text if result.is_error else result.structured_content


def processes(*words):
    lines = subprocess.check_output(["ps", "-Aww", "-o", "pid=,args="], text=True).splitlines()
    return [int(line.split()[0]) for line in lines if all(word in line for word in words)]


def test_an_agent_can_do_every_job_and_is_told_what_to_do_next(service, tmp_path, monkeypatch):
    calls = Calls(load_settings(), tmp_path)
    monkeypatch.setattr(tools, "summon", lambda *_: None)  # the test plays the worker, and the next has the real one
    theirs = service().research.submit(RunRequest(brief="Who was Elcano?", sources=["notes"]))

    async def session(client):
        assert all(tool.description and tool.output_schema for tool in (await client.list_tools()).tools)
        assert "Check `sources`" in await call(client, "start_research", brief="Why?", sources=[".."])
        assert "list_research" in await call(client, "check_research", thread_id="nothing")

        run = {"thread_id": (await call(client, "start_research", **RESEARCH, max_tokens=1))["thread_id"]}
        assert "check_research" in await call(client, "get_report", **run)
        assert (await call(client, "steer_research", **run, guidance="Name the town."))["status"] == "queued"
        await calls.make(lambda service: service.workers.empty_root())
        assert "higher `max_tokens`" in (await call(client, "check_research", **run))["next_step"]

        assert (await call(client, "start_research", **RESEARCH, max_tokens=10**6)).items() >= run.items()
        work = calls.make(lambda service: service.workers.empty_root())
        _, done = await asyncio.gather(work, call(client, "check_research", **run, wait_seconds=600))
        assert done["status"] == "done" and {section["state"] for section in done["sections"]} == {"written"}
        assert (await call(client, "get_report", **run))["markdown"] == Path(done["report"]).read_text()
        assert "1 page. Check `page`" in await call(client, "get_report", **run, page=2)
        [cited] = (await call(client, "ask_report", **run, question="In which town was Elcano born?"))["citations"]
        assert (cited["source"], cited["quote"]) == ("notes/elcano.md", "Elcano was born in Getaria.")
        listing = await call(client, "list_research", limit=1)
        assert listing["more"] and listing["runs"][0].items() >= run.items()

        assert (await call(client, "cancel_research", **run))["status"] == "cancelled"
        assert not Path(done["report"]).exists()
        assert "fresh=true" in await call(client, "start_research", **RESEARCH)

    async def connect():
        async with Client(build(calls)) as client:
            await session(client)

    asyncio.run(connect())
    assert service().runs.status(RunRef(thread_id=theirs.thread_id)).status == "queued"  # it is for other workers


def test_a_run_outlives_the_servers_process_group_and_then_its_worker_leaves(server, service, tmp_path):
    is_killed = threading.Event()
    server.brain = lambda body: is_killed.wait(60) and extractive_brain(body)
    arguments = ["-m", "magallanes", "mcp", "--root", str(tmp_path)]

    async def start_and_kill():
        async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=os.environ)) as client:
            run = await call(client, "start_research", **RESEARCH, out="report.md")
            [leader] = processes(" ".join(arguments))
            os.killpg(leader, signal.SIGKILL)
            is_killed.set()
            return run

    run = asyncio.run(start_and_kill())
    give_up = time.monotonic() + 120
    while processes("magallanes.mcp.worker", str(tmp_path)):
        assert time.monotonic() < give_up
        time.sleep(0.2)
    assert (run["status"], service().runs.status(RunRef(thread_id=run["thread_id"])).status) == ("queued", "done")
    assert "Getaria" in Path("report.md").read_text()
