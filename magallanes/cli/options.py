"""The options that several commands share, and how they become a run's spec."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from magallanes.errors import InputError

if TYPE_CHECKING:
    from magallanes.runs.spec import Spec

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_SPAN = r"(\d{1,9}(?:\.\d+)?)([smhdw])"
_LONGEST = 36_500 * _UNITS["d"]

Brief = Annotated[str | None, typer.Argument(help="What to research: a topic, or a list of questions.")]
BriefFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Read the brief from a file.")]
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
ModelName = Annotated[str | None, typer.Option(metavar="NAME", help="A model name, or `extractive`.")]
NewThreadId = Annotated[str | None, typer.Option(metavar="ID", help="Default: derived from the assignment.")]
Concurrency = Annotated[
    int | None, typer.Option(min=1, max=64, metavar="N", help="Sections researched at once. Default: 4.")
]
Fresh = Annotated[bool, typer.Option("--fresh", help="Discard this assignment's work and start over.")]
NoMemory = Annotated[bool, typer.Option("--no-memory", help="Neither read nor write memory in this run.")]
Approve = Annotated[
    Literal["plan", "report"] | None,
    typer.Option(metavar="plan|report", help="Wait for `magallanes approve` before researching, or before publishing."),
]
ApproveWithin = Annotated[
    str | None, typer.Option(metavar="D", help="Refuse an approval that comes later than this, such as 12h or 3d.")
]
MaxTokens = Annotated[int | None, typer.Option(min=1, metavar="N", help="Pause before using more tokens than this.")]
MaxCost = Annotated[float | None, typer.Option(metavar="USD", help="Pause before spending more than this.")]
Timeout = Annotated[
    str | None, typer.Option(metavar="D", help="Pause after running this long over all attempts, such as 90s or 2h.")
]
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


def spec_of(brief: str | None, brief_file: Path | None, sources: list[str] | None, model: str | None) -> "Spec":
    from magallanes.runs.spec import Spec
    from magallanes.settings import load_settings

    if brief_file and brief is not None:
        raise InputError("Give the brief either as an argument or with --brief-file, not both.")
    text = read_text(brief_file, "brief", "--brief-file") if brief_file else brief or ""
    return Spec.of(text, sources or [], load_settings(model=model).default_model)


def changes(
    *,
    out: Path | None = None,
    concurrency: int | None = None,
    no_memory: bool = False,
    approve: Approve = None,
    approve_within: str | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    timeout: str | None = None,
) -> dict[str, Any]:
    """The fields of the spec that the person set this time. None leaves a field as it is."""
    from magallanes.runs.publishing import checked_destination

    if max_cost is not None and not 0 < max_cost < math.inf:
        raise InputError("--max-cost takes US dollars above zero, such as 0.50.")
    return {
        "out": str(checked_destination(out)) if out else None,
        "concurrency": concurrency,
        "memory": False if no_memory else None,
        "approve": approve,
        "approve_within": _limit(approve_within, "--approve-within"),
        "max_tokens": max_tokens,
        "max_cost": max_cost,
        "timeout": _limit(timeout, "--timeout"),
    }


def duration(text: str, flag: str) -> float:
    """Seconds, from `90`, `90s`, `15m`, `1h30m`, `3d` or `2w`."""
    spans = f"{text}s" if text[-1:].isdigit() and not re.search("[a-z]", text) else text
    if re.fullmatch(f"({_SPAN})+", spans):
        seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_SPAN, spans))
        if seconds <= _LONGEST:
            return seconds
    raise InputError(f"{flag} takes a duration such as 90s, 15m, 2h or 3d, not {text!r}.")


def read_text(file: Path, what: str, flag: str) -> str:
    from magallanes.sources.readers import UnreadableError, decode

    try:
        return decode(file.read_bytes())
    except (OSError, UnreadableError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"Cannot read the {what} in {file}: {cause}. Check {flag}.") from None


def _limit(text: str | None, flag: str) -> float | None:
    if text is None:
        return None
    if not (seconds := duration(text, flag)):
        raise InputError(f"{flag} takes a duration above zero, such as 90s or 2h.")
    return seconds
