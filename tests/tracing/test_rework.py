"""The count is right on sessions whose rework is known, and never a false zero on damaged ones."""

import csv
import io
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.tools import tool
from langfuse import Langfuse
from langfuse.langchain import CallbackHandler
from langgraph.graph import START, MessagesState, StateGraph
from opentelemetry.sdk.trace import TracerProvider
from typer.testing import CliRunner

import magallanes
from magallanes.cli import app
from magallanes.errors import InputError
from magallanes.tracing import files
from magallanes.tracing.rework import count
from magallanes.tracing.spans import Span
from magallanes.tracing.timeline import render

BEGIN = datetime(2026, 3, 14, 9, tzinfo=UTC)


def call(name, asked, section="1-1", level="DEFAULT", **marks):
    return name, asked, level, {"section": section, "key": json.dumps([name, asked]), **marks}


def search(query, *args, **marks):
    return call("buscar", {"query": query}, *args, **marks)


def write(title, text, *args, **marks):
    return call("escribir_seccion", {"titulo": title, "contenido": text}, *args, **marks)


def attempt(number, *calls, ended="done", fresh=False):
    start, shared = BEGIN + timedelta(minutes=number), {"attempt": number, "thread_id": "voyage"}
    marks = shared | {"calls": len(calls), "ended": ended, "fresh": fresh}
    spans = [Span("root", f"t{number}", None, "session", "AGENT", "attempt", start, start, metadata=marks)]
    for seq, (name, asked, level, marks) in enumerate(calls, 1):
        kind, at = "GENERATION" if name == "think" else "TOOL", start + timedelta(seconds=seq)
        usage = {"total": 70} if name == "think" else None
        span = Span(f"s{seq}", f"t{number}", "root", "session", kind, name, at, at, asked, level=level, usage=usage)
        spans.append(replace(span, metadata=shared | marks | {"seq": seq}))
    return spans


SESSION = [
    *attempt(
        1,
        call("think", {"messages": ["go"]}),
        search("¿Quién fue Elcano?"),
        search("cloves"),
        call("leer", {"doc_id": "abc"}),
        write("Elcano", "One wording."),
        search("Mactan", interrupted=True),
        ended="killed",
    ),
    *attempt(
        2,
        call("think", {"messages": ["go"]}, "2-1"),
        search("¿quién  fue ELCANO?", "2-1"),
        search("cloves", "2-1", reused=True),
        call("leer", {"doc_id": "abc", "part": 1}, "2-2"),
        call("leer", {"doc_id": "abc", "part": 2}, "2-2"),
        write("Elcano", "Another wording.", "2-1"),
        search("Mactan", "2-1"),
    ),
]
FIGURES = {
    "recovered": 0,
    **{"searches": 2, "reads": 1, "sections": 1, "model_calls": 1},
    **{"repeated_tokens": 70, "executed_again": 4, "interrupted": 1},
}


def rework(*args):
    return json.loads(CliRunner().invoke(app, ["rework", *args, "--json"], catch_exceptions=False).stdout)


def test_counts_what_was_asked_for_beside_what_ran():
    result = count(SESSION)
    assert (result.complete, result.attempts, result.figures) == (True, 2, FIGURES)
    verdicts = " ".join(it.novelty for it in result.calls[5:])
    assert verdicts == "interrupted repeated repeated reused repeated new repeated new"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([], [search("a"), search("a")]),
        ([search("a", "1-1")], [search("a", "1-2")]),
        ([search("a", level="ERROR")], [search("a")]),
        ([write("A", "x", level="ERROR")], [write("A", "y")]),
        ([write("A", "x")], [write("A", "y", level="ERROR")]),
    ],
    ids=["same attempt", "sibling section", "failed call", "refused draft", "refused rewrite"],
)
def test_what_is_not_rework(before, after):
    result = count(attempt(1, *before) + attempt(2, *after))
    assert set(result.figures.values()) == {0}


def test_a_fresh_attempt_starts_the_count_over():
    result = count(SESSION + attempt(3, search("cloves"), fresh=True) + attempt(4, search("cloves")))
    assert (result.complete, result.attempts, result.searches) == (True, 2, 1)


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(st.permutations(SESSION + SESSION[::2]))
def test_order_and_copies_change_nothing(spans):
    assert count(spans).to_json() == count(SESSION).to_json()


def test_any_loss_is_incomplete_and_never_zero():
    losses = [[it for it in SESSION if it is not lost] for lost in SESSION]
    losses += [
        [],
        SESSION + attempt(3, ended="running"),
        SESSION[:7],
        SESSION[7:],
        [replace(it, input=None) for it in SESSION],
    ]
    losses += [[replace(it, input=None, metadata={}) for it in SESSION]]
    losses += [[replace(it, name="") for it in SESSION], [*SESSION[:-1], replace(SESSION[-1], metadata={})]]
    for spans in losses:
        result = count(spans)
        assert not result.complete
        assert all(value is None or 0 < value <= FIGURES[name] for name, value in result.figures.items())


def test_tokens_that_were_not_reported_are_not_zero():
    assert count(replace(it, usage=None) for it in SESSION).repeated_tokens is None


def test_the_journal_reveals_a_missing_last_attempt():
    assert count(SESSION, expected=SESSION + attempt(3)).why_incomplete == ["All of attempt 3 of voyage is missing."]


def table(rows, **dialect):
    out = io.StringIO()
    writer = csv.DictWriter(out, rows[0], **dialect)
    writer.writeheader()
    writer.writerows({key: json.dumps(it) if isinstance(it, dict) else it for key, it in row.items()} for row in rows)
    return out.getvalue()


ROWS = [span.row() for span in SESSION]
EXPORTS = {
    "batch": json.dumps(ROWS).encode(),
    "download": json.dumps({"observations": ROWS, "scores": []}, indent=2).encode(),
    "lines": "\n".join(map(json.dumps, ROWS)).encode(),
    "csv": table(ROWS, quoting=csv.QUOTE_ALL).encode(),
    "excel": f"sep=;\r\n{table(ROWS, delimiter=';')};;;\r\n".encode("utf-8-sig"),
    "unicode text": table(ROWS, delimiter="\t").replace("2026-03-14T", "14/03/2026 ").encode("utf-16"),
}


@pytest.mark.parametrize("form", EXPORTS)
def test_every_export_gives_the_same_count(form, tmp_path):
    (tmp_path / "export").write_bytes(EXPORTS[form])
    assert rework("voyage", "--from", "export") == count(SESSION).to_json()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (EXPORTS["batch"][:-40], "cut off"),
        (b"a,b\n1,2\n", "neither JSON nor a table"),
        (b'[{"id": "1"}]', "no traceId"),
        (EXPORTS["csv"].replace(b"2026-03-14T", b"03/04/2026 "), "ambiguous"),
        (EXPORTS["csv"].replace(b"voyage", b"other"), "no run or session 'voyage'"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_refused_with_its_cause(content, cause, tmp_path):
    (tmp_path / "export").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        files.select(files.read(tmp_path / "export"), "voyage")


def test_the_timeline_keeps_text_as_text():
    markup = "<script>alert(1)</script>"
    page = render(count(attempt(1, search(markup), ended="killed") + attempt(2, search(markup))), markup)
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert 'class="call search repeated"' in page
    assert 'class="kill"' in page


@pytest.fixture
def langfuse(langfuse):
    vars(langfuse).update(duplicates=1, page_size=7, empty_pages=1)
    return langfuse


def test_another_agent_traced_by_the_sdk(langfuse):
    @tool
    def web_search(q: str) -> str:
        """Search."""
        return "found"

    def agent(state):
        for message in state["messages"]:
            web_search.invoke({"q": message.content})

    graph = StateGraph(MessagesState).add_node(agent).add_edge(START, "agent").compile()
    client = Langfuse(tracer_provider=TracerProvider())
    for queries in (["cloves", "Mactan"], ["cloves", "Mactan", "Elcano"]):
        config = {
            "callbacks": [CallbackHandler(public_key=langfuse.env["LANGFUSE_PUBLIC_KEY"])],
            "metadata": {"langfuse_session_id": "theirs"},
        }
        graph.invoke({"messages": queries}, config)
    client.shutdown()

    unmapped = rework("theirs", "--from", "langfuse")
    assert (unmapped["complete"], unmapped["searches"]) == (False, None)
    assert "web_search" in unmapped["why_incomplete"][0]
    mapped = rework("theirs", "--from", "langfuse", "--tool", "web_search=search")
    assert (mapped["complete"], mapped["attempts"], mapped["searches"]) == (True, 2, 2)


def test_another_agents_killed_trace_gives_a_lower_bound():
    theirs = [replace(it, metadata={}) for it in SESSION]
    assert count(theirs).complete
    killed = count(theirs[1:])
    assert (killed.complete, killed.searches) == (False, 3)


def test_a_killed_run_counts_the_same_from_everywhere(cli, corpus, langfuse, monkeypatch):
    monkeypatch.setenv("LANGFUSE_TRACING_ENVIRONMENT", "staging")
    command = ("run", "Who was Elcano?", "--source", corpus, "--thread-id", "voyage", "--concurrency", 1)
    assert cli(*command, "--kill-at-turn", 2, "--kill-point", "before-checkpoint").returncode == -9
    assert magallanes.research("Who was Elcano?", sources=[corpus], thread_id="voyage").status == "done"
    for options in (["--send"], ["--out", "spans.json"]):
        assert CliRunner().invoke(app, ["trace", "voyage", *options]).exit_code == 0

    counted = rework("voyage", "--post-scores")
    assert [counted[key] for key in ("complete", "attempts", "model_calls", "executed_again")] == [True, 2, 1, 0]
    assert rework("voyage", "--from", "spans.json") == counted
    assert rework("voyage", "--from", "langfuse", "--post-scores") == counted
    assert sorted(it["name"] for it in langfuse.scores) == sorted([*FIGURES, "complete"])
    assert {it["environment"] for it in langfuse.observations + langfuse.scores} == {"staging"}
