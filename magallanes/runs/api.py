"""The Python interface."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from magallanes.checking import checker
from magallanes.errors import InputError
from magallanes.runs.conversation import Answer, converse
from magallanes.runs.equipment import Options
from magallanes.runs.publishing import checked_destination
from magallanes.runs.runner import Runner
from magallanes.runs.spec import Spec
from magallanes.runs.workspace import Workspace
from magallanes.settings import load_settings
from magallanes.sources.selection import Named, Selection, own_sources
from magallanes.storage.runs import RunRow
from magallanes.tools.custom import Tools, own_tools

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Result:
    """Where a run stands. Unless `status` is "done", `reason` says why, and the same call continues it."""

    thread_id: str
    status: str
    attempt: int
    report: Path | None
    reason: str

    @classmethod
    def _of(cls, run: RunRow) -> "Result":
        return cls(run.thread_id, run.status, run.attempt, Path(run.report) if run.report else None, run.reason)


def research(
    brief: str,
    sources: Sequence[Named],
    *,
    out: PathLike | None = None,
    model: str | None = None,
    thread_id: str | None = None,
    concurrency: int | None = None,
    fresh: bool = False,
    memory: bool = True,
    tools: Tools = (),
    approve: Literal["plan", "report"] | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    timeout: float | None = None,
) -> Result:
    """Research a brief and write a cited report, as `magallanes run` does. Call it again to continue.

    `max_cost` is in US dollars and `timeout` in seconds.
    """
    limits = {"concurrency": concurrency, "max_tokens": max_tokens, "max_cost": max_cost, "timeout": timeout}
    for name, limit in limits.items():
        if limit is not None and not 0 < limit < math.inf:
            raise InputError(f"{name} must be above zero.")
    if approve not in (None, "plan", "report"):
        raise InputError('approve takes "plan" or "report".')
    settings = load_settings(model=model)
    named = _listed(sources)
    spec = Spec.of(brief, named, settings.default_model)
    destination = str(checked_destination(out)) if out else None
    with Workspace(settings) as workspace:
        runner = Runner(workspace, _options(named, tools))
        changes = {"out": destination, "memory": None if memory else False, "approve": approve, **limits}
        return Result._of(runner.run(spec, thread_id, fresh, **changes))


def resume(thread_id: str, sources: Sequence[Named] | None = None, *, tools: Tools = ()) -> Result:
    """Continue a run, as `magallanes resume` does. `sources` replace the run's own for the work that is left."""
    named = [] if sources is None else _listed(sources)
    changes = {} if sources is None else Selection.parse(named, Path.cwd()).model_dump()
    with Workspace(load_settings()) as workspace:
        return Result._of(Runner(workspace, _options(named, tools)).resume(thread_id, **changes))


def ask(thread_id: str, question: str, *, sources: Sequence[Named] = (), tools: Tools = ()) -> Answer:
    """Ask about a finished report, as `magallanes ask` does. `sources` are the run's own `Source` objects, if any."""
    if not (isinstance(thread_id, str) and isinstance(question, str)):
        raise InputError("ask() takes a thread id and a question, both as a str.")
    with Workspace(load_settings()) as workspace:
        return converse(workspace, thread_id, question, _options(_listed(sources), tools))


def supports(claim: str, evidence: str | Sequence[str]) -> bool:
    """Whether `evidence`, a text or a list of texts, supports `claim`. Needs no key and no database."""
    return checker.supports(claim, evidence, load_settings())


def _options(named: list[Named], tools: Tools) -> Options:
    return Options(own_sources=own_sources(named), tools=own_tools(tools))


def _listed(sources: Named | Sequence[Named]) -> list[Named]:
    """One source may come without a list around it."""
    return list(sources) if isinstance(sources, Iterable) and not isinstance(sources, str) else [sources]
