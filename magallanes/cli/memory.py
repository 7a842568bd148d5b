"""`memory` and its subcommands."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from magallanes.cli import erasure
from magallanes.cli.app import AsJson, open_service, print_json
from magallanes.cli.options import Limit, QueriesFile, Query, Yes, read_queries, read_text
from magallanes.text import Json, clean, clip, counted, one_line, to_json

if TYPE_CHECKING:
    from magallanes.service.memory import MemoryRef, Record

commands = typer.Typer(help="See, search and correct what is remembered.", no_args_is_help=True, rich_markup_mode=None)

RecordId = Annotated[str, typer.Argument(metavar="ID", help="The memory's id.")]
Kinds = Literal["verdict", "fact", "preference", "episode", "procedure"]
OfKind = Annotated[Kinds | None, typer.Option(help="Only memories of this kind.")]


@commands.command()
def add(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What to remember.")],
    kind: Annotated[Literal["fact", "preference", "procedure"], typer.Option(help="What it is.")] = "fact",
    subject: Annotated[
        str | None, typer.Option(metavar="TEXT", help="It supersedes the last of its kind on this subject.")
    ] = None,
    expires: Annotated[str | None, typer.Option(metavar="DATE", help="Do not serve it from then on.")] = None,
    as_json: AsJson = False,
) -> None:
    """Remember something on your word, which is trusted."""
    from magallanes.service.memory import AddRequest

    with open_service() as service:
        added = service.memory.add(AddRequest(text=text, kind=kind, subject=subject, expires=expires))
    _print_one("Remembered", added.memory, as_json)
    if added.superseded and not as_json:
        undo = f"magallanes memory rollback {added.memory.id}"
        print(_safe(f"It supersedes {added.superseded.id}: {clip(added.superseded.text, 200)}"))
        print(f"If both hold, add that one again with a --subject. To undo: {undo}")


@commands.command()
def distrust(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A document among your sources.")],
    as_json: AsJson = False,
) -> None:
    """Remember that a document is unreliable. Later runs skip it until its content changes."""
    from magallanes.service.memory import DistrustRequest

    with open_service() as service:
        _print_one("Remembered", service.memory.distrust(DistrustRequest(file=file)), as_json)


@commands.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="JSON Lines: text, and optionally id and when.")],
    as_json: AsJson = False,
) -> None:
    """Remember every line of a file on your word. Importing it again makes no duplicates."""
    from magallanes.service.memory import ImportRequest

    request = ImportRequest(lines=read_text(file, "the records", "Give a file of JSON Lines."))
    with open_service() as service:
        imported = service.memory.import_lines(request)
    print(imported if as_json else f"Imported {counted(imported, 'record')}.")


@commands.command("list")
def list_(kind: OfKind = None, as_json: AsJson = False) -> None:
    """List the memories in force, oldest first."""
    from magallanes.service.memory import ListMemoriesRequest

    with open_service() as service:
        records = service.memory.in_force(ListMemoriesRequest(kind=kind))
    if as_json:
        print_json(_as_json(records))
    else:
        print(_table(records) or "Nothing is remembered. Start with `magallanes memory add`.")


@commands.command()
def search(
    query: Query = None, queries: QueriesFile = None, limit: Limit = 5, kind: OfKind = None, as_json: AsJson = False
) -> None:
    """Show the memories that a run could be served."""
    from magallanes.service.memory import RecallRequest

    request = RecallRequest(queries=read_queries(query, queries), limit=limit, kind=kind)
    with open_service() as service:
        for recalled in service.memory.search(request):
            if as_json:
                print_json({"query": recalled.query, "hits": _as_json(recalled.hits)})
                continue
            if queries:
                print(f"# {recalled.query}")
            print(_table(recalled.hits) or "Nothing found. Try other words.")


@commands.command()
def show(record_id: RecordId, as_json: AsJson = False) -> None:
    """Show a memory, where it came from and how far it is trusted."""
    with open_service() as service:
        fields = service.memory.show(_named(record_id)).model_dump(mode="json")
    if as_json:
        print_json(fields)
        return
    provenance = fields.pop("provenance")
    for name, value in (fields | provenance).items():
        if value not in (None, {}):
            print(f"{name:<14}{_safe(to_json(value) if name == 'data' else value)}")


@commands.command()
def history(record_id: RecordId, as_json: AsJson = False) -> None:
    """List every version of a memory, oldest first."""
    with open_service() as service:
        versions = service.memory.history(_named(record_id))
    if as_json:
        print_json(_as_json(versions))
        return
    for version in versions:
        print(f"{'superseded' if version.superseded_by else version.standing:<12}  {_row(version)}")


@commands.command()
def rollback(record_id: RecordId, as_json: AsJson = False) -> None:
    """Put an earlier version back in force."""
    with open_service() as service:
        _print_one("Restored", service.memory.rollback(_named(record_id)), as_json)


@commands.command()
def confirm(record_id: RecordId, as_json: AsJson = False) -> None:
    """Vouch for a memory, so that it is served."""
    with open_service() as service:
        _print_one("Confirmed", service.memory.confirm(_named(record_id)), as_json)


@commands.command()
def revoke(record_id: RecordId, as_json: AsJson = False) -> None:
    """Stop serving a memory, and list the reports that used it."""
    with open_service() as service:
        revoked = service.memory.revoke(_named(record_id))
    if as_json:
        reports = [{"thread_id": run.thread_id, "report": run.report} for run in revoked.used_by]
        print_json(revoked.memory.model_dump(mode="json") | {"reports": reports})
        return
    _print_one("Revoked", revoked.memory, as_json=False)
    print("These runs used it. Mend each with `magallanes refresh ID`:" if revoked.used_by else "No run used it.")
    for run in revoked.used_by:
        print(f"  {run.thread_id}  {_safe(run.report or 'no report yet')}")


@commands.command()
def audit(as_json: AsJson = False) -> None:
    """Show the claims that wait in quarantine, and signs of drift."""
    with open_service() as service:
        found = service.memory.audit()
    if as_json:
        print_json({"quarantined": _as_json(found.quarantined), "flags": [asdict(flag) for flag in found.flags]})
        return
    print(f"{counted(len(found.quarantined), 'claim')} in quarantine, {counted(len(found.flags), 'flag')}.")
    for record in found.quarantined:
        print(f"{_row(record)}\n  from {_safe(record.provenance.source or record.provenance.origin)}")
    for flag in found.flags:
        print(_safe(f"{flag.kind}: {flag.message} ({', '.join(flag.ids)})"))
    if found.quarantined or found.flags:
        print("Settle each with `magallanes memory confirm ID` or `magallanes memory revoke ID`.")


@commands.command()
def forget(record_id: RecordId, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete a memory for good, as `forget --record` does."""
    erasure.forget(record=record_id, yes=yes, as_json=as_json)


@commands.command()
def export(as_json: AsJson = False) -> None:
    """Print every record as JSON Lines, whatever its standing. With --json, print one list."""
    with open_service() as service:
        records = _as_json(service.memory.everything())
    for line in [records] if as_json else records:
        print_json(line)


@commands.command()
def off(as_json: AsJson = False) -> None:
    """Stop remembering until `memory on`. Nothing is deleted."""
    _switch(False, as_json)


@commands.command()
def on(as_json: AsJson = False) -> None:
    """Start remembering again."""
    _switch(True, as_json)


def _switch(enabled: bool, as_json: bool) -> None:
    from magallanes.service.memory import SwitchRequest

    with open_service() as service:
        service.memory.switch(SwitchRequest(enabled=enabled))
    print(to_json({"enabled": enabled}) if as_json else f"Remembering is {'on' if enabled else 'off'}.")


def _named(record_id: str) -> "MemoryRef":
    from magallanes.service.memory import MemoryRef

    return MemoryRef(id=record_id)


def _as_json(records: Sequence["Record"]) -> list[Json]:
    return [record.model_dump(mode="json") for record in records]


def _print_one(verb: str, record: "Record", as_json: bool) -> None:
    if as_json:
        print_json(record.model_dump(mode="json"))
    else:
        print(_safe(f"{verb} {record.id}: {clip(record.text, 200)}"))


def _table(records: list["Record"]) -> str:
    return "\n".join(map(_row, records))


def _row(record: "Record") -> str:
    return f"{_safe(record.id):<16}  {record.kind:<10}  {record.created:%Y-%m-%d}  {clip(_safe(record.text), 400)}"


def _safe(value: object) -> str:
    """A value as one line that cannot control the terminal."""
    return one_line(clean(str(value)))
