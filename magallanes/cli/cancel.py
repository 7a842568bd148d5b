"""`cancel`."""

import sys

from magallanes.cli.app import AsJson, ThreadId, print_json, workspace
from magallanes.cli.status import summary


def cancel(thread_id: ThreadId, as_json: AsJson = False) -> None:
    """Stop a run, wherever it is working, and undo its report file and its memory writes."""
    from magallanes.storage.events import EventLog
    from magallanes.storage.runs import Runs

    with workspace() as opened:
        with opened.connect() as db:  # ask at once: what follows is slow to import
            run = Runs(db).get(thread_id)
            Runs(db).request_cancel(EventLog(db, run.thread_id, run.assignment))

        from magallanes.runs import cancellation

        run = cancellation.cancel(opened, thread_id)
    print(f"The run is {run.status}.", file=sys.stderr)
    if as_json:
        print_json(summary(run))
