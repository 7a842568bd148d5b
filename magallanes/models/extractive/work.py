"""What the extractive model has done and seen for a section so far, read off its prompt."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from magallanes.models.messages import ToolCall, Turn
from magallanes.models.tasks import Recap, SectionTask
from magallanes.search.blocks import Kind, Passage
from magallanes.search.rows import STEP
from magallanes.search.vectors import labelled
from magallanes.sources.results import SAME_HEADING, Hit, Hits, ReadPassage, passages_in
from magallanes.text import Json, clip

_LONGEST_STEP = 120  # characters of a heading that a model reads


@dataclass(frozen=True, order=True)
class Shown:
    """A passage that a tool has shown, with what is known of its document."""

    doc_id: str
    number: int
    title: str
    text: str
    heading: str = ""
    kind: Kind = "paragraph"
    date: str = ""

    @property
    def id(self) -> str:
        return f"{self.doc_id}#{self.number}"

    @property
    def place(self) -> tuple[str, str]:
        """Its document and its heading."""
        return self.doc_id, self.heading

    @property
    def last_heading(self) -> str:
        return self.heading.rpartition(STEP)[2]

    @property
    def indexed(self) -> str:
        """The text under which the index keeps its vector."""
        return labelled(self.title, Passage(self.text, self.heading))

    def is_under(self, other: "Shown") -> bool:
        """Whether it stands under the other's heading, or is a table there, whose caption adds to its heading."""
        heading = self.heading.rpartition(STEP)[0] if self.kind == "table" else None
        return self.doc_id == other.doc_id and other.heading in (self.heading, heading)

    def labelled(self, text: str) -> str:
        """A text of this passage as a ranking model reads it: after its title and its nearest headings."""
        steps = [clip(step, _LONGEST_STEP) for step in self.heading.split(STEP)[-2:]]
        return ". ".join(filter(None, [self.title, *steps, text]))


@dataclass(frozen=True)
class Work:
    """A section's searches and readings, and the passages that they showed."""

    turns_left: int
    queries: list[str]
    read: set[str]  # the doc_ids that it has asked to read, also in vain
    unreadable: set[str]
    leads: list[Hit]  # the documents found, in the order of their ranking
    passages: dict[str, Shown]  # by id
    found: list[Shown]  # those that a search or a reading chose for their relevance, best first
    searched: list[Shown]  # those of them that the first turn showed
    absent: list[str]  # the words of its searches that are in no document
    common: list[str]  # and those that are in most

    def after(self, passage: Shown, steps: int = 1) -> Shown | None:
        """The passage that stands so many places on, if it was shown."""
        return self.passages.get(f"{passage.doc_id}#{passage.number + steps}")


@dataclass(frozen=True)
class _Document:
    title: str = ""
    date: str = ""

    @classmethod
    def of(cls, shown: Json) -> Self:
        """From a hit or a reading."""
        about = shown.get("about")
        return cls(shown.get("title", ""), about.get("date", "") if isinstance(about, dict) else "")


def work_so_far(task: SectionTask, turns: list[Turn]) -> Work:
    """Gather the work from the recap and the turns since."""
    recap = task.notes
    calls = [call for turn in turns for call in turn.calls]
    results = [call.result or {} for call in calls]
    hits = [hit for call in calls for hit in _hits(call)]
    passages = _passages(recap, hits, results)
    found = [*_ranked_ids(calls), *(finding.id for finding in recap.findings)] or list(passages)
    first_found = _ranked_ids(turns[0].calls) if turns and not recap.findings else []
    counted = [result["turns_left"] for result in results if "turns_left" in result]  # older turns may be left out
    return Work(
        turns_left=max(min([task.turns_left - len(turns), *counted]), 0),
        queries=[search.query for search in recap.searches] + _arguments(calls, "buscar", "query"),
        read={reading.doc_id for reading in recap.documents_read} | set(_arguments(calls, "leer", "doc_id")),
        unreadable={result["unreadable"] for result in results if "unreadable" in result},
        leads=list({lead.doc_id: lead for lead in [*hits, *recap.unread_leads]}.values()),
        passages=passages,
        found=[passages[passage_id] for passage_id in dict.fromkeys(found)],
        searched=[passages[passage_id] for passage_id in dict.fromkeys(first_found or found)],
        absent=_listed(results, "words_in_no_document"),
        common=_listed(results, "words_in_most_documents"),
    )


def _passages(recap: Recap, hits: list[Hit], results: list[Json]) -> dict[str, Shown]:
    """Each passage by its id, as it was first shown: only then is it shown in full."""
    documents = {reading.doc_id: _Document(reading.title) for reading in recap.documents_read}
    for lead in [*recap.unread_leads, *hits]:
        documents[lead.doc_id] = _Document.of(lead.model_dump())
    for result in results:
        if "passages" in result and "doc_id" in result:
            documents[result["doc_id"]] = _Document.of(result)

    passages: dict[str, Shown] = {}
    for passage in [*recap.findings, *(passage for result in results for passage in _with_headings(result))]:
        passages.setdefault(passage.id, _shown(passage, documents.get(passage.doc_id, _Document())))
    return passages


def _ranked_ids(calls: list[ToolCall]) -> list[str]:
    """The passages that these calls chose for their relevance. A reading in order chooses none."""
    ranking = [call for call in calls if not call.args.get("start")]
    return [shown["id"] for call in ranking for shown in passages_in(call.result or {})]


def _hits(call: ToolCall) -> list[Hit]:
    return Hits(**call.result).hits if call.name == "buscar" and call.result and "hits" in call.result else []


def _listed(results: list[Json], key: str) -> list[str]:
    return list(dict.fromkeys(word for result in results for word in result.get(key, [])))


def _arguments(calls: list[ToolCall], tool: str, name: str) -> list[str]:
    return [str(call.args.get(name, "")) for call in calls if call.name == tool]


def _with_headings(result: Json) -> Iterator[ReadPassage]:
    heading = None
    for passage in (ReadPassage(**shown) for shown in passages_in(result)):
        heading = heading if passage.heading == SAME_HEADING else passage.heading
        yield passage.model_copy(update={"heading": heading})


def _shown(passage: ReadPassage, document: _Document) -> Shown:
    return Shown(
        doc_id=passage.doc_id,
        number=passage.number,
        title=document.title,
        text=passage.text,
        heading=passage.heading or "",
        kind=passage.kind or "paragraph",
        date=document.date,
    )
