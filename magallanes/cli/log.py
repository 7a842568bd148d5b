"""`log`."""

from dataclasses import asdict

from magallanes.cli.app import AsJson, ThreadId, database, print_json
from magallanes.text import Json, clean, clip, one_line, to_json


def log(thread_id: ThreadId, as_json: AsJson = False) -> None:
    """Print a run's event log, oldest first. With --json, nothing is shortened."""
    from magallanes.storage.events import EventLog
    from magallanes.storage.runs import Runs

    with database() as db:
        run = Runs(db).get(thread_id)
        events = EventLog(db, run.thread_id, run.assignment).read()
    if as_json:
        print_json([asdict(event) | {"at": event.at.isoformat()} for event in events])
        return
    for event in events:
        when = f"{event.at.astimezone():%Y-%m-%d %H:%M:%S}"
        print(f"{event.id:>6}  {when}  #{event.attempt}  {event.kind:<8}  {_gist(event.data)}")


def _gist(data: Json) -> str:
    shown = {name: value for name, value in data.items() if name != "key" and value not in (None, "")}
    return " ".join(f"{name}={clip(one_line(clean(to_json(value))), 100)}" for name, value in shown.items())
