"""A section's prompt: an opening that stays the same, and then every turn since the last compaction.

So each request extends the one before, and a provider's cache pays for most of it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

from magallanes.graph import prompts
from magallanes.models.messages import Prompt, ToolSchema, Turn, size_of
from magallanes.models.tasks import Recap, SectionTask
from magallanes.sources.results import SAME_HEADING, passages_in
from magallanes.text import Json, clip, evenly_clipped, fit, tokens

_SHOWN_BEFORE = "(as above)"
_CUT = "To fit this request, older turns were left out or long results cut short. Call again for what you lack."
_ROOM_FOR_STYLE = 4500  # a smaller bound gets only the rules that the check enforces
_SET_ASIDE = 30  # ids
_CALL_FRAMING = 60  # tokens around each call and its result


def result_tokens(bound: int) -> int:
    """How long a search or a reading may be: a dozen fit a large bound, and a few a small one."""
    return min(max(bound // 12, 1300), 4000, bound // 5)


def earlier_text_tokens(bound: int) -> int:
    """How much of its own text a section is shown in a further round."""
    return bound // 5


@dataclass(frozen=True)
class Transcript:
    task: SectionTask
    turns: list[Turn]
    tools: list[ToolSchema]
    bound: int

    @property
    def is_too_long(self) -> bool:
        return self._whole.size > self.bound

    @property
    def room_for_recap(self) -> int:
        return (self._room - tokens(self._assignment)) // 3

    @property
    def room_for_a_turn(self) -> int:
        """What is sure to be free for the latest turn, once the others are compacted."""
        return self.room_for_recap * 2

    @cached_property
    def recap(self) -> Recap:
        """The recap within its room. The findings that do not fit are named, so that they can be read again."""
        whole, room = self.task.notes, self.room_for_recap
        lists = fit(whole.model_dump(exclude={"summary", "findings"}), room // 4)
        summary = whole.summary and fit(whole.summary, room * 2 // 3)
        room -= tokens([lists, summary])
        sizes = accumulate(tokens(finding.model_dump()) for finding in whole.findings)
        fitting = sum(size <= room for size in sizes)
        set_aside = [finding.id for finding in whole.findings[fitting:][:_SET_ASIDE]]
        return Recap(**lists, summary=summary, findings=whole.findings[:fitting], set_aside=set_aside or None)

    def prompt(self, bound: int) -> Prompt:
        """The whole transcript. If even one turn is too long, or the model refuses the bound, it is cut and says so."""
        if bound != self.bound:
            return replace(self, bound=bound).prompt(bound)
        if not self.is_too_long:
            return self._whole
        opening = self._whole.task | {"cut": _CUT}
        turns = _latest_that_fit(self.turns, self._room - tokens(opening))
        return Prompt(self._instructions, opening, self.tools, turns)

    @cached_property
    def _whole(self) -> Prompt:
        recap = self.recap.model_dump(exclude_defaults=True)
        opening = self._assignment | ({"notes": recap} if recap else {})
        turns = without_repeats(self.turns, shown=[finding.id for finding in self.recap.findings])
        return Prompt(self._instructions, opening, self.tools, turns)

    @cached_property
    def _instructions(self) -> str:
        if self.task.conversation:
            return prompts.SECTION + prompts.CONVERSATION
        return prompts.SECTION + (prompts.STYLE if self.bound >= _ROOM_FOR_STYLE else "")

    @cached_property
    def _room(self) -> int:
        """The tokens left beside the fixed parts, less a tenth for JSON escapes and framing."""
        return (self.bound - tokens([self._instructions, [tool.logged() for tool in self.tools]])) * 9 // 10

    @cached_property
    def _assignment(self) -> Json:
        """The task without its recap. The section's own goal gets room first, then the background and other texts."""
        task, room = self.task, self._room
        own: Json = {"language": task.language, "turns_left": task.turns_left}
        own["your_section"] = fit(task.your_section.model_dump(exclude={"written_so_far"}), room // 4)
        if earlier := task.your_section.written_so_far:
            own["your_section"]["written_so_far"] = fit(earlier, earlier_text_tokens(self.bound))
        if task.conversation:
            own["conversation"] = fit(task.conversation.model_dump(), room // 3)
        rest = task.model_dump(exclude={*own, "notes", "finished_sections"})
        background: Json = fit(rest, room // 5)
        if finished := task.finished_sections:
            left = max(room * 2 // 3 - tokens([own, background]), room // 10)
            texts = evenly_clipped([section.text for section in finished], left)
            shown = [{"title": section.title, "text": text} for section, text in zip(finished, texts, strict=True)]
            background["finished_sections"] = fit(shown, left * 6 // 5)
        return background | own


def without_repeats(turns: list[Turn], shown: list[str]) -> list[Turn]:
    """The turns, giving the text of each passage and outline once. `shown` has the ids of those that came before."""
    turns, seen = [_copied(turn) for turn in turns], set(shown)
    for result in (call.result or {} for turn in turns for call in turn.calls):
        passages = passages_in(result)
        _say_headings_once(passages)
        for passage in passages:
            if passage["id"] in seen:
                passage["text"] = _SHOWN_BEFORE
            seen.add(passage["id"])
        if isinstance(outline := result.get("outline"), str):
            result["outline"] = _SHOWN_BEFORE if outline in seen else outline
            seen.add(outline)
    return turns


def _copied(turn: Turn) -> Turn:
    """A turn whose results can be changed. Going through plain data is many times quicker than `deepcopy`."""
    return Turn.model_validate(turn.model_dump())


def _say_headings_once(passages: list[Json]) -> None:
    """A heading path is often longer than each of the table's rows under it."""
    headings = [passage.get("heading") for passage in passages]
    for passage, (before, heading) in zip(passages[1:], pairwise(headings), strict=True):
        if heading and heading == before:
            passage["heading"] = SAME_HEADING


def _latest_that_fit(turns: list[Turn], room: int) -> list[Turn]:
    kept: list[Turn] = []
    for turn in reversed(turns):
        shortened = _shortened(turn, room)
        if size_of([shortened, *kept]) > room:
            break
        kept.insert(0, shortened)
    return kept


def _shortened(turn: Turn, room: int) -> Turn:
    """A turn whose longest arguments and results are cut to the same size, so that all of it fits."""
    sizes = [tokens(part) for call in turn.calls for part in (call.args, call.result)]
    allowed = room * 8 // 10 - _CALL_FRAMING * len(turn.calls)
    longest = room * 8 // 10
    while sum(min(size, longest) for size in sizes) > allowed and longest > 20:
        longest = longest * 9 // 10
    calls = [
        call.model_copy(update={"args": fit(call.args, longest), "result": fit(call.result, longest)})
        for call in turn.calls
    ]
    return turn.model_copy(update={"content": clip(turn.content, min(300, max(room // 4, 20))), "calls": calls})
