"""The command line: it parses, calls the service and prints. Heavy imports wait until a command needs them."""

import gc
import sys
from collections.abc import Callable

from magallanes.cli import (
    database,
    doctor,
    erasure,
    memory,
    reports,
    research,
    rework,
    runs,
    sources,
    status,
    trace,
    workers,
)
from magallanes.cli.app import app
from magallanes.cli.groups import grouped
from magallanes.cli.mcp import mcp
from magallanes.cli.remedies import with_remedy
from magallanes.cli.serve import serve
from magallanes.cli.signals import RESUMABLE, SignalReceived, unwind_on_signal
from magallanes.cli.streams import check_output, guarded
from magallanes.errors import MagallanesError
from magallanes.text import clean

__all__ = ["app", "main"]

_COMMANDS: dict[str, list[Callable[..., None]]] = {  # as --help lists them
    "Research": [
        *(research.run, research.resume, status.status, runs.steer),
        *(research.approve, research.reject, runs.cancel),
    ],
    "Reports": [reports.show, reports.verify, reports.ask, research.refresh, reports.export],
    "Sources": [sources.search, sources.index],
    "What a run did": [trace.trace, rework.rework, runs.log],
    "Workers and servers": [workers.submit, workers.worker, workers.retry, serve, mcp],
    "Upkeep": [erasure.forget, erasure.prune, doctor.doctor],
}
for topic, commands in _COMMANDS.items():
    for command in commands:
        first_sentence = str(command.__doc__).partition(".")[0] + "."
        app.command(short_help=first_sentence, rich_help_panel=topic)(grouped(command))
app.add_typer(memory.commands, name="memory", rich_help_panel="Upkeep")
app.add_typer(database.commands, name="db", rich_help_panel="Upkeep")


def main() -> None:
    gc.set_threshold(100_000)  # with the default, a fifth of start-up goes on scanning the modules just imported
    with guarded():
        try:
            _run_command()
        except SignalReceived as stopped:
            print(clean(str(stopped)), file=sys.stderr)
            sys.exit(RESUMABLE)
        except MagallanesError as error:
            print(f"Error: {clean(with_remedy(str(error), error.code, **error.details))}", file=sys.stderr)
            sys.exit(error.exit_code)
        finally:
            sys.stdout.flush()
            gc.freeze()  # nor are they worth scanning on the way out


def _run_command() -> None:
    unwind_on_signal()
    try:
        app(prog_name="magallanes")
    except SystemExit:  # as every command ends that raises no error
        check_output()
        raise
