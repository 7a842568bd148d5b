"""`memory` and its subcommands."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from magallanes.cli import forget as erasing
from magallanes.cli.app import AsJson, print_json, workspace
from magallanes.cli.options import decoded
from magallanes.cli.search import Limit, Queries, Query, read_queries
from magallanes.errors import InputError
from magallanes.text import Json, clean, clip, counted, one_line, to_json

if TYPE_CHECKING:
    from magallanes.memory.memory import Memory
    from magallanes.memory.records import Record
    from magallanes.memory.trust import Entry
    from magallanes.runs.workspace import Workspace

commands = typer.Typer(help="See, search and correct what is remembered.", no_args_is_help=True, rich_markup_mode=None)

RecordId = Annotated[str, typer.Argument(metavar="ID", help="The memory's id.")]
Kinds = Literal["verdict", "fact", "preference", "episode", "procedure"]
OfKind = Annotated[Kinds | None, typer.Option(help="Only memories of this kind.")]


@commands.command()
def add(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What to remember.")],
    kind: Annotated[Literal["fact", "preference", "procedure"], typer.Option(help="What it is.")] = "fact",
    subject: Annotated[str | None, typer.Option(help="It supersedes the last of its kind on this subject.")] = None,
    expires: Annotated[str | None, typer.Option(metavar="DATE", help="Do not serve it from then on.")] = None,
    as_json: AsJson = False,
) -> None:
    """Remember something on your word, which is trusted."""
    from magallanes.memory.importing import moment

    until = None if expires is None else moment(expires)
    with _memory() as (memory, _):
        if until and until <= memory.now():
            raise InputError(f"{until:%Y-%m-%d %H:%M} UTC has passed. Give --expires a later date.")
        added = memory.add(text, kind, subject=subject, expires=until)
        _report("Remembered", memory.entry(added.id), as_json)
        earlier = [it.record for it in memory.history(added.id) if it.record.superseded_by == added.id]
    if earlier and not as_json:
        print(_safe(f"It supersedes {earlier[-1].id}: {clip(earlier[-1].text, 200)}"))
        print(f"If both hold, add that one again with a --subject. To undo: magallanes memory rollback {added.id}")


@commands.command()
def distrust(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A document among your sources.")],
    as_json: AsJson = False,
) -> None:
    """Remember that a document is unreliable. Later runs skip it until its content changes."""
    from magallanes.sources.readers import content_id

    try:
        content = content_id(file.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Name the document's file.") from None
    with _memory() as (memory, _):
        verdict = memory.add(f"{file.name} is unreliable.", "verdict", subject=content, data={"reliable": False})
        _report("Remembered", memory.entry(verdict.id), as_json)


@commands.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="JSON Lines: text, and optionally id and when.")],
    as_json: AsJson = False,
) -> None:
    """Remember every line of a file on your word. Importing it again makes no duplicates."""
    from magallanes.memory.importing import import_lines
    from magallanes.memory.store import COLLECTION

    text = decoded(file.read_bytes, str(file), "Give a file of JSON Lines.")
    with _memory() as (memory, opened):
        records, skipped = import_lines(memory, text)
        if skipped:
            opened.progress.notice(f"Skipped {counted(skipped, 'record')}: superseded, or not vouched for by a person.")
        rivals = memory.store.on([topic for it in records if (topic := it.topic)])
        if outdated := sum(bool(it.record.superseded_by) for it in rivals):
            opened.progress.notice(f"Superseded by a later word: {counted(outdated, 'record')}. See `memory export`.")
        memory.index.embed_all([COLLECTION], opened.progress)
    print(len(records) if as_json else f"Imported {counted(len(records), 'record')}.")


@commands.command("list")
def list_(kind: OfKind = None, as_json: AsJson = False) -> None:
    """List the memories in force, oldest first."""
    with _memory() as (memory, _):
        records = [it for it in memory.all() if kind in (None, it.kind)]
    _list(records, as_json, "Nothing is remembered. Start with `magallanes memory add`.")


@commands.command()
def search(
    query: Query = None, queries: Queries = None, limit: Limit = 5, kind: OfKind = None, as_json: AsJson = False
) -> None:
    """Show the memories that a run could be served."""
    from magallanes.memory.selection import select

    asked = read_queries(query, queries)
    with _memory() as (memory, _):
        for text in asked:
            hits = select(memory, text, limit, kinds=[kind] if kind else None)
            if as_json:
                print_json({"query": text, "hits": [_describe(it) for it in hits]})
                continue
            if queries:
                print(f"# {text}")
            _list(hits, False, "Nothing found. Try other words.")


@commands.command()
def show(record_id: RecordId, as_json: AsJson = False) -> None:
    """Show a memory, where it came from and how far it is trusted."""
    with _memory() as (memory, _):
        fields = _in_full(memory.entry(record_id))
    if as_json:
        print_json(fields)
        return
    for name, value in (fields | fields["provenance"]).items():
        if name != "provenance" and value not in (None, {}):
            print(f"{name:<14}{_safe(to_json(value) if name == 'data' else value)}")


@commands.command()
def history(record_id: RecordId, as_json: AsJson = False) -> None:
    """List every version of a memory, oldest first."""
    with _memory() as (memory, _):
        entries = memory.history(record_id)
    if as_json:
        print_json([_in_full(it) for it in entries])
        return
    for entry in entries:
        print(f"{'superseded' if entry.record.superseded_by else entry.standing:<12}  {_row(entry.record)}")


@commands.command()
def rollback(record_id: RecordId, as_json: AsJson = False) -> None:
    """Put an earlier version back in force."""
    with _memory() as (memory, _):
        _report("Restored", memory.entry(memory.rollback(record_id).id), as_json)


@commands.command()
def confirm(record_id: RecordId, as_json: AsJson = False) -> None:
    """Vouch for a memory, so that it is served."""
    with _memory() as (memory, _):
        _report("Confirmed", memory.entry(memory.confirm(record_id).id), as_json)


@commands.command()
def revoke(record_id: RecordId, as_json: AsJson = False) -> None:
    """Stop serving a memory, and list the reports that used it."""
    from magallanes.storage.runs import Runs

    with _memory() as (memory, _):
        entry, runs = (
            memory.entry(memory.revoke(record_id).id),
            [{"thread_id": it.thread_id, "report": it.report} for it in Runs(memory.db).served(record_id)],
        )
    if as_json:
        print_json(_in_full(entry) | {"reports": runs})
        return
    _report("Revoked", entry, False)
    print("These runs used it. Mend each with `magallanes refresh ID`:" if runs else "No run used it.")
    for run in runs:
        print(f"  {run['thread_id']}  {_safe(run['report'] or 'no report yet')}")


@commands.command()
def audit(as_json: AsJson = False) -> None:
    """Show the claims that wait in quarantine, and signs of drift."""
    from magallanes.memory.audit import audit as inspect

    with _memory() as (memory, _):
        waiting, flags = memory.quarantined(), inspect(memory)
    if as_json:
        print_json({"quarantined": [_describe(it) for it in waiting], "flags": [asdict(it) for it in flags]})
        return
    print(f"{counted(len(waiting), 'claim')} in quarantine, {counted(len(flags), 'flag')}.")
    for record in waiting:
        print(f"{_row(record)}\n  from {_safe(record.provenance.source or record.provenance.origin)}")
    for flag in flags:
        print(_safe(f"{flag.kind}: {flag.message} ({', '.join(flag.ids)})"))
    if waiting or flags:
        print("Settle each with `magallanes memory confirm ID` or `magallanes memory revoke ID`.")


@commands.command()
def forget(
    record_id: RecordId,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete a memory for good, as `forget --record` does."""
    erasing.forget(record=record_id, yes=yes, as_json=as_json)


@commands.command()
def export(as_json: AsJson = False) -> None:
    """Print every record as JSON Lines, whatever its standing. With --json, print one list."""
    with _memory() as (memory, _):
        records = [_in_full(it) for it in memory.entries()]
    for value in [records] if as_json else records:
        print_json(value)


@commands.command()
def off(as_json: AsJson = False) -> None:
    """Stop remembering until `memory on`. Nothing is deleted."""
    _switch(False, as_json)


@commands.command()
def on(as_json: AsJson = False) -> None:
    """Start remembering again."""
    _switch(True, as_json)


def _switch(enabled: bool, as_json: bool) -> None:
    with _memory() as (memory, _):
        memory.set_enabled(enabled)
    print(to_json({"enabled": enabled}) if as_json else f"Remembering is {'on' if enabled else 'off'}.")


@contextmanager
def _memory() -> Iterator[tuple["Memory", "Workspace"]]:
    from magallanes.memory.memory import Memory
    from magallanes.memory.scoring import Weights
    from magallanes.search.index import Index

    with workspace() as opened, opened.connect() as db:
        yield Memory(db, Index.open(db, opened.settings, opened.progress), weights=Weights.of(opened.settings)), opened


def _describe(record: "Record") -> Json:
    return record.model_dump(mode="json")


def _in_full(entry: "Entry") -> Json:
    return _describe(entry.record) | {"standing": entry.standing}


def _report(verb: str, entry: "Entry", as_json: bool) -> None:
    if as_json:
        print_json(_in_full(entry))
    else:
        print(_safe(f"{verb} {entry.record.id}: {clip(entry.record.text, 200)}"))


def _list(records: list["Record"], as_json: bool, if_none: str) -> None:
    if as_json:
        print_json([_describe(it) for it in records])
    else:
        print("\n".join(map(_row, records)) or if_none)


def _row(record: "Record") -> str:
    return f"{_safe(record.id):<16}  {record.kind:<10}  {record.created:%Y-%m-%d}  {clip(_safe(record.text), 400)}"


def _safe(value: object) -> str:
    return one_line(clean(str(value)))
