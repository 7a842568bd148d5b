"""Run every command that takes --json, and note its exit code and the keys that it prints.

A list shows its items' keys only if it has items, so each step sets the scene for the fullest output.
"""

import json
import os
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import magallanes
from labs.stand_ins.model_server import Fault
from tests.releases.voyage import KILLED, ONE_QUESTION, TWO_QUESTIONS, command, invoke, spawn, write_documents

# What lies below these is no promise: prompts, a model's own words, and keys that are hashes, ids or paths.
OPAQUE = (".input.messages", ".input.tools", ".output.calls[].args", ".data.answers", ".problems", ".unfinished")
TOOLS = ("buscar", "leer", "escribir_seccion")
# Events of any call, or of a tool whose name is not public, so with no fixed keys in their input and output.
MIXED_SORTS = ("call, tool", "result, tool", "result, reused")


def outputs(server):
    """Take the tour in the current folder, on an empty database. `server` is where OPENAI_BASE_URL points."""
    write_documents()
    tour = Tour()
    with patch.dict(os.environ, MAGALLANES_MODEL="extractive", MAGALLANES_RETRIES="1"):
        search(tour)
        remember(tour)
        research(tour)
        ask(tour)
        change_a_source(tour)
        decide(tour)
        work(tour)
        meet_an_outage(tour, server)
        review_memory(tour)
        cancel(tour)
        read_the_histories(tour)
        erase(tour)
    return tour.noted()


def key_paths(value, path=""):
    """Yield the way to every key and list, in jq's notation: `.hits[].text`."""
    if path.endswith(OPAQUE):
        return
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from key_paths(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{path}[]")


class Tour:
    """The notes, each under a label that starts with its command."""

    def __init__(self):
        self._facts = defaultdict(dict)
        self._keys = defaultdict(set)

    def run(self, label, *args):
        """Run the command that the label names before any colon, and return the first line that it prints."""
        result = invoke(*label.partition(":")[0].split(), *args)
        assert result.stdout, result.output
        printed = json.loads(result.stdout.splitlines()[0])
        self._facts[label] = {"exit_code": result.exit_code, "type": type(printed).__name__}
        self.note(label, printed)
        return printed

    def note(self, label, value):
        self._keys[label].update(key_paths(value))

    def noted(self):
        return {label: self._facts[label] | {"keys": sorted(keys)} for label, keys in self._keys.items()}


def search(tour):
    tour.run("doctor", "--source", "notes")
    tour.run("index", "--source", "notes")
    tour.run("search", ONE_QUESTION, "--source", "notes")


def remember(tour):
    """Leave a memory that runs are served."""
    tour.run("memory off")
    tour.run("memory on")
    tour.run("memory add", "Name who commanded the Victoria in full.", "--kind", "preference")
    Path("lines.jsonl").write_text('{"text": "The archive opens at nine.", "id": "archive"}\n')
    tour.run("memory import", "lines.jsonl")


def research(tour):
    """A run that is killed just after a search, so that it asks for it again and reuses the result."""
    run = (TWO_QUESTIONS, "--source", "notes", "--thread-id", "voyage", "--concurrency", "1", "--out", "voyage.md")
    aim = ("--kill-at-turn", "2", "--kill-call", "tool", "--kill-point", "before-checkpoint")
    spawn("run", *run, *aim, exit_code=KILLED)
    tour.run("resume", "voyage")
    tour.run("run", *run)
    tour.run("status: of one run", "voyage")
    tour.run("status: of all runs")
    tour.run("rework", "voyage")
    tour.run("show", "voyage")
    tour.run("verify", "voyage.md")
    tour.run("export", "voyage", "--out", "voyage.json")
    tour.note("export: the report as .json", json.loads(Path("voyage.json").read_text()))


def ask(tour):
    tour.run("ask", "voyage", ONE_QUESTION)
    [citation, *_] = magallanes.ask("voyage", ONE_QUESTION).citations
    # Its class is not public, so its attributes are tried by name.
    names = ("source", "title", "page", "quote", "sha256", "passage", "retrieved")
    tour.note("magallanes.ask: a citation", {name: None for name in names if hasattr(citation, name)})


def change_a_source(tour):
    Path("notes/mactan.md").write_text("# Mactan\n\nMagellan was killed at Mactan in April 1521.\n")
    tour.run("verify: of a changed source", "voyage.md")
    tour.run("refresh", "voyage")


def decide(tour):
    tour.run("run: that waits", ONE_QUESTION, "--source", "notes", "--thread-id", "plan", "--approve", "plan")
    tour.run("reject", "plan", "--feedback", "Add a section: When was Magellan killed?")
    tour.run("steer", "plan", "Add a section: Where was Magellan killed?")
    tour.run("approve", "plan")


def work(tour):
    tour.run("submit", "Who was Elcano?", "--source", "crew", "--thread-id", "job", "--max-tokens", "1")
    tour.run("worker", "--until-empty")
    tour.run("retry", "job", "--max-tokens", "1000000")


def meet_an_outage(tour, server):
    server.brain = lambda body: Fault(500)
    tour.run("run: that pauses", ONE_QUESTION, "--source", "notes", "--thread-id", "outage", "--model", "gpt-4o-mini")


def review_memory(tour):
    """Distrusting a document that a run has cited flips its verdict, which gives the audit a flag."""
    tour.run("memory distrust", "notes/return.md")
    tour.run("memory list")
    tour.run("memory export")
    [served, *_] = tour.run("memory search", "Name in full", "--kind", "preference")["hits"]
    [claim, *_] = tour.run("memory audit")["quarantined"]
    tour.run("memory confirm", claim["id"])
    tour.run("memory revoke", served["id"])

    Path("lines.jsonl").write_text('{"text": "The archive opens at ten.", "id": "archive"}\n')
    command("memory", "import", "lines.jsonl")
    tour.run("memory show", "archive")
    tour.run("memory history", "archive")
    tour.run("memory rollback", "archive")


def cancel(tour):
    tour.run("cancel", "plan")
    tour.run("resume: of a cancelled run", "plan")


def read_the_histories(tour):
    for thread_id in ("voyage", "plan", "job", "outage"):
        events = command("log", thread_id)
        by_id = {event["id"]: event for event in events}
        for event in events:
            sort = _sort_of(event, by_id)
            tour.note(f"log: {sort}", _without_payload(event) if sort in MIXED_SORTS else event)
        for span in command("trace", thread_id):
            tour.note(f"trace: {span['type']}", span)


def _sort_of(event, by_id):
    """An event's kind, and whatever else decides which keys it has."""
    kind, data = event["kind"], event["data"]
    if kind == "approval":
        return f"approval, {data['step']}"
    if kind == "result" and data.get("reused"):
        return "result, reused"
    if kind in ("call", "result"):
        call = data if kind == "call" else by_id[data["call"]]["data"]
        return f"{kind}, {call['name'] if call['name'] in TOOLS else call['type']}"
    return kind


def _without_payload(event):
    return event | {"data": {key: None if key in ("input", "output") else it for key, it in event["data"].items()}}


def erase(tour):
    tour.run("prune", "--older-than", "0s", "--dry-run")
    tour.run("memory forget", "archive", "--yes")
    tour.run("forget: a run", "--run", "voyage", "--yes")
    tour.run("forget: a user", "--user", "default", "--yes")
    tour.run("forget: what is pending", "--pending")
