"""Puts together what the graph's nodes are given."""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import UTC
from functools import partial

from magallanes.calls.ledger import Ledger
from magallanes.calls.relay import Relay, RelaySetup
from magallanes.depth import EFFORTS, Effort
from magallanes.graph.context import Context
from magallanes.graph.model_calls import ModelCalls
from magallanes.graph.notes import Notebook
from magallanes.memory.memory import Memory
from magallanes.memory.scoring import Weights
from magallanes.models.prices import price_of
from magallanes.models.selection import models_named
from magallanes.report.model import Report
from magallanes.runs import publishing
from magallanes.runs.options import ProcessOptions
from magallanes.runs.sources import RunSources
from magallanes.runs.workspace import Workspace
from magallanes.settings import EXTRACTIVE, OWN_MODEL, Settings
from magallanes.sources.selection import is_paid
from magallanes.storage.runs import Run
from magallanes.storage.spec import Spec
from magallanes.tools.catalogue import built_in_tools
from magallanes.tracing.export import BackgroundExport


def build_context(
    workspace: Workspace, run: Run, options: ProcessOptions, sources: RunSources, ledger: Ledger, notebook: Notebook
) -> Context:
    settings, progress, log, index = workspace.settings, workspace.progress, ledger.log, sources.library.index
    memory = Memory(log.db, index, weights=Weights.of(settings))
    models = models_named(run.spec.model, run.spec.fast_model, settings, index.ranker, options.models)
    built_in = built_in_tools()

    def publish(report: Report) -> None:
        sources.refuse_as_destination()  # a run may pause, and publish what it has, before it has read its sources
        publishing.release(log, run.spec, report, progress, options.is_remote)

    return Context(
        thread_id=run.thread_id,
        brief=run.spec.brief,
        attempt=run.attempt + 1,
        began=run.created.astimezone(UTC).date().isoformat(),
        effort=_effort(run.spec, settings),
        price=price_of(run.spec.model, settings),
        approve=run.spec.approve,
        uses_memory=run.spec.memory and memory.enabled,
        db=log.db,
        log=log,
        progress=progress,
        ledger=ledger,
        notebook=notebook,
        library=sources.library,
        memory=memory,
        models=ModelCalls(models, ledger, progress),
        tools=lambda: {**built_in, **options.tools()},
        prepare_sources=sources.prepare,
        with_origin=partial(publishing.with_origin, log, run),
        publish=publish,
    )


def start_relay(workspace: Workspace, spec: Spec) -> Relay | None:
    """Start a relay, unless it is turned off or the run pays for nothing that it could carry."""
    settings, owner = workspace.settings, workspace.owner
    has_paid_model = spec.model != EXTRACTIVE and not all(name.startswith(OWN_MODEL) for name in spec.models)
    if not (settings.relay and (has_paid_model or any(map(is_paid, spec.services)))):
        return None
    url, home = workspace.postgres.url(), workspace.postgres.home
    return Relay(RelaySetup(url, owner.tenant, owner.user, settings.secrets, settings.lease, home, dict(os.environ)))


def sending_traces(workspace: Workspace, run: Run) -> AbstractContextManager[object]:
    """Send the run's traces while the block lasts, if Langfuse is set up."""
    settings, notice = workspace.settings, workspace.progress.notice
    if not (settings.langfuse_tracing_enabled and (settings.langfuse_public_key or settings.langfuse_secret_key)):
        return nullcontext()

    def conclude(link: str | None, problem: str) -> None:
        if link:
            notice(f"Traces: {link}")
        else:
            notice(f"{problem} The traces are kept.", "traces_unsent", thread_id=run.thread_id)

    return BackgroundExport(workspace.postgres.url(), workspace.owner, run.assignment, settings, conclude)


def _effort(spec: Spec, settings: Settings) -> Effort:
    usual = EFFORTS[spec.depth]
    return replace(usual, section_turns=settings.section_turns or usual.section_turns, words=spec.words or usual.words)
