"""What a paused run has to show: the report so far, and which sections failed."""

from magallanes.errors import MagallanesError
from magallanes.graph.assembly import gather
from magallanes.graph.context import Context
from magallanes.runs import publishing
from magallanes.runs.spec import Spec
from magallanes.text import clip, counted

_NAMED = 3


def deliver(context: Context, spec: Spec) -> None:
    """Publish the report as it stands. It never replaces a whole one, nor gets round an approval."""
    log = context.ledger.log
    earlier = publishing.latest(log.db, log.thread_id)
    if spec.approve == "report" or (earlier and not earlier.partial) or not context.notebook.plan():
        return
    try:
        context.publish(gather(context).model_copy(update={"partial": True}))
    except MagallanesError as error:  # the pause is still the thing to record
        log.progress.notice(str(error))


def raise_failures(context: Context) -> None:
    """Raise the first failed section's error, in its own class, which tells whether a later try can succeed."""
    if context.failures:
        topics = context.plan().topics
        failed = [topic for topic in topics if topic.id in context.failures]
        titles = ", ".join(f"“{clip(topic.title, 60)}”" for topic in failed[:_NAMED])
        error = context.failures[failed[0].id]
        raise type(error)(f"{len(failed)} of {counted(len(topics), 'section')} failed ({titles}). {error}")
