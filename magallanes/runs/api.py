"""The Python interface."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from magallanes.errors import InputError
from magallanes.runs.attempt import Options
from magallanes.runs.publishing import checked_destination
from magallanes.runs.runner import Runner
from magallanes.runs.spec import Spec
from magallanes.runs.workspace import Workspace
from magallanes.settings import load_settings
from magallanes.sources.selection import Named, Selection, own_sources
from magallanes.storage.runs import RunRow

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
) -> Result:
    """Research a brief and write a cited report, as `magallanes run` does. Call it again to continue."""
    if concurrency is not None and concurrency < 1:
        raise InputError("concurrency must be at least 1.")
    settings = load_settings(model=model)
    named = _listed(sources)
    spec = Spec.of(brief, named, settings.default_model)
    destination = str(checked_destination(out)) if out else None
    with Workspace(settings) as workspace:
        runner = Runner(workspace, Options(own_sources=own_sources(named)))
        return Result._of(runner.run(spec, thread_id, fresh, out=destination, concurrency=concurrency))


def resume(thread_id: str, sources: Sequence[Named] | None = None) -> Result:
    """Continue a run, as `magallanes resume` does. `sources` replace the run's own for the work that is left."""
    named = [] if sources is None else _listed(sources)
    changes = {} if sources is None else Selection.parse(named).model_dump()
    with Workspace(load_settings()) as workspace:
        return Result._of(Runner(workspace, Options(own_sources=own_sources(named))).resume(thread_id, **changes))


def _listed(sources: Named | Sequence[Named]) -> list[Named]:
    """One source may come without a list around it."""
    return list(sources) if isinstance(sources, Iterable) and not isinstance(sources, str) else [sources]
