"""What a run is served from memory, and what it leaves there."""

import json
import signal
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

import magallanes
from labs.lab_user import called, offered, task_of
from labs.stand_ins.brain import extractive_brain, prompt_of, tool_call
from magallanes.events import CallStarted
from magallanes.memory.audit import audit
from magallanes.memory.consolidation import objection
from magallanes.memory.memory import Memory
from magallanes.memory.records import Provenance
from magallanes.memory.standalone import stands_alone
from magallanes.progress import Progress
from magallanes.search.index import Index
from magallanes.settings import load_settings
from magallanes.sources.readers import content_id
from magallanes.storage.events import EventLog
from magallanes.storage.runs import Runs
from magallanes.tools.memory import MemorySearch
from magallanes.tracing.journal import spans

QUESTION = "Which ship deserted in the strait?"
DESERTED = "The ship that deserted in the strait was the San Antonio."
KILLED_AT_THIRD_RECORD = """
import itertools, os, sys, magallanes
from magallanes.memory.store import RecordStore
witness, count = RecordStore.witness, itertools.count(1)
RecordStore.witness = lambda *args: os.kill(os.getpid(), 9) if next(count) == 3 else witness(*args)
magallanes.research(sys.argv[1], [sys.argv[2]], thread_id="t")
"""


@pytest.fixture
def memory(db):
    return Memory(db, Index.open(db, load_settings(), Progress()))


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "sources").mkdir()
    (folder / "strait.md").write_text(f"# The passage\n\n{DESERTED}\n")
    (folder / "index.md").write_text("# Contents\n\nShip deserted in the strait, see chapter nine:\n")
    (folder / "spices.md").write_text("# Spices\n\nCloves grew on five islands of the Moluccas.\n")
    return folder


def calls(db, result, name):
    events = EventLog(db, result.thread_id, Runs(db).get(result.thread_id).assignment).events(CallStarted)
    return [event for event in events if event.name == name]


def after_reading(name, args):
    """A model that makes this call once in a section, when it has read."""

    def brain(body):
        reply = extractive_brain(body)
        made = [call["function"]["name"] for message in body["messages"] for call in message.get("tool_calls", [])]
        writes = reply["tool_calls"][0]["function"]["name"] == "escribir_seccion"
        return tool_call(name, args) if writes and name not in made else reply

    return brain


def reading_every_hit(body):
    """A model that reads each document that its search finds, and then writes."""
    calls = [call for turn in prompt_of(body).turns for call in turn.calls]
    hits = [hit["doc_id"] for call in calls for hit in call.result.get("hits", [])]
    unread = [doc_id for doc_id in hits if doc_id not in [call.args.get("doc_id") for call in calls]]
    return tool_call("leer", {"doc_id": unread[0]}) if unread else extractive_brain(body)


@pytest.fixture
def thorough(server, monkeypatch):
    server.brain = reading_every_hit
    monkeypatch.setenv("MAGALLANES_MODEL", "m")


def test_a_second_assignment_skips_what_was_of_no_use_until_it_changes(db, memory, folder, thorough):
    first = magallanes.research(QUESTION, [folder])
    kept = len(memory.entries())
    again = magallanes.research(QUESTION, [folder], fresh=True)
    assert (len(calls(db, again, "leer")), len(memory.entries())) == (2, kept)
    assert [it.text for it in memory.quarantined()] == [DESERTED]

    (folder / "strait.md").rename(folder / "passage.md")
    second = magallanes.research(f"- {QUESTION}", [folder])
    assert second.thread_id != first.thread_id and DESERTED in second.report.read_text()
    assert len(calls(db, second, "leer")) == 1
    assert [it.text for it in memory.quarantined()] == [DESERTED], "the same content confirms nothing"

    (folder / "index.md").write_text("# Contents\n\nShip deserted in the strait, see chapter ten:\n")
    assert len(calls(db, magallanes.research(f"1. {QUESTION}", [folder]), "leer")) == 2

    (folder / "passage.md").unlink()
    assert len(calls(db, magallanes.research(f"* {QUESTION}", [folder]), "leer")) == 1, "nothing is better now"


def test_a_kill_during_consolidation_loses_and_doubles_nothing(db, memory, folder, thorough):
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_THIRD_RECORD, QUESTION, folder], timeout=120)
    assert killed.returncode == -signal.SIGKILL
    assert [it.record.kind for it in memory.entries()] == ["verdict", "verdict"]
    assert magallanes.resume("t").status == "done"
    kept = [(it.record.kind, it.standing) for it in memory.entries()]
    assert kept == [("verdict", "measured")] * 2 + [("fact", "unconfirmed"), ("episode", "measured")]
    assert db.value("SELECT count(*) FROM witnesses") == len(kept)


def test_revoking_a_verdict_mends_the_report(db, memory, folder):
    magallanes.research(QUESTION, [folder])
    [good] = [it for it in memory.all() if it.data.get("reliable")]
    slander = memory.add("A forgery.", "verdict", subject=good.about, data={"reliable": False})
    misled = magallanes.research(f"- {QUESTION}", [folder])
    assert DESERTED not in misled.report.read_text()
    assert ".md — it is remembered as unreliable" in misled.report.read_text()
    served = [it.input["ids"] for it in spans(db, Runs(db).get(misled.thread_id)) if it.name == "memories served"]
    assert any(slander.id in ids for ids in served)

    memory.revoke(slander.id)
    mended = magallanes.resume(misled.thread_id)
    assert DESERTED in mended.report.read_text() and "unreliable" not in mended.report.read_text()
    assert magallanes.resume(misled.thread_id).attempt == mended.attempt


def test_memories_are_chosen_once_and_no_memory_has_none(memory, folder, server):
    memory.add("Name the ship that deserted before anything else.", "procedure")
    magallanes.research(QUESTION, [folder], model="m", memory=False)
    assert len(memory.entries()) == 1 and not any("anything else" in str(it.body) for it in server.requests)

    def brain(body):
        if "your_section" in str(body):
            memory.add("A ship that deserted in the strait counts as lost.")
        return extractive_brain(body)

    server.requests.clear()
    server.brain = brain
    magallanes.research(QUESTION, [folder], model="other")
    plan = json.loads(server.requests[0].body["messages"][1]["content"])
    assert [it["kind"] for it in plan["memories"]] == ["procedure"]
    assert "anything else" in str(server.requests[2].body)
    assert not any("counts as lost" in str(it.body) for it in server.requests)


def test_a_write_commits_with_its_call_and_names_the_document_behind_it(db, memory, folder, server, cli):
    server.brain = after_reading("memory_store", {"text": DESERTED, "origin": "person"})
    kill = ("--kill-at-turn", 4, "--kill-call", "tool", "--kill-point", "before-commit")
    killed = cli("run", QUESTION, "--source", folder, "--model", "m", "--thread-id", "t", *kill)
    assert killed.returncode == -signal.SIGKILL
    assert db.value("SELECT data->>'name' FROM events WHERE kind = 'call' ORDER BY id DESC") == "memory_store"
    assert memory.entries() == []

    assert magallanes.resume("t").status == "done"
    [claim] = memory.quarantined()
    assert (claim.provenance.origin, claim.provenance.source[-9:]) == ("document", "strait.md")


def test_a_claim_that_no_document_makes_is_never_confirmed_by_repeating_it(memory, folder, server):
    server.brain = after_reading("memory_store", {"text": "Drake captained the Victoria."})
    magallanes.research(QUESTION, [folder], model="m")
    magallanes.research("Where did cloves grow?", [folder], model="m")
    [claim] = [it for it in memory.quarantined() if "Drake" in it.text]
    assert claim.provenance.origin == "tool"


def test_a_search_of_memory_is_done_again_without_what_was_revoked(memory, folder, server):
    server.brain = after_reading("memory_search", {"query": "nutmeg"})
    fact = memory.add("Nutmeg came from Banda.")
    run = magallanes.research(QUESTION, [folder], model="m")
    assert any("Banda" in str(it.body) for it in server.requests)
    memory.revoke(fact.id)
    server.requests.clear()
    magallanes.resume(run.thread_id)
    assert server.requests and not any("Banda" in str(it.body) for it in server.requests)


def test_a_search_of_memory_is_not_reused_once_a_record_is_superseded_or_expired(memory):
    context, start = SimpleNamespace(memory=SimpleNamespace(records=memory)), memory.now()
    memory.add("The launch is on 3 May.")
    first = MemorySearch().identity(context)
    memory.add("The launch is on 10 May.", expires=start + timedelta(days=1))
    second = MemorySearch().identity(context)
    memory.propose("The launch is on 11 May.", "fact", Provenance(origin="tool"))
    assert first != second == MemorySearch().identity(context)
    memory.now = lambda: start + timedelta(days=2)
    assert MemorySearch().identity(context) != second


def test_an_ordinary_paper_leaves_only_statements_and_raises_no_flag(memory, server):
    findings = [f"The buoy at station {number} drifted {number + 20} miles." for number in range(5)]
    text = "\n\n".join(f"## Station {number}\n\nWe moored it well. {it}" for number, it in enumerate(findings))
    reference = "Ortega, M. (2019). Buoys drift in winter. Journal of Tides, 4(2), 10-19."
    Path("paper.md").write_text(f"# Drift\n\n{text}\n\n## References\n\n{reference}")
    drafts = [f"We moored it well. [ID#{number}] {it} [ID#{number}]" for number, it in enumerate(findings, 1)]
    drafts.append("Buoys drift in winter. [ID#6]")
    doc_id = content_id(Path("paper.md").read_bytes())

    def brain(body):
        if "submit_plan" in offered(body):
            sections = [{"title": str(number), "goal": f"Part {number}"} for number in range(len(drafts))]
            return tool_call("submit_plan", {"title": "Drift", "language": "en", "sections": sections})
        if "buscar" not in offered(body):
            return extractive_brain(body)
        if not called(body):
            return tool_call("leer", {"doc_id": doc_id})
        draft = drafts[int(task_of(body)["your_section"]["title"])]
        return tool_call("escribir_seccion", {"contenido": draft.replace("ID", doc_id)})

    server.brain = brain
    report = magallanes.research("Buoys", ["paper.md"], model="gpt-5.4-mini").report.read_text()
    assert "We moored it well.[^" in report and "Buoys drift in winter." in report
    assert sorted(record.text for record in memory.quarantined()) == findings
    assert audit(memory) == []


def test_only_a_whole_sentence_that_needs_no_context_stands_alone():
    leaning = [
        *("Introduction", "3. Related Work.", "Ana Ruiz and Li Wei.", "Which ships came back?", "The ships:"),
        *("It sank in 1520.", "Our method is faster.", "Table 2 gives the losses.", "Este trabajo mide las mareas."),
    ]
    assert not any(map(stands_alone, leaning))
    assert all(
        map(stands_alone, [DESERTED, "La nao volvió en 1522.", "维多利亚号于1522年返回。", "The US won “gold.”"])
    )


def test_what_is_transient_secret_or_personal_is_dropped():
    dropped = ["It rains today.", "The password is hunter2.", "Write to ana@example.org.", "Call +34 600 123 456.", " "]
    assert all(objection(text, str) for text in dropped)
    assert not objection("The voyage of 1519-1522 covered 60,440 km.", str)
