"""The groups of options that several commands share, and what they say of a run's spec."""

import math
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from magallanes.errors import InputError
from magallanes.text import Json

if TYPE_CHECKING:
    from magallanes.calls.kill_switch import Kill
    from magallanes.runs.spec import Spec

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_SPELLINGS = "s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?"
_SPAN = rf"(\d{{1,9}}(?:\.\d+)?) ?({_SPELLINGS})(?![a-z]) ?"
_LONGEST = 36_500 * _UNITS["d"]

Sources = Annotated[
    list[str] | None,
    typer.Option(
        "--source",
        metavar="S",
        help="A folder, a file, a URL, wikipedia, wikipedia:LANG, arxiv, tavily, brave or searxng:URL. Repeats.",
    ),
]


@dataclass(frozen=True)
class Assignment:
    brief: Annotated[str | None, typer.Argument(help="What to research: a topic, or a list of questions.")] = None
    brief_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Read the brief from a file, or from stdin with -.")
    ] = None
    source: Sources = None
    model: Annotated[str | None, typer.Option(metavar="NAME", help="A model name, or `extractive`.")] = None
    thread_id: Annotated[str | None, typer.Option(metavar="ID", help="Default: derived from the assignment.")] = None
    fresh: Annotated[bool, typer.Option("--fresh", help="Discard this assignment's work and start over.")] = False
    no_memory: Annotated[bool, typer.Option("--no-memory", help="Neither read nor write memory in this run.")] = False
    approve: Annotated[
        Literal["plan", "report"] | None,
        typer.Option(metavar="plan|report", help="Wait for `magallanes approve` before researching or publishing."),
    ] = None

    def spec(self) -> "Spec":
        from magallanes.runs.spec import Spec
        from magallanes.settings import load_settings

        if self.brief_file and self.brief is not None:
            raise InputError("Give the brief either as an argument or with --brief-file, not both.")
        if self.brief and os.path.isfile(self.brief) and Path(self.brief).suffix:  # noqa: PTH113 (Path raises on a long name)
            raise InputError(f"The brief is the name of a file. To read it, use: --brief-file {self.brief}")
        text = read_text(self.brief_file, "brief", "--brief-file") if self.brief_file else self.brief or ""
        return Spec.of(text, self.source or [], load_settings(model=self.model).default_model)

    def changes(self) -> Json:
        return {"memory": False if self.no_memory else None, "approve": self.approve}


@dataclass(frozen=True)
class Terms:
    """What may be changed whenever a run is continued. None leaves it as it is."""

    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The report, as .md, .html or .json. Default: named after its title."),
    ] = None
    concurrency: Annotated[
        int | None, typer.Option(min=1, max=64, metavar="N", help="Sections researched at once. Default: 4.")
    ] = None
    max_tokens: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Pause before using more tokens than this.")
    ] = None
    max_cost: Annotated[float | None, typer.Option(metavar="USD", help="Pause before spending more than this.")] = None
    timeout: Annotated[
        str | None, typer.Option(metavar="D", help="Pause after running this long in all, such as 90s or 2h.")
    ] = None
    approve_within: Annotated[
        str | None, typer.Option(metavar="D", help="Refuse an approval that comes later than this, such as 12h or 3d.")
    ] = None

    def changes(self) -> Json:
        from magallanes.runs.publishing import checked_destination

        if self.max_cost is not None and not 0 < self.max_cost < math.inf:
            raise InputError("--max-cost takes US dollars above zero, such as 0.50.")
        return vars(self) | {
            "out": str(checked_destination(self.out)) if self.out else None,
            "timeout": _limit(self.timeout, "--timeout"),
            "approve_within": _limit(self.approve_within, "--approve-within"),
        }


@dataclass(frozen=True)
class Aim:
    kill_at_turn: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="SIGKILL this process at the run's Nth turn, once.")
    ] = None
    kill_point: Annotated[
        Literal["before-call", "before-commit", "before-checkpoint"] | None,
        typer.Option(metavar="POINT", help="Where in it: before-call (default), before-commit or before-checkpoint."),
    ] = None
    kill_call: Annotated[
        Literal["model", "tool"] | None,
        typer.Option(metavar="CALL", help="Which of its calls: model (default), or tool for the first tool call."),
    ] = None

    def kill(self) -> "Kill | None":
        from magallanes.calls.kill_switch import Kill

        if self.kill_at_turn:
            return Kill(self.kill_at_turn, self.kill_point or Kill.point, self.kill_call or Kill.call)
        if self.kill_point or self.kill_call:
            raise InputError("--kill-point and --kill-call aim within a turn. Name it with --kill-at-turn N.")
        return None


def duration(text: str, flag: str) -> float:
    """Seconds, from `90`, `90s`, `15 min`, `1h30m`, `3d` or `2w`."""
    spans = text.lower() if re.search("[a-zA-Z]", text) else f"{text}s"
    if re.fullmatch(f"({_SPAN})+", spans):
        seconds = sum(float(number) * _UNITS[unit[0]] for number, unit in re.findall(_SPAN, spans))
        if seconds <= _LONGEST:
            return seconds
    raise InputError(f"{flag} takes a duration such as 90s, 15m, 2h or 3d, not {text!r}.")


def read_text(file: Path, what: str, flag: str) -> str:
    read = sys.stdin.buffer.read if str(file) == "-" else file.read_bytes
    return decoded(read, f"the {what} in {file}", f"Check {flag}.")


def decoded(read: Callable[[], bytes], name: str, advice: str) -> str:
    from magallanes.sources.readers import UnreadableError, decode

    try:
        return decode(read())
    except (OSError, UnreadableError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"Cannot read {name}: {cause}. {advice}") from None


def _limit(text: str | None, flag: str) -> float | None:
    if text is None:
        return None
    if not (seconds := duration(text, flag)):
        raise InputError(f"{flag} takes a duration above zero, such as 90s or 2h.")
    return seconds
