"""Takes forgotten memories out of the work of a run that was shown them, and made nothing of them."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from magallanes.events import CallEnded, CallStarted
from magallanes.graph.notes import Notebook, conversation_namespace, notes_namespace
from magallanes.memory.records import Record
from magallanes.search.language import detect
from magallanes.search.terms import terms
from magallanes.storage import owner_data, redaction
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.inbox import Inbox
from magallanes.storage.runs import Runs
from magallanes.storage.stored_responses import StoredResponses
from magallanes.text import Json, to_json

_ESCAPE = re.compile(r"\\+[nrt]")  # in the JSON that a message holds


def scrub(db: Database, assignment: str, records: list[Record]) -> bool:
    """Take these records out of the logged prompts and results. False if the work itself still holds any."""
    runs = Runs(db).all(assignment)
    notebook = Notebook(db.store, notes_namespace(assignment))
    for run in runs:
        if not _scrub_log(EventLog(db, run.thread_id, assignment), records, notebook):
            return False
        Runs(db).drop_checkpoints(run)  # a section may be reopened
        owner_data.delete_sent_spans(db, run)
        StoredResponses(db).give_up(run.thread_id)
    namespaces = [notes_namespace(assignment), *(conversation_namespace(run.thread_id) for run in runs)]
    ids = [record.id for record in records]
    redaction.delete_loose_artifacts(db, assignment, namespaces, ids + [record.text for record in records])
    return not owner_data.assignments_holding(db, ids, [], among=assignment)


def _scrub_log(log: EventLog, records: list[Record], notebook: Notebook) -> bool:
    """Scrub one thread's calls, unless a model's reply has drawn on a record."""
    ids = [record.id for record in records]
    ends = {entry.event.call: entry for entry in log.entries(CallEnded)}
    for start in log.entries(CallStarted):
        call, end = start.event, ends.get(start.id)
        if shown := _shown_in(call.input, records):
            if end and _draws_on(shown, call.input, end.event.output):
                return False
            log.redact(start.id, call.model_copy(update={"input": _without(call.input, ids)}))
            Inbox(log.db).delete_of_call(log.assignment, call.key)
        if end and call.type == "tool" and _shown_in(end.event.output, records):
            log.redact(end.id, end.event.model_copy(update={"output": _without(end.event.output, ids)}))
            redaction.delete_result(log.db, log.assignment, call.key)
            if call.section and notebook.section(call.section).transcript:  # the ledger has its calls up to this one
                notebook.reopen(call.section)
    return True


def _shown_in(value: Json, records: list[Record]) -> list[Record]:
    """The records that a prompt or a result shows, each as often as it does."""
    text = to_json(value)
    return [record for record in records for _ in range(text.count(record.id))]


def _without(value: Any, ids: list[str]) -> Any:
    """A prompt or a result whose lists of memories lack these, also inside the JSON that a message holds."""
    if isinstance(value, list):
        return [_without(item, ids) for item in value if not (isinstance(item, dict) and item.get("id") in ids)]
    if isinstance(value, dict):
        return {key: _without(item, ids) for key, item in value.items()}
    if isinstance(value, str) and any(memory_id in value for memory_id in ids):
        with suppress(ValueError):
            return to_json(_without(json.loads(value), ids))
    return value


def _draws_on(shown: list[Record], prompt: Json, reply: Json) -> bool:
    """Whether a reply has a word that only these records gave its prompt. That is how a rewording shows."""
    theirs = " ".join(map(_own_words, shown))
    language = detect(theirs)
    in_records, in_prompt = Counter(terms(theirs, language)), Counter(terms(" ".join(_strings(prompt)), language))
    only_theirs = {term for term, count in in_records.items() if in_prompt[term] <= count}
    return not only_theirs.isdisjoint(terms(" ".join(_strings(reply)), language))


def _own_words(record: Record) -> str:
    """What a record says. Of an episode that is the brief which it quotes, since the rest is the same in all."""
    return record.text.rpartition("”")[0] if record.kind == "episode" else record.text


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield _ESCAPE.sub(" ", value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
