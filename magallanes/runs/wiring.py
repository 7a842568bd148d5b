"""Puts together what the graph's nodes are given."""

from magallanes.calls.ledger import Ledger
from magallanes.graph.context import Context
from magallanes.graph.model_calls import ModelCalls
from magallanes.graph.notes import Notebook
from magallanes.memory.memory import Memory
from magallanes.memory.scoring import Weights
from magallanes.models.extractive.model import ExtractiveModel
from magallanes.models.selection import model_named
from magallanes.report.model import Report
from magallanes.runs import publishing
from magallanes.runs.options import ProcessOptions
from magallanes.runs.sources import RunSources
from magallanes.runs.workspace import Workspace
from magallanes.storage.runs import Run
from magallanes.tools.catalogue import built_in_tools


def build_context(
    workspace: Workspace, run: Run, options: ProcessOptions, sources: RunSources, ledger: Ledger, notebook: Notebook
) -> Context:
    settings, progress, log, index = workspace.settings, workspace.progress, ledger.log, sources.library.index
    memory = Memory(log.db, index, weights=Weights.of(settings))
    chosen = model_named(run.spec.model, settings, index.ranker)
    built_in = built_in_tools()

    def publish(report: Report) -> None:
        sources.refuse_as_destination()  # a run may pause, and publish what it has, before it has read its sources
        publishing.release(log, run.spec, report, progress, options.is_remote)

    return Context(
        thread_id=run.thread_id,
        brief=run.spec.brief,
        attempt=run.attempt + 1,
        section_turns=settings.section_turns,
        approve=run.spec.approve,
        uses_memory=run.spec.memory and memory.enabled,
        db=log.db,
        log=log,
        progress=progress,
        ledger=ledger,
        notebook=notebook,
        library=sources.library,
        memory=memory,
        models=ModelCalls(chosen, ExtractiveModel(index.ranker), ledger, settings.prompt_tokens, progress),
        tools=lambda: {**built_in, **options.tools()},
        prepare_sources=sources.prepare,
        publish=publish,
    )
