"""The Python interface."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from magallanes.errors import InputError
from magallanes.runs.publishing import checked_destination
from magallanes.runs.runner import Runner
from magallanes.runs.spec import Spec
from magallanes.runs.workspace import Workspace
from magallanes.settings import load_settings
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
    sources: Sequence[PathLike],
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
    named = [sources] if isinstance(sources, str | os.PathLike) else sources
    spec = Spec.of(brief, [os.fspath(source) for source in named], settings.default_model)
    destination = str(checked_destination(out)) if out else None
    with Workspace(settings) as workspace:
        return Result._of(Runner(workspace).run(spec, thread_id, fresh, out=destination, concurrency=concurrency))
