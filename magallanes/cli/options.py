"""The options that several commands share, and the requests that they become."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from magallanes.decoding import to_text
from magallanes.depth import Depth
from magallanes.errors import InputError
from magallanes.text import clean

if TYPE_CHECKING:
    from magallanes.service.run_requests import Kill, Limits, RunRequest

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_SPELLINGS = "s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?"
_SPAN = rf"(\d{{1,9}}(?:\.\d+)?) ?({_SPELLINGS})(?![a-z]) ?"
_LONGEST = 36_500 * _UNITS["d"]

Sources = Annotated[
    list[str] | None,
    typer.Option(
        "--source",
        metavar="S",
        help="A folder, a file, a URL, wikipedia, wikipedia:LANG, arxiv, openalex, pubmed, tavily, brave or "
        "searxng:URL. Repeats.",
    ),
]
Query = Annotated[str | None, typer.Argument(metavar="QUERY", help="A question or a few keywords.")]
QueriesFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Read queries from a file, one a line.")]
Limit = Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="Hits for each query.")]
MaxTokens = Annotated[int | None, typer.Option(min=1, metavar="N", help="Pause before using more tokens than this.")]
MaxCost = Annotated[float | None, typer.Option(metavar="USD", help="Pause before spending more than this.")]
Timeout = Annotated[
    str | None, typer.Option(metavar="D", help="Pause after running this long in all, such as 90s or 2h.")
]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]


@dataclass(frozen=True)
class LimitOptions:
    """What may be changed whenever a run is continued. None leaves it as it is."""

    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The report: .md, .html, .docx, .pdf, .json or .bib. Default: TITLE.md."),
    ] = None
    concurrency: Annotated[
        int | None, typer.Option(min=1, max=64, metavar="N", help="Sections researched at once. Default: 4.")
    ] = None
    max_tokens: MaxTokens = None
    max_cost: MaxCost = None
    timeout: Timeout = None
    approve_within: Annotated[
        str | None, typer.Option(metavar="D", help="Refuse an approval that comes later than this, such as 12h or 3d.")
    ] = None

    def limits(self) -> "Limits":
        from magallanes.service.run_requests import Limits

        return Limits(
            out=self.out,
            concurrency=self.concurrency,
            max_tokens=self.max_tokens,
            max_cost=self.max_cost,
            timeout=None if self.timeout is None else duration(self.timeout, "--timeout"),
            approve_within=None if self.approve_within is None else duration(self.approve_within, "--approve-within"),
        )


@dataclass(frozen=True)
class KillOptions:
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
        from magallanes.service.run_requests import Kill

        if self.kill_at_turn:
            return Kill(self.kill_at_turn, self.kill_point or Kill.point, self.kill_call or Kill.call)
        if self.kill_point or self.kill_call:
            raise InputError("--kill-point and --kill-call aim within a turn. Name it with --kill-at-turn N.")
        return None


@dataclass(frozen=True)
class AssignmentOptions:
    brief: Annotated[
        str | None, typer.Argument(metavar="BRIEF", help="What to research: a topic, or a list of questions.")
    ] = None
    brief_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Read the brief from a file, or from stdin with -.")
    ] = None
    source: Sources = None
    model: Annotated[str | None, typer.Option(metavar="NAME", help="A model name, or `extractive`.")] = None
    fast_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A cheaper model, to check sentences and compact notes.")
    ] = None
    depth: Annotated[
        Depth, typer.Option(metavar="quick|standard|deep", help="One pass, one round of review, or a long study.")
    ] = "standard"
    words: Annotated[int | None, typer.Option(metavar="N", help="About how long the report should be.")] = None
    thread_id: Annotated[str | None, typer.Option(metavar="ID", help="Default: derived from the assignment.")] = None
    fresh: Annotated[bool, typer.Option("--fresh", help="Discard this assignment's work and start over.")] = False
    no_memory: Annotated[bool, typer.Option("--no-memory", help="Neither read nor write memory in this run.")] = False
    approve: Annotated[
        Literal["plan", "report"] | None,
        typer.Option(metavar="plan|report", help="Wait for `magallanes approve` before researching or publishing."),
    ] = None

    def request(self, limits: LimitOptions, kill: KillOptions) -> "RunRequest":
        from magallanes.service.run_requests import RunRequest

        return RunRequest(
            brief=self._brief(),
            sources=self.source or [],
            model=self.model,
            fast_model=self.fast_model,
            depth=self.depth,
            words=self.words,
            thread_id=self.thread_id,
            fresh=self.fresh,
            memory=not self.no_memory,
            approve=self.approve,
            limits=limits.limits(),
            kill=kill.kill(),
        )

    def _brief(self) -> str:
        if self.brief_file and self.brief is not None:
            raise InputError("Give the brief either as an argument or with --brief-file, not both.")
        if self.brief and os.path.isfile(self.brief) and Path(self.brief).suffix:  # noqa: PTH113 (Path raises on a long name)
            raise InputError(f"The brief is the name of a file. To read it, use: --brief-file {self.brief}")
        return read_text(self.brief_file, "the brief", "Check --brief-file.") if self.brief_file else self.brief or ""


def duration(text: str, flag: str) -> float:
    """Read `90`, `90s`, `15 min`, `1h30m`, `3d` or `2w` as seconds."""
    spans = text.lower() if re.search("[a-zA-Z]", text) else f"{text}s"
    if re.fullmatch(f"({_SPAN})+", spans):
        seconds = sum(float(number) * _UNITS[unit[0]] for number, unit in re.findall(_SPAN, spans))
        if seconds <= _LONGEST:
            return seconds
    raise InputError(f"{flag} takes a duration such as 90s, 15m, 2h or 3d, not {text!r}.")


def spelled(seconds: float) -> str:
    """A duration as `duration` reads it, in the largest unit that it is a whole number of."""
    unit = next((unit for unit in reversed(_UNITS) if seconds % _UNITS[unit] == 0), "s")
    return f"{seconds / _UNITS[unit]:.10g}{unit}"


def read_text(file: Path, what: str, advice: str) -> str:
    """The text of a file that a command names, or of stdin for `-`."""
    try:
        return clean(to_text(sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()))
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"Cannot read {what} in {file}: {cause}. {advice}") from None


def read_queries(query: str | None, file: Path | None) -> list[str]:
    """The one query, or the lines of the file that are not blank."""
    if query is not None and file is None:
        return [query]
    if query is not None or file is None:
        raise InputError("Give either a query or --queries FILE.")
    if queries := [line for line in read_text(file, "the queries", "Check --queries.").split("\n") if line.strip()]:
        return queries
    raise InputError(f"{file} is empty. Give a question or a few keywords.")
