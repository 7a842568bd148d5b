"""The command line: parse and print, nothing else. Heavy imports wait until a command needs them."""

import gc
import io
import sys
from collections.abc import Callable

from magallanes.cli import (
    approval,
    ask,
    cancel,
    export,
    forget,
    log,
    memory,
    prune,
    research,
    rework,
    search,
    server,
    status,
    trace,
    verify,
    workers,
)
from magallanes.cli.app import app
from magallanes.cli.groups import grouped
from magallanes.cli.remedies import with_remedy
from magallanes.cli.signals import RESUMABLE, SignalReceived, on_signal, unwind
from magallanes.errors import MagallanesError
from magallanes.text import clean

__all__ = ["app", "main"]

_COMMANDS: list[Callable[..., None]] = [  # in the order of --help
    *(research.run, research.resume, status.status, approval.approve, approval.reject, cancel.cancel),
    *(verify.verify, ask.ask, research.refresh, export.export),
    *(search.search, search.index),
    *(trace.trace, rework.rework, log.log),
    *(workers.submit, workers.worker, workers.retry),
    *(forget.forget, prune.prune),
]
for command in _COMMANDS:
    app.command(short_help=str(command.__doc__).partition(".")[0] + ".")(grouped(command))
app.add_typer(memory.commands, name="memory")
app.add_typer(server.db, name="db")


def main() -> None:
    gc.set_threshold(100_000)  # with the default, a fifth of start-up goes on scanning the modules just imported
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # no locale is a reason to fail, or to print broken JSON
            stream.reconfigure(encoding="utf-8" if stream.encoding == "ascii" else None, errors="backslashreplace")
    try:
        on_signal(unwind)
        app(prog_name="magallanes")
    except SignalReceived as stopped:
        print(clean(str(stopped)), file=sys.stderr)
        sys.exit(RESUMABLE)
    except MagallanesError as error:
        print(f"Error: {clean(with_remedy(str(error), error.code, **error.details))}", file=sys.stderr)
        sys.exit(error.exit_code)
    finally:
        gc.freeze()  # nor are they worth scanning on the way out
