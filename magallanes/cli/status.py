"""`status`: the list of runs, and one run in full."""

import shutil
import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from magallanes.cli.app import AsJson, open_service, print_json
from magallanes.cli.completion import run_ids, states
from magallanes.cli.options import spelled
from magallanes.cli.runs import next_command, reason_of, run_json, warn_of_no_worker
from magallanes.errors import InputError
from magallanes.text import clean, clip, counted, one_line

if TYPE_CHECKING:
    from magallanes.service.runs import Changes, RunView, Schedule

_NARROWEST = 40  # columns
_INDENT = " " * 11  # of a field's value
_CHANGED_LINES = 40


def status(
    thread_id: Annotated[
        str | None, typer.Argument(metavar="ID", help="A run. Without one, list all.", autocompletion=run_ids)
    ] = None,
    state: Annotated[
        str | None,
        typer.Option("--state", metavar="STATE", help="List only runs in this state.", autocompletion=states),
    ] = None,
    search: Annotated[
        str,
        typer.Option(metavar="WORDS", help="List only runs with these in their id, brief or files, or else report."),
    ] = "",
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="List only the newest N.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show where a run stands, or list the runs."""
    from magallanes.service.base import RunRef
    from magallanes.service.runs import ListRequest

    listing = ListRequest.model_validate({"state": state, "search": search, "limit": limit})
    if thread_id and listing != ListRequest():
        raise InputError("--state, --search and --limit filter the list of runs. Give either an id or those.")
    with open_service() as service:
        runs = [service.runs.status(RunRef(thread_id=thread_id))] if thread_id else service.runs.all(listing)
        dead = service.runs.count_dead()
        if as_json:
            print_json(run_json(runs[0]) if thread_id else [run_json(run) for run in runs])
        elif thread_id:
            _print_fields(runs[0])
        elif runs:
            print("\n\n".join(map(_entry, runs)))
        elif search:
            print(f"No run{f' that is {state}' if state else ''} has those words.")
        else:
            print(f"No run is {state}." if state else "No runs yet. Start one with `magallanes run`.")
        warn_of_no_worker(service, runs)
    if dead and state != "dead":
        print(f"Warning: {counted(dead, 'dead run')}. See why with: magallanes status --state dead", file=sys.stderr)


def _entry(run: "RunView") -> str:
    """A run in a few lines. Its id and its report's path are never cut, since they are there to be copied."""
    usage = _cost(run) or (counted(run.tokens, "token") if run.tokens else "")
    every = f"every {spelled(run.schedule.every)}" if run.schedule else ""
    facts = [run.thread_id, run.status, _when(run.created), usage, every]
    lines = ["  ".join(filter(None, facts)), _cut(f"  {_line(run.title)}"), _cut(f"  sources  {_sources(run)}")]
    if run.report:
        lines.append(f"  report   {_short(str(run.report))}")
    if problem := _line(reason_of(run) or (run.schedule.problem if run.schedule else "")):
        lines.append(_wrapped("  reason   ", problem, _columns()))
    if command := _next(run):
        lines.append(f"  next     {command}")
    return "\n".join(lines)


def _print_fields(run: "RunView") -> None:
    fields = {
        "thread_id": run.thread_id,
        "title": run.title,
        "status": run.status,
        "reason": reason_of(run),
        "next": _next(run),
        "deadline": run.deadline and _when(run.deadline),
        "created": _when(run.created),
        "updated": _when(run.updated),
        "brief": clip(one_line(run.brief), 400),
        "sources": _sources(run),
        "model": run.model,
        "attempt": run.attempt,
        "turns": run.turns,
        "tokens": run.tokens,
        "cost": _cost(run),
        "cache": _cache(run),
        "refresh": run.schedule and _schedule(run.schedule),
    }
    for name, value in fields.items():
        if value not in (None, ""):
            print(_field(name, _line(str(value))))
    if run.report:
        print(f"report     {clean(str(run.report))}")
    if run.changes:
        _print_changes(run.changes)


def _print_changes(changes: "Changes") -> None:
    lines = []
    for section in changes.sections:
        lines.append(_field("", _line(section.title)))
        for sign, sentences in (("-", section.removed), ("+", section.added)):
            lines += [_wrapped(f"{_INDENT}{sign} ", _line(sentence)) for sentence in sentences]
    print(_field("changes", f"in version {changes.version}, of {_when(changes.at)}:{'' if lines else ' no claim'}"))
    for line in lines[:_CHANGED_LINES]:
        print(line)
    if len(lines) > _CHANGED_LINES:
        print(f"{_INDENT}and {len(lines) - _CHANGED_LINES:,} more, which --json gives")


def _next(run: "RunView") -> str:
    """The command that continues a stopped run, unless its reason names one."""
    has_stopped = run.status in ("interrupted", "paused", "waiting", "dead")
    return next_command(run) if has_stopped and "magallanes " not in reason_of(run) else ""


def _schedule(schedule: "Schedule") -> str:
    checked = f", last checked {_when(schedule.checked)}" if schedule.checked else ""
    return f"every {spelled(schedule.every)}, due {_when(schedule.due)}{checked}. {schedule.problem}"


def _cost(run: "RunView") -> str:
    """Show no cost for a model with no known price, which is not the same as being free."""
    return f"${run.cost:.4f}" if run.cost else ""


def _cache(run: "RunView") -> str:
    saving = f", which saved ${run.cache_saving:.4f}" if run.cache_saving > 0 else ""
    return f"{counted(run.cached_tokens, 'token')} came from the provider's cache{saving}" if run.cached_tokens else ""


def _sources(run: "RunView") -> str:
    return ", ".join(map(_short, run.sources))


def _short(source: str) -> str:
    """A path from the working folder or from home, if it lies there."""
    with suppress(OSError, RuntimeError):  # either may be gone
        for folder, name in ((Path.cwd(), ""), (Path.home(), "~/")):
            if source.startswith(f"{folder}/"):
                return _line(name + source.removeprefix(f"{folder}/"))
    return _line(source)


def _when(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}"


def _line(text: str) -> str:
    return one_line(clean(text))


def _field(name: str, value: str) -> str:
    return _wrapped(name.ljust(len(_INDENT)), value)


def _wrapped(start: str, text: str, columns: int | None = None) -> str:
    """A text after `start` and under itself. Without `columns`, a pipe gets it on one line, for grep."""
    from rich import get_console
    from rich.text import Text

    lines = Text(text).wrap(get_console(), (columns or _columns(in_a_pipe=sys.maxsize)) - len(start))
    return start + f"\n{' ' * len(start)}".join(line.plain.rstrip() for line in lines)


def _cut(line: str) -> str:
    """A line that fits the terminal, also in a script whose characters take two columns."""
    from rich.cells import cell_len, set_cell_size

    return line if cell_len(line) <= _columns() else set_cell_size(line, _columns() - 1).rstrip() + "…"


def _columns(in_a_pipe: int = 80) -> int:
    return max(shutil.get_terminal_size((in_a_pipe, 0)).columns, _NARROWEST)
