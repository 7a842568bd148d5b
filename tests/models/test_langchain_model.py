"""A LangChain chat model, with its real client, against the stand-in."""

import pytest
from langchain_openai import ChatOpenAI

import magallanes
from labs.stand_ins.brain import extractive_brain
from labs.stand_ins.model_server import Fault

BRIEF = "Who commanded the Victoria on the voyage home?"


@pytest.fixture
def model(server, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    return lambda **more: ChatOpenAI(model="gpt-5.4-mini", base_url=server.url, api_key="any", max_retries=0, **more)


@pytest.mark.parametrize("api", [{}, {"use_responses_api": True, "store": False}], ids=["chat", "responses"])
def test_it_writes_the_report_and_a_pause_continues_with_it(model, server, corpus, db, api):
    server.brain = lambda body: Fault(401) if len(server.requests) == 3 else extractive_brain(body)
    paused = magallanes.research(BRIEF, [corpus], model=model(**api), thread_id="t")
    assert paused.code == "access_refused"
    with pytest.raises(magallanes.InputError, match="Pass that model again"):
        magallanes.resume("t")
    report = magallanes.resume("t", model=model(**api)).report.read_text()
    assert "Elcano commanded the Victoria" in report and "extractive" not in report
    assert [request.status for request in server.requests if request.status != 200] == [401]
    assert db.value("SELECT tokens FROM runs") == sum(request.billed for request in server.requests)
    assert db.value("SELECT cost FROM runs") > 0
    assert not api or "reasoning" in [item.get("type") for item in server.requests[3].sent["input"]]
    assert "Elcano" in magallanes.ask("t", "Who commanded the Victoria?", model=model(**api)).text


def test_a_forced_call_is_dropped_if_refused(model, server, corpus):
    refusal = Fault(400, "Thinking mode does not support this tool_choice")
    server.brain = lambda body: refusal if body.get("tool_choice") else extractive_brain(body)
    assert magallanes.research(BRIEF, [corpus], model=model(), depth="quick").status == "done"
    assert [request.status for request in server.requests].count(400) == 1


def test_something_else_is_no_model(database_url, corpus):
    with pytest.raises(magallanes.InputError, match="LangChain chat model"):
        magallanes.research(BRIEF, [corpus], model=object())
