"""`run`, `resume` and `refresh`."""

import shlex
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from magallanes.cli.app import AsJson, ThreadId, app, print_json, workspace
from magallanes.cli.signals import RESUMABLE, on_signal
from magallanes.cli.status import summary
from magallanes.errors import InputError
from magallanes.text import clean, counted

if TYPE_CHECKING:
    from magallanes.runs.killing import Kill
    from magallanes.runs.runner import Runner
    from magallanes.storage.runs import RunRow

Sources = Annotated[
    list[str] | None,
    typer.Option(
        "--source",
        metavar="S",
        help="A folder, a file, a URL, wikipedia, wikipedia:LANG, arxiv, tavily, brave or searxng:URL. Repeats.",
    ),
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Where to write the report. Default: named after its title."),
]
Concurrency = Annotated[
    int | None, typer.Option(min=1, max=64, metavar="N", help="Sections researched at once. Default: 4.")
]
NoMemory = Annotated[bool, typer.Option("--no-memory", help="Neither read nor write memory in this run.")]
KillAtTurn = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="SIGKILL this process at the run's Nth turn, once.")
]
KillPoint = Annotated[
    Literal["before-call", "before-commit", "before-checkpoint"] | None,
    typer.Option(metavar="POINT", help="Where in that turn: before-call (default), before-commit, before-checkpoint."),
]
KillCall = Annotated[
    Literal["model", "tool"] | None,
    typer.Option(metavar="CALL", help="Which call of that turn: model (default), or tool for its first tool call."),
]


@app.command()
def run(
    brief: Annotated[str | None, typer.Argument(help="What to research: a topic, or a list of questions.")] = None,
    brief_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Read the brief from a file.")] = None,
    source: Sources = None,
    out: Out = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="A model name, or `extractive`.")] = None,
    thread_id: Annotated[str | None, typer.Option(metavar="ID", help="Default: derived from the assignment.")] = None,
    concurrency: Concurrency = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Discard this assignment's work and start over.")] = False,
    no_memory: NoMemory = False,
    kill_at_turn: KillAtTurn = None,
    kill_point: KillPoint = None,
    kill_call: KillCall = None,
    as_json: AsJson = False,
) -> None:
    """Research a brief. The same command continues a stopped run."""
    from magallanes.runs.spec import Spec
    from magallanes.settings import load_settings

    spec = Spec.of(_brief(brief, brief_file), source or [], load_settings(model=model).default_model)
    kill = _kill(kill_at_turn, kill_point, kill_call)
    changes = {"out": _destination(out), "concurrency": concurrency, "memory": False if no_memory else None}
    drive(lambda runner: runner.run(spec, thread_id, fresh, **changes), as_json, kill)


@app.command()
def resume(
    thread_id: ThreadId,
    source: Sources = None,
    out: Out = None,
    concurrency: Concurrency = None,
    kill_at_turn: KillAtTurn = None,
    kill_point: KillPoint = None,
    kill_call: KillCall = None,
    as_json: AsJson = False,
) -> None:
    """Continue a run where it stopped. With --source, the work that is left uses those sources instead."""
    from magallanes.sources.selection import Selection

    sources = Selection.parse(source).model_dump() if source else {}
    kill = _kill(kill_at_turn, kill_point, kill_call)
    changes = {"out": _destination(out), "concurrency": concurrency}
    drive(lambda runner: runner.resume(thread_id, **changes, **sources), as_json, kill)


@app.command()
def refresh(
    thread_id: ThreadId,
    out: Out = None,
    concurrency: Concurrency = None,
    kill_at_turn: KillAtTurn = None,
    kill_point: KillPoint = None,
    kill_call: KillCall = None,
    as_json: AsJson = False,
) -> None:
    """Bring a report up to date with its sources, and show which claims changed."""
    kill = _kill(kill_at_turn, kill_point, kill_call)
    changes = {"out": _destination(out), "concurrency": concurrency}
    drive(lambda runner: runner.refresh(thread_id, **changes), as_json, kill)


def drive(work: Callable[["Runner"], "RunRow"], as_json: bool, kill: "Kill | None" = None) -> None:
    """Run until the work rests, say where it stands, and exit with the matching code."""
    from magallanes.runs.attempt import Options
    from magallanes.runs.runner import Runner

    with workspace() as opened:
        runner = Runner(opened, Options(kill))
        # On a thread, because the signal may have come in the middle of a write to the terminal.
        on_signal(lambda name: threading.Thread(target=runner.stop, args=[f"Stopped by {name}."]).start())
        run = work(runner)
    report(run, as_json)


def report(run: "RunRow", as_json: bool) -> None:
    if run.status == "done":
        usage = f"{counted(run.turns, 'turn')} and {counted(run.tokens, 'token')}"
        print(f"Done in {usage}. Written by the {clean(run.spec['model'])} model.", file=sys.stderr)
    else:
        print(f"The run is {run.status}. {run.reason}", file=sys.stderr)
        print(f"Continue with: magallanes resume {shlex.quote(run.thread_id)}", file=sys.stderr)
    if as_json:
        print_json(summary(run))
    elif run.report:
        print(run.report)
    if run.status != "done":
        raise typer.Exit(RESUMABLE)


def _brief(text: str | None, file: Path | None) -> str:
    from magallanes.sources.readers import UnreadableError, decode

    if file is None:
        return text or ""
    if text is not None:
        raise InputError("Give the brief either as an argument or with --brief-file, not both.")
    try:
        return decode(file.read_bytes())
    except (OSError, UnreadableError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"Cannot read the brief in {file}: {cause}. Check --brief-file.") from None


def _kill(turn: int | None, point: KillPoint, call: KillCall) -> "Kill | None":
    from magallanes.runs.killing import Kill

    if turn is None and (point or call):
        raise InputError("--kill-point and --kill-call aim within a turn. Name it with --kill-at-turn N.")
    return Kill(turn, point or Kill.point, call or Kill.call) if turn else None


def _destination(out: Path | None) -> str | None:
    from magallanes.runs.publishing import checked_destination

    return str(checked_destination(out)) if out else None
