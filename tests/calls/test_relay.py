"""Calls in flight: real processes are killed, and the server counts what arrives."""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path

import pytest

import magallanes
from labs import CORPUS
from labs.harness import relay_of
from labs.stand_ins.brain import extractive_brain
from labs.stand_ins.web_server import KEY as SEARCH_KEY
from labs.stand_ins.web_server import WebServer

BRIEF = "How did Magellan die?"
KEY = "the-key-of-the-model"
HELD = 2  # the number of the request that is kept waiting

pytestmark = pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="finds the relay through /proc")


def until(condition):
    give_up = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.02)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def sent_twice(server):
    return len(server.requests) - len({request.key for request in server.requests})


class Held:
    """A run in a process of its own, with one request in flight until `release` is set."""

    def __init__(self, server, start):
        self.server, self.arrived, self.release = server, threading.Event(), threading.Event()
        self._start = start
        server.brain = self._brain

    def _brain(self, body):
        if len(self.server.requests) == HELD:
            self.hold()
        return extractive_brain(body)

    def hold(self):
        self.arrived.set()
        self.release.wait(60)

    def start(self, source=CORPUS):
        process = self._start("run", BRIEF, "--source", source, "--thread-id", "t")
        assert self.arrived.wait(60)
        self.relay = relay_of(process.pid)
        return process

    def kill(self, process):
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate(timeout=10)  # the relay holds none of its streams


@pytest.fixture
def held(server, start, monkeypatch):
    monkeypatch.delenv("MAGALLANES_RELAY")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    held = Held(server, start)
    yield held
    held.release.set()


@pytest.fixture
def background(monkeypatch):
    monkeypatch.setenv("MAGALLANES_API", "responses")


def test_a_resumed_run_collects_a_request_that_is_still_under_way(held, server, cli, db):
    held.kill(held.start())
    resumed = held.start()
    assert any("1 call interrupted, 1 of them recovered" in line for line in resumed.stderr)
    held.release.set()
    assert resumed.wait(60) == 0 and sent_twice(server) == 0
    assert db.value("SELECT tokens FROM runs") == sum(request.billed for request in server.requests)
    assert not db.value("SELECT count(*) FROM inbox")
    counted = json.loads(cli("rework", "t", "--json", "--html", "timeline.html").stdout)
    assert (counted["interrupted"], counted["recovered"], counted["executed_again"]) == (1, 1, 0)
    assert "model recovered" in Path("timeline.html").read_text()


def test_the_relay_keeps_the_reply_without_the_key_and_then_ends(held, server, db):
    thinking = server.brain
    server.brain = lambda body: thinking(body) | {"content": f"Your key is {KEY}."}
    held.kill(held.start())
    assert KEY.encode() not in b"".join(Path(f"/proc/{held.relay}/{it}").read_bytes() for it in ("environ", "cmdline"))
    held.release.set()
    until(lambda: not is_alive(held.relay))
    assert "Your key is [secret]." in db.value("SELECT body FROM inbox") and len(server.requests) == HELD
    assert magallanes.resume("t").status == "done" and sent_twice(server) == 0
    assert relay_of(os.getpid()) is None


def test_without_a_relay_the_request_is_lost_and_counted(held, server, monkeypatch, db):
    monkeypatch.setenv("MAGALLANES_RELAY", "false")
    held.kill(held.start())
    assert held.relay is None
    assert magallanes.resume("t").status == "done" and sent_twice(server) == 1
    assert db.value("SELECT count(*) FROM events WHERE kind = 'waste'") == 1


def test_a_run_goes_on_if_its_relay_dies(held, server):
    process = held.start()
    os.kill(held.relay, signal.SIGKILL)
    assert process.wait(60) == 0 and sent_twice(server) == 1


@pytest.mark.parametrize("program", ["/nowhere/python", "/bin/false"])
def test_a_run_goes_on_if_its_relay_cannot_start(held, server, monkeypatch, program):
    held.release.set()
    monkeypatch.setattr(sys, "executable", program)
    assert magallanes.research(BRIEF, [CORPUS]).status == "done" and sent_twice(server) == 0


def test_a_worker_that_wakes_from_a_freeze_sends_nothing_twice(held, server, monkeypatch, db):
    monkeypatch.setenv("MAGALLANES_LEASE", "2")
    process = held.start()
    process.send_signal(signal.SIGSTOP)
    held.release.set()
    with db.exclusive("thread t", patience=30):
        pass
    assert magallanes.resume("t").status == "done"
    process.send_signal(signal.SIGCONT)
    process.communicate(timeout=60)
    assert sent_twice(server) == 0


@pytest.mark.parametrize("command", [("cancel", "t"), ("forget", "--run", "t", "--yes")], ids=["cancel", "forget"])
@pytest.mark.parametrize("api", ["chat", "responses"])
def test_nothing_is_left_here_or_at_the_provider(held, server, cli, db, monkeypatch, command, api):
    monkeypatch.setenv("MAGALLANES_API", api)
    held.kill(held.start())
    assert bool(server.stored) == (api == "responses")
    assert cli(*command).returncode == 0
    until(lambda: not is_alive(held.relay))
    assert not (server.stored or db.column("SELECT call FROM inbox UNION SELECT id FROM stored_responses"))


def test_cancelling_a_live_run_ends_its_relay(held):
    process = held.start()
    assert magallanes.cancel("t").status == "cancelled" and process.wait(60) == 1
    until(lambda: not is_alive(held.relay))


def test_a_second_ctrl_c_ends_the_relay(held):
    process = held.start()
    process.send_signal(signal.SIGINT)
    assert any("Stopping" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 3 and not is_alive(held.relay)


@pytest.mark.parametrize("expires", [False, True])
def test_a_background_response_outlives_the_relay_too(held, server, background, db, expires):
    process = held.start()
    until(lambda: db.value("SELECT count(*) FROM stored_responses") == HELD)
    os.kill(held.relay, signal.SIGKILL)
    held.kill(process)
    if expires:
        server.stored.popitem()
    held.release.set()
    assert magallanes.resume("t").status == "done" and sent_twice(server) == expires


def test_responses_that_cannot_be_deleted_now_are_deleted_later(server, background, cli):
    magallanes.research(BRIEF, [CORPUS], thread_id="t", depth="quick")
    pruned = cli("prune", "--older-than", "0s", OPENAI_BASE_URL=f"{server.url}/other")
    assert f"still stores {len(server.stored)} responses" in pruned.stderr and "forget --pending" in pruned.stderr
    refused = cli("forget", "--pending", OPENAI_BASE_URL=f"{server.url}/other")
    assert refused.returncode == 3 and "still stores" in refused.stderr
    assert cli("forget", "--pending").returncode == 0 and not server.stored


def test_a_fresh_start_tells_of_responses_that_stay(server, background, cli):
    command = ["run", BRIEF, "--source", CORPUS, "--depth", "quick"]
    assert cli(*command).returncode == 0
    assert (
        f"still stores {len(server.stored)} responses"
        in cli(*command, "--fresh", OPENAI_BASE_URL=f"{server.url}/other").stderr
    )


def test_a_paid_search_is_recovered(held, monkeypatch):
    with WebServer({"Magellan": "Magellan was killed at Mactan in 1521. How did he die? In battle."}) as web:
        for name, value in (web.environment | {"MAGALLANES_MODEL": "extractive", "no_proxy": "*"}).items():
            monkeypatch.setenv(name, value)
        web.script["/search"] = held.hold
        held.kill(held.start("tavily"))
        held.release.set()
        result = magallanes.resume("t")
    queries = [args["query"] for _, args in web.requests]
    assert result.status == "done" and len(queries) == len(set(queries))
    assert SEARCH_KEY not in result.report.read_text()
