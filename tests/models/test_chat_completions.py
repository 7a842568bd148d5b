"""Chat completions over HTTP, against a service that fails and a model that misbehaves."""

import json
import time

import pytest

import magallanes
from labs.stand_ins import model_server
from labs.stand_ins.brain import extractive_brain, tool_call, turns_left
from labs.stand_ins.model_server import HANG, Fault
from magallanes.text import omitting
from magallanes.tools.notes import TRIES
from tests.models.brains import first, in_section

pytestmark = pytest.mark.usefixtures("waits")

BRIEF = "Who commanded the Victoria on the voyage home?"
ANSWER = "Elcano commanded the Victoria"
HANDED_OVER = "quoted by the extractive model"
WRITE = "escribir_seccion"


@pytest.fixture
def run(server, corpus):
    return lambda brief=BRIEF, **options: magallanes.research(brief, [corpus], **{"model": "gpt-4o-mini"} | options)


def offered(body):
    return [tool["function"]["name"] for tool in body["tools"]]


def sensible(body):
    function = extractive_brain(body)["tool_calls"][0]["function"]
    return function["name"], omitting(json.loads(function["arguments"]), "limit")  # which no model is offered


def rewriting(change):
    def brain(body):
        name, args = sensible(body)
        return tool_call(name, args | {"contenido": change(args["contenido"])} if name == WRITE else args)

    return brain


def report_of(result, server):
    assert result.status == "done", result.reason
    assert 400 not in [request.status for request in server.requests]
    return result.report.read_text()


def test_brief_failures_are_retried_with_backoff(run, server, waits):
    server.brain = first([Fault(429, retry_after=40), Fault(500), Fault(503)])
    assert ANSWER in report_of(run(), server)
    assert len({request.key for request in server.requests[:4]}) == 1
    assert waits[0] == 40
    assert 1 < waits[1] < waits[2]


@pytest.mark.parametrize(
    ("fault", "cause", "tries"),
    [
        (Fault(429, "You exceeded your current quota.", "insufficient_quota"), "quota is spent", 1),
        (Fault(401), "refused the key", 1),
        (Fault(503), "busy or down", 2),
        (HANG, "did not answer in time", 2),
    ],
    ids=["quota", "key", "outage", "silence"],
)
def test_a_lasting_failure_pauses_and_another_key_continues(run, server, monkeypatch, fault, cause, tries):
    server.brain = lambda body: fault if len(server.requests) > 2 else extractive_brain(body)
    with monkeypatch.context() as patch:
        patch.setenv("MAGALLANES_RETRIES", "1")
        patch.setenv("MAGALLANES_CALL_TIMEOUT", "1")
        paused = run()
    assert (paused.status, len(server.requests)) == ("paused", 2 + tries)
    assert cause in paused.reason

    server.brain, server.api_key = extractive_brain, "sk-another-key"
    monkeypatch.setenv("OPENAI_API_KEY", server.api_key)
    report = report_of(run(), server)
    answered = [request.key for request in server.requests if request.status == 200]
    assert len(answered) == len(set(answered))
    assert ANSWER in report
    assert "extractive" not in report


def test_a_reply_that_outlasts_the_timeout_is_asked_for_once(run, server, monkeypatch, cli):
    monkeypatch.setenv("MAGALLANES_CALL_TIMEOUT", "0.3")
    monkeypatch.setenv("MAGALLANES_RETRIES", "30")
    server.brain = lambda body: time.sleep(len(server.requests) == 1) or extractive_brain(body)
    assert ANSWER in report_of(run(thread_id="t"), server)
    assert len({request.key for request in server.requests}) == len(server.requests)
    assert "overdue" in cli("log", "t").stdout


def test_a_model_that_never_answers_is_asked_twice_and_workers_leave_it(run, server, monkeypatch, cli, corpus):
    monkeypatch.setenv("MAGALLANES_CALL_TIMEOUT", "0.05")
    server.brain = lambda body: HANG
    cli("submit", BRIEF, "--source", corpus, "--thread-id", "t")
    cli("worker", "--until-empty")
    assert (magallanes.status("t").code, len(server.requests)) == ("no_reply", 2)


def test_a_prompt_that_is_too_long_shrinks_until_it_cannot(run, server):
    server.context_tokens = 200
    assert "larger context" in run().reason
    server.context_tokens = 2700
    server.requests.clear()
    assert ANSWER in run().report.read_text()
    assert server.requests[0].status == 400


@pytest.mark.parametrize(
    "dress",
    [
        lambda name, args: {"content": f"```json\n{json.dumps({'name': name, 'arguments': args})}\n```\nThere!"},
        lambda name, args: {"content": f'<think>Maybe {{"query": "no"}}</think>{json.dumps(args)}'},
        lambda name, args: {"content": f'Maybe {{"query": "no"}}</think>{json.dumps(args)}'},
        lambda name, args: tool_call(name, f"```json\n{json.dumps(args)}\n``` Done."),
        lambda name, args: tool_call(name, json.dumps(json.dumps(args))),
    ],
    ids=["fenced", "think", "think-unopened", "fenced-arguments", "encoded-twice"],
)
def test_an_unambiguous_reply_is_read(run, server, dress):
    server.brain = lambda body: dress(*sensible(body))
    report = report_of(run(depth="quick"), server)
    assert ANSWER in report
    assert HANDED_OVER not in report
    assert not any("reply_was_refused" in request.body["messages"][1]["content"] for request in server.requests)


def test_the_model_is_told_what_was_wrong(run, server, monkeypatch):
    monkeypatch.setenv("MAGALLANES_SECTION_TURNS", "30")
    mistakes = {
        "held no tool call": {"content": "{}"},
        "query: Field required": tool_call("buscar", "{}"),
        "cut off": tool_call("buscar", '{"query": "Vic') | {"finish_reason": "length"},
        "web_search is not available": tool_call("web.search", {"query": "Victoria"}),
        "not one JSON object": tool_call("buscar", '["Victoria"]'),
        "no document": tool_call("leer", {"doc_id": "\x00\ud800"}),
    }
    search = tool_call("buscar", {"query": BRIEF})
    server.brain = first([reply for mistake in mistakes.values() for reply in (mistake, search)], in_section)
    assert HANDED_OVER not in report_of(run(), server)
    for complaint, request in zip(mistakes, server.requests[2::2], strict=False):
        assert complaint in request.body["messages"][-1]["content"]


def test_a_model_that_never_makes_sense_is_replaced_openly(run, server):
    server.brain = lambda body: {"content": "{}"}
    report = report_of(run(), server)
    assert ANSWER in report
    assert HANDED_OVER in report
    assert "Written by the extractive model, because gpt-4o-mini failed" in report
    assert "No disagreement" not in report
    assert len(server.requests) == TRIES + (TRIES + 1) + TRIES + TRIES  # plan, section, review, summary


@pytest.mark.parametrize("obeys", [True, False])
def test_endless_searching_ends_in_a_section(run, server, monkeypatch, obeys):
    monkeypatch.setenv("MAGALLANES_SECTION_TURNS", "3")

    def brain(body):
        if not in_section(body):
            return extractive_brain(body)
        if obeys and not turns_left(body):
            [passage] = json.loads(body["messages"][3]["content"])["hits"][0]["passages"][:1]
            return tool_call(WRITE, {"contenido": f"{passage['text']} [{passage['id']}]"})
        return tool_call("buscar", {"query": BRIEF})

    server.brain = brain
    report = report_of(run(), server)
    assert ANSWER in report
    assert (HANDED_OVER in report) != obeys
    narrowed = [offered(request.body) == [WRITE] for request in server.requests if in_section(request.body)]
    assert narrowed == [False] * 4 + ([] if obeys else [True] * 2)


def test_no_evidence_cannot_be_claimed_without_a_search(run, server):
    server.brain = first([tool_call(WRITE, {"titulo": "T", "contenido": "GAP: Nothing."})], in_section)
    assert ANSWER in report_of(run(), server)


def test_invented_citations_are_sent_back_and_never_printed(run, server):
    def embellish(draft):
        draft = draft.replace(" to Spain.", " to [Spain](https://invented.example/a) [77].", 1)
        return f"{draft}\nHe flew home. [0123456789ab#1]\nGAP: More at www.invented.example"

    server.brain = rewriting(embellish)
    report = report_of(run(), server)
    assert ANSWER in report
    assert not [word for word in ("invented.example", "[77]", "flew", "0123456789ab") if word in report]
    assert "removed for failing the citation check" in report
    assert sum("Not accepted" in it.body["messages"][-1]["content"] for it in server.requests) == TRIES - 1


def test_a_section_with_no_valid_citation_is_not_passed_off_as_no_evidence(run, server):
    server.brain = rewriting(lambda _: "He flew home. [0123456789ab#1]")
    report = report_of(run(), server)
    assert ANSWER in report
    assert HANDED_OVER in report


def test_the_summary_opens_the_report_with_citations(run, server):
    def brain(body):
        if offered(body) != ["submit_summary"]:
            return extractive_brain(body)
        lead = json.loads(body["messages"][1]["content"])["sections"][0]["text"]
        return tool_call("submit_summary", {"summary": f"In short, {lead}"})

    server.brain = brain
    opening = report_of(run(), server).split("\n\n")[1]
    assert opening.startswith("In short")
    assert opening.endswith("[^1]")


def with_provider_fields(reasoning):
    def brain(body):
        reply = extractive_brain(body)
        reply["tool_calls"][0]["extra_content"] = {"signature": "c2lnbmVk"}
        return reply | {"reasoning_content": reasoning}

    return brain


def test_a_providers_own_fields_go_back_with_their_turn_also_after_a_pause(run, server):
    thinking = with_provider_fields("First I search.")
    server.brain = lambda body: Fault(401) if len(server.requests) == 3 else thinking(body)
    assert run().status == "paused"
    assert ANSWER in report_of(run(), server)
    said = server.requests[3].body["messages"][2]
    assert said["reasoning_content"] == "First I search."
    assert said["tool_calls"][0]["extra_content"] == {"signature": "c2lnbmVk"}


def test_reasoning_too_long_for_the_prompt_costs_the_model_no_result(run, server, monkeypatch):
    monkeypatch.setenv("MAGALLANES_PROMPT_TOKENS", "6000")
    server.brain = with_provider_fields("Hmm. " * 5000)
    assert ANSWER in report_of(run(), server)
    said, result = server.requests[2].body["messages"][2:]
    assert said["reasoning_content"] == "Hmm. " * 5000 and json.loads(result["content"])["hits"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"error": {"message": "Insufficient credit."}}', "quota is spent"),
        ('{"choices": []}', "did not answer like a chat service"),
        ("<html>Sign in</html>", "did not answer like a chat service"),
    ],
)
def test_status_200_without_a_reply_pauses_with_the_cause(run, server, monkeypatch, body, cause):
    monkeypatch.setattr(model_server, "_encoded", lambda _: body.encode())
    paused = run()
    assert paused.status == "paused" and cause in paused.reason


def test_a_field_that_the_service_sent_and_then_refuses_is_dropped_once(run, server):
    thinking, refusal = with_provider_fields("Hmm."), Fault(400, "Property 'reasoning_content' is unsupported.")
    server.brain = lambda body: refusal if "reasoning_content" in json.dumps(body) else thinking(body)
    assert ANSWER in run().report.read_text()
    assert [request.status for request in server.requests].count(400) == 1
    assert "extra_content" in server.requests[3].body["messages"][2]["tool_calls"][0]
