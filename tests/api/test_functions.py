"""A run that Python started is approved, rejected, cancelled, listed and exported there."""

import json
from pathlib import Path

import pytest

import magallanes

LAMP, FERRY = "When was the Orvane lighthouse first lit?", "How many passengers does the Tessaly ferry carry?"

pytestmark = pytest.mark.usefixtures("database_url")


class Archive:
    name = "archive"

    def search(self, query):
        yield magallanes.Page("lamp", "Orvane lighthouse", text="The Orvane lighthouse was first lit in 1871.")
        yield magallanes.Page("ferry", "Tessaly ferry", text="The Tessaly ferry carries 240 passengers.")


def research(brief=LAMP, **options):
    return magallanes.research(brief, [Archive()], **{"thread_id": "t"} | options)


def test_a_plan_is_rejected_edited_and_approved_with_the_callers_own_source():
    waiting = research(approve="plan")
    assert (waiting.status, waiting.code) == ("waiting", "needs_approval")
    assert f"# {LAMP}" in waiting.awaiting and magallanes.status("t") == waiting

    revised = magallanes.reject("t", f"Add: {FERRY}", sources=[Archive()])
    assert revised.status == "waiting" and f"## {FERRY}" in revised.awaiting

    done = magallanes.approve(
        "t", revised.awaiting.replace(f"## What the sources say\n{LAMP}\n", ""), sources=[Archive()]
    )
    assert (done.status, done.code, done.awaiting) == ("done", None, None)
    assert "240 passengers" in done.report.read_text() and "1871" not in done.report.read_text()


def test_runs_are_listed_exported_and_cancelled():
    done, waiting = research(), research(FERRY, thread_id="other", approve="report")
    assert magallanes.list_runs() == [done, waiting]
    assert [run.brief for run in magallanes.list_runs("waiting")] == [FERRY]

    exported = magallanes.export("t", "copy.json")
    assert exported == Path("copy.json").resolve() and json.loads(exported.read_text())["brief"] == LAMP

    assert magallanes.cancel("t").status == "cancelled"
    assert not done.report.exists()


@pytest.mark.parametrize(
    ("call", "code", "remedy"),
    [
        (lambda: magallanes.status("nobody"), "unknown_run", "list_runs()"),
        (lambda: magallanes.export("t", "copy.md"), "no_report", "resume('t')"),
        (lambda: magallanes.approve("t"), "wrong_state", "status('t')"),
        (lambda: magallanes.reject("t", " "), "bad_option", "'feedback'"),
        (lambda: magallanes.list_runs("asleep"), "bad_option", "'state'"),
        (lambda: research(FERRY), "thread_taken", "another thread_id"),
        (lambda: research(max_cost=float("nan")), "bad_option", "'max_cost'"),
        (lambda: research(out=3), "bad_option", "'out'"),
        (lambda: magallanes.supports("It sank.", b"It sank."), "bad_option", "'evidence'"),
        (lambda: research(approve="all"), "bad_option", "'approve'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_has_a_code_and_a_remedy_in_pythons_words(call, code, remedy):
    paused = research(max_tokens=1)
    assert paused.code == "token_limit" and paused.reason.endswith("a higher max_tokens.")
    with pytest.raises(magallanes.InputError) as raised:
        call()
    assert raised.value.code == code
    assert remedy in str(raised.value) and "--" not in str(raised.value)


def test_more_sections_at_once_than_the_most_are_still_accepted(db):
    assert research(concurrency=1000).status == "done"
    assert db.value("SELECT spec->'concurrency' FROM runs") == 64
