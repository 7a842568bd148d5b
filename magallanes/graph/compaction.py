"""Near the bound, the model says what to keep, that goes into the notes, and the transcript starts again from them."""

from magallanes.graph import prompts
from magallanes.graph.context import Context
from magallanes.graph.transcript import Transcript, without_repeats
from magallanes.models.forms import Compaction
from magallanes.models.tasks import CompactionTask, PastCall, SectionGoal
from magallanes.sources.results import passages_in
from magallanes.text import clip
from magallanes.tools.base import ToolContext
from magallanes.tools.notes import SectionNotes

_PASSAGE_TOKENS = 250  # about
_LONGEST_SUMMARY = 8000  # characters
_MOST_KEPT = 200


def compacted(transcript: Transcript, context: Context, tool_context: ToolContext) -> SectionNotes:
    """The notes with all but the latest turn folded in. Every passage stays citable, whether or not it is kept."""
    notes = tool_context.notes
    said = None if tool_context.judge is None else _ask(transcript, context, tool_context)
    texts = _passages_leaving(transcript)
    kept = [passage_id for passage_id in dict.fromkeys(said.keep) if passage_id in texts] if said else []
    if not kept:  # nobody chose, so relevance to the goal does
        relevances = context.library.index.ranker.relevance(tool_context.section.goal, list(texts.values()))
        kept = [passage_id for _, passage_id in sorted(zip(relevances, texts, strict=True), reverse=True)]
    recap = notes.recalled(clip(said.notes, _LONGEST_SUMMARY) if said else notes.recap.summary or "")
    return notes.model_copy(update={"recap": recap, "kept": kept[:_MOST_KEPT], "transcript": notes.transcript[-1:]})


def _ask(transcript: Transcript, context: Context, tool_context: ToolContext) -> Compaction | None:
    task, section = transcript.task, transcript.task.your_section
    recap = transcript.recap
    calls = [
        PastCall(said=turn.content or None, tool=call.name, args=call.args, result=call.result or {})
        for turn in without_repeats(transcript.turns[:-1], shown=[finding.id for finding in recap.findings])
        for call in turn.calls
    ]
    asked = CompactionTask(
        brief=task.brief,
        your_section=SectionGoal(title=section.title, goal=section.goal, requests=section.requests),
        room_for_passages=max(transcript.room_for_recap * 2 // 3 // _PASSAGE_TOKENS, 1),
        notes=recap,
        calls=calls,
    )
    return context.models.consult("compact", prompts.COMPACTION, asked, Compaction, tool_context.section)


def _passages_leaving(transcript: Transcript) -> dict[str, str]:
    """The texts, by id, of the passages in the recap and in the turns that are folded into it."""
    results = [call.result or {} for turn in transcript.turns[:-1] for call in turn.calls]
    texts = {finding.id: finding.text for finding in transcript.task.notes.findings}
    return texts | {passage["id"]: passage["text"] for result in results for passage in passages_in(result)}
