"""Fits prompts to a bound. A section's has its latest turns in full, the window, and everything older as notes."""

from collections.abc import Callable

from pydantic import BaseModel

from magallanes.graph import prompts
from magallanes.models.messages import Prompt, ToolSchema, Turn, size_of
from magallanes.models.tasks import SectionTask, ShownNotes
from magallanes.sources.results import Hit
from magallanes.text import Json, clip, fit, to_json, tokens
from magallanes.tools.notes import SectionNotes

WINDOW_TURNS = 4
_CALL_FRAMING = 60  # tokens around each call and its result


def within(bound: int, build: Callable[[int], Prompt]) -> Prompt:
    """Build a prompt that fits, aiming lower until it does. A builder can only aim: JSON escapes grow with the text."""
    aim = bound
    prompt = build(aim)
    while prompt.size > bound and aim > 0:
        aim -= min(max(prompt.size - bound, bound // 50), bound // 8)
        prompt = build(aim)
    return prompt


def room_for_data(bound: int, *fixed: object) -> int:
    """The tokens left beside a prompt's fixed parts, less a tenth for JSON escapes and framing."""
    return (bound - tokens(fixed)) * 9 // 10


def shown_notes(notes: SectionNotes, turns_left: int) -> ShownNotes:
    """What the model is told of its notes: the latest work and the best leads first."""
    read = {document.doc_id for document in notes.documents_read}
    unread = [lead for lead in notes.leads.values() if lead.doc_id not in read]
    unread.sort(key=lambda lead: (-lead.relevance, lead.rank, lead.doc_id))
    return ShownNotes(
        turns_left=turns_left,
        searches=notes.searches[::-1],
        documents_read=list(reversed(notes.documents_read)),
        unread_leads=[Hit(doc_id=lead.doc_id, title=lead.title, relevance=lead.relevance) for lead in unread],
        findings=notes.findings,
        decisions=notes.decisions,
    )


def section_prompt(task: SectionTask, window: list[Turn], tools: list[ToolSchema], bound: int) -> Prompt:
    """Share the bound out: first to the section's own goal, then the background, the latest turns and the notes."""
    instructions = prompts.SECTION + (prompts.CONVERSATION if task.conversation else "")
    room = room_for_data(bound, instructions, [tool.logged() for tool in tools])

    essentials = fit(task.model_dump(include={"language", "your_section"}), room // 3)
    if task.conversation:
        essentials["conversation"] = fit(task.conversation.model_dump(), room // 3)
    background = fit(task.model_dump(include={"brief", "other_sections", "memories"}), room // 6)
    room -= tokens([essentials, background])

    turns = _latest_that_fit(window, room)
    notes = fit(_without_repeats(task.notes, turns), room - size_of(turns))
    return Prompt(instructions, background | essentials | {"notes": notes}, tools, turns)


def form_prompt(instructions: str, task: BaseModel, form: ToolSchema, complaint: str, bound: int) -> Prompt:
    """A prompt that asks for one form. `complaint` says why the last answer was refused, if it was."""
    room = room_for_data(bound, instructions, form.logged())
    rest = task.model_dump()
    brief = {"brief": fit(rest.pop("brief"), room // 2)}
    refusal = {"your_last_reply_was_refused": fit(complaint, room // 6)} if complaint else {}
    return Prompt(instructions, brief | fit(rest, room - tokens([brief, refusal])) | refusal, [form], [])


def _latest_that_fit(window: list[Turn], room: int) -> list[Turn]:
    """The latest turn, if it fits at all, and those before it that fit with it in three quarters of the room."""
    kept: list[Turn] = []
    for turn in reversed(window):
        shortened = _shortened(turn, room * 3 // 4)
        allowed = room * 3 // 4 if kept else room
        if size_of([shortened, *kept]) > allowed:
            shortened = _without_provider_fields(shortened)  # a model's long reasoning must not cost it its results
        if size_of([shortened, *kept]) > allowed:
            break
        kept.insert(0, shortened)
    return kept


def _shortened(turn: Turn, room: int) -> Turn:
    """A turn whose longest arguments and results are cut to the same size, so that all of it fits."""
    if not turn.calls:
        return turn.model_copy(update={"content": clip(turn.content, 300) or "(nothing)"})
    sizes = [tokens(part) for call in turn.calls for part in (call.args, call.result)]
    allowed = room * 8 // 10 - _CALL_FRAMING * len(turn.calls)
    longest = room * 8 // 10
    while sum(min(size, longest) for size in sizes) > allowed and longest > 20:
        longest = longest * 9 // 10
    calls = [
        call.model_copy(update={"args": fit(call.args, longest), "result": fit(call.result, longest)})
        for call in turn.calls
    ]
    return turn.model_copy(update={"content": "", "calls": calls})  # what it said is in the notes, as a decision


def _without_provider_fields(turn: Turn) -> Turn:
    calls = [call.model_copy(update={"provider_fields": {}}) for call in turn.calls]
    return turn.model_copy(update={"provider_fields": {}, "calls": calls})


def _without_repeats(notes: ShownNotes, turns: list[Turn]) -> Json:
    """The notes, less the findings whose passages these turns show in full."""
    shown = to_json([call.result for turn in turns for call in turn.calls])
    findings = [finding for finding in notes.findings if f'"{finding.id}"' not in shown]
    return notes.model_copy(update={"findings": findings}).model_dump()
