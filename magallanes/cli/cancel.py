"""`cancel`."""

import sys

from magallanes.cli.app import AsJson, ThreadId, app, print_json, workspace
from magallanes.cli.status import summary


@app.command()
def cancel(thread_id: ThreadId, as_json: AsJson = False) -> None:
    """Stop a run, wherever it is working, and undo its report file and its memory writes."""
    from magallanes.storage.events import EventLog
    from magallanes.storage.runs import Runs

    with workspace() as opened, opened.connect() as db:
        runs = Runs(db)
        run = runs.get(thread_id)
        runs.request_cancel(log := EventLog(db, run.thread_id, run.assignment, opened.progress))

        from magallanes.runs.cancellation import await_cancelled  # slow to import, so the request goes first

        await_cancelled(log, opened.settings.lease)
        run = runs.get(thread_id)
    print(f"The run is {run.status}.", file=sys.stderr)
    if as_json:
        print_json(summary(run))
