"""`cancel`."""

import sys

from magallanes.cli.app import AsJson, ThreadId, app, print_json, workspace
from magallanes.cli.status import summary


@app.command()
def cancel(thread_id: ThreadId, as_json: AsJson = False) -> None:
    """Stop a run, wherever it is working, and undo its report file and its memory writes."""
    from magallanes.runs import cancellation

    with workspace() as opened:
        run = cancellation.cancel(opened, thread_id)
    print(f"The run is {run.status}.", file=sys.stderr)
    if as_json:
        print_json(summary(run))
