"""Limits on tokens, cost and time, and failures that stay within their section."""

import json
import re
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

import pytest

import magallanes
from labs.stand_ins.brain import extractive_brain
from labs.stand_ins.model_server import Fault, Raw
from magallanes.calls.call import Call, Usage
from magallanes.calls.stop import StopSignal
from magallanes.errors import InputError
from magallanes.graph.notes import Notebook, notes_namespace
from magallanes.models.prices import price_of
from magallanes.runs.budget import Budget
from magallanes.runs.forget import Eraser
from magallanes.settings import load_settings
from magallanes.storage.events import EventLog
from magallanes.storage.inbox import Inbox
from magallanes.storage.runs import Runs

QUESTIONS = ["Who commanded the Victoria on the voyage home?", "Where did Magellan die?", "Who was Pigafetta?"]
BRIEF = "\n".join(f"- {question}" for question in QUESTIONS)
PARTIAL, UNWRITTEN = "This report is partial", "— This section has not been written yet."


@pytest.fixture
def run(server, db, corpus, monkeypatch):
    monkeypatch.setenv("MAGALLANES_RETRIES", "0")

    def run(model="gpt-4o-mini", fresh=False, **limits):
        magallanes.research(BRIEF, [corpus], model=model, thread_id="t", memory=False, fresh=fresh, **limits)
        return Runs(db).get("t")

    return run


def text(row):
    return Path(row.report).read_text()


def section_of(body):
    return json.loads(body["messages"][1]["content"]).get("your_section", {}).get("title")


def test_a_token_limit_holds_across_sections_and_a_higher_one_gives_the_whole_report(run, server, db):
    whole = run(fresh=True)
    control, calls, limit = text(whole), len(server.requests), whole.tokens // 2
    server.requests.clear()
    server.latency = 0.03  # so that calls overlap
    Eraser(db, load_settings()).run("t")  # a fresh start would keep the whole report
    Path(whole.report).unlink()
    paused = run(max_tokens=limit)
    assert paused.status == "paused" and paused.code == "token_limit"
    assert limit // 2 < paused.tokens <= limit
    assert PARTIAL in text(paused) and UNWRITTEN in text(paused)
    done = run(max_tokens=limit * 4)
    assert (done.status, text(done), done.report) == ("done", control, paused.report)
    assert (done.tokens, len(server.requests)) == (whole.tokens, calls)
    assert done.cost == pytest.approx(whole.cost) and done.cost > 0
    assert db.value("SELECT count(*) FROM reports") == 1


def test_a_small_budget_finishes_sections_one_by_one_also_those_that_a_larger_one_began(server, db, corpus):
    def begun_and_written(model, **limits):
        result = magallanes.research(BRIEF, [corpus], model=model, thread_id=model, memory=False, **limits)
        sections = Notebook(db.store, notes_namespace(Runs(db).get(result.thread_id).assignment)).sections()
        return [(notes.turns > 0, notes.written is not None) for _, notes in sections]

    server.brain = lambda body: Fault(400) if len(body["messages"]) > 2 else extractive_brain(body)
    assert begun_and_written("gpt-4o") == [(True, False)] * 3
    server.brain = extractive_brain
    assert begun_and_written("gpt-4o-mini", max_tokens=14_000)[::2] == [(True, True), (False, False)]
    assert begun_and_written("gpt-4o", max_tokens=16_000)[::2] == [(True, True), (True, False)]


def test_a_cost_limit_needs_a_price_and_then_holds(run, server, db, monkeypatch):
    with pytest.raises(InputError, match="MAGALLANES_PRICE_INPUT"):
        run("home-made", max_cost=0.5)
    assert not server.requests and not Runs(db).all()
    monkeypatch.setenv("MAGALLANES_PRICE_INPUT", "100")
    monkeypatch.setenv("MAGALLANES_PRICE_OUTPUT", "100")
    paused = run("home-made", max_cost=0.5)
    assert paused.status == "paused" and paused.code == "cost_limit"
    assert 0 < paused.cost <= 0.5 and paused.cost == pytest.approx(paused.tokens * 100 / 1e6)


def test_listed_prices_tell_tokens_sent_from_tokens_received():
    price = price_of("gpt-4o-mini", load_settings())
    assert 0 < price(1000, 0) < price(0, 1000)


def test_a_reply_that_a_kill_left_in_the_inbox_is_counted_once(run, server, cli, corpus):
    options = ["--model", "gpt-4o-mini", "--thread-id", "t", "--no-memory", "--kill-point", "before-commit"]
    assert cli("run", "--source", corpus, *options, "--kill-at-turn", 1, "--", BRIEF).returncode == -9
    [sent] = server.requests
    paused = run(max_tokens=sent.billed + 100)
    assert (paused.status, paused.tokens, len(server.requests)) == ("paused", sent.billed, 1)


def test_replies_that_never_come_count_against_the_limit(run, server, monkeypatch):
    monkeypatch.setenv("MAGALLANES_RETRIES", "4")
    monkeypatch.setenv("MAGALLANES_CALL_TIMEOUT", "0.05")
    server.latency = 5
    for _ in range(2):
        paused = run(max_tokens=6000)
        assert paused.code == "token_limit" and "replies that never came" in paused.reason
    [lost] = server.requests
    assert lost.prompt_tokens + lost.sent["max_tokens"] <= 6000
    assert paused.tokens >= lost.prompt_tokens


def test_a_reply_that_the_budget_cut_is_charged_and_asked_for_whole_later(run, server):
    server.brain = lambda body: extractive_brain(body) | {"reasoning_content": "Hmm. " * 5000}
    paused = run(max_tokens=6000)
    [cut] = server.requests
    assert (paused.code, paused.tokens, paused.turns) == ("token_limit", cut.billed, 0) and cut.billed <= 6000
    assert run(max_tokens=10**6).status == "done" and server.requests[1].key == cut.key


def test_a_reply_that_the_server_cut_is_not_blamed_on_the_budget(run, server):
    server.brain = lambda body: {"content": "And so", "finish_reason": "length", "usage": {"completion_tokens": 300}}
    run(max_tokens=30_000)
    assert len({request.key for request in server.requests}) == len(server.requests)


@pytest.mark.parametrize(("usage", "least"), [({"prompt_tokens": 1000, "completion_tokens": 4000}, 5000), (None, 500)])
def test_a_200_without_a_reply_is_counted(run, server, usage, least):
    server.brain = lambda body: Raw(200, {"choices": [], "usage": usage})
    assert run().tokens >= least


def test_requests_that_a_kill_left_keep_their_share_of_the_limit(run, db):
    paused = run(max_tokens=100)
    left, new = (Call("model", "think", {"section": name}, model="gpt-4o-mini") for name in "ab")
    Inbox(db).open("t", left.key, "", left.model, left.size, 32_000)
    limited = replace(paused, spec=paused.spec.model_copy(update={"max_tokens": 40_000}))
    budget = Budget(EventLog(db, "t", paused.assignment), limited, load_settings(), StopSignal())
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(budget.allowance, new)
        assert not wait([asked], 0.2).done
        with budget.admit(left):
            budget.charge(left, Usage.of(0, 10_000))
        assert 29_000 < asked.result() < 30_000


def test_status_shows_what_the_cache_saved(run, server, cli):
    cached = {"usage": {"prompt_tokens_details": {"cached_tokens": 256}}}
    uncached = run(fresh=True)
    server.brain = lambda body: extractive_brain(body) | cached
    server.requests.clear()
    done = run(fresh=True)
    assert done.cached_tokens == 256 * len(server.requests)
    assert done.cache_saving == pytest.approx(uncached.cost - done.cost) and done.cache_saving > 0
    shown = re.search(r"cache, which saved \$([\d.]+)", cli("status", "t").stdout)
    assert float(shown[1]) == pytest.approx(done.cache_saving, abs=0.0001)


def test_time_adds_up_over_attempts(run, server, db):
    first = run(max_tokens=1)
    assert first.seconds > 0
    db.execute("UPDATE runs SET seconds = 3600")
    paused = run(max_tokens=10**6, timeout=3600)
    assert paused.status == "paused" and paused.code == "time_limit" and not server.requests
    done = run(timeout=7200)
    assert done.status == "done" and done.seconds > 3600


@pytest.mark.parametrize("concurrency", [1, 4])
def test_one_failing_section_does_not_cost_the_others(run, server, concurrency):
    server.brain = lambda body: Fault(500) if section_of(body) == QUESTIONS[0] else extractive_brain(body)
    paused = run(concurrency=concurrency)
    assert paused.status == "paused" and QUESTIONS[0] in paused.reason
    assert text(paused).count(UNWRITTEN) == 1 and f"{QUESTIONS[0]} {UNWRITTEN}" in text(paused)
    server.brain = extractive_brain
    server.requests.clear()
    done = run()
    assert done.status == "done" and PARTIAL not in text(done) and "Elcano" in text(done)
    assert {section_of(request.body) for request in server.requests} == {QUESTIONS[0], None}


@pytest.mark.parametrize(("status", "tried"), [(401, 1), (503, 2)])
def test_a_failure_of_everything_does_not_try_every_section(run, server, status, tried):
    server.brain = lambda body: Fault(status) if section_of(body) else extractive_brain(body)
    assert run(concurrency=1).status == "paused"
    assert sum(request.status == status for request in server.requests) == tried


def test_python_takes_the_same_limits(database_url, corpus):
    brief = "Where was Magellan killed?"
    assert magallanes.research(brief, [corpus], max_tokens=100).status == "paused"
    assert magallanes.research(brief, [corpus], max_tokens=100_000, approve="report").status == "waiting"
    with pytest.raises(magallanes.InputError, match="timeout"):
        magallanes.research(brief, [corpus], timeout=0)
