"""Structured notes, rewritten in place. They belong to the assignment, so any thread can pick them up."""

from typing import Any, TypeVar, cast

from langgraph.store.base import BaseStore
from pydantic import BaseModel

from magallanes.sources.selection import Selection
from magallanes.text import Json, digest

Note = TypeVar("Note", bound=BaseModel)

_ALL = 100_000  # the Store's default limit is 10


class Topic(BaseModel):
    id: str
    title: str
    goal: str


class Plan(BaseModel):
    title: str
    language: str
    topics: list[Topic]

    def topic(self, id: str) -> Topic:
        return next(topic for topic in self.topics if topic.id == id)


class SectionNotes(BaseModel):
    turns: int = 0
    searches: list[Json] = []
    leads: dict[str, Json] = {}  # by doc_id: the best hit, with the query that found it
    documents_read: list[Json] = []
    readings: list[str] = []  # artifacts: what `leer` returned
    findings: list[Json] = []  # the gist of the passages read, most relevant first
    decisions: list[str] = []  # what the model said beside its calls, latest first
    window: list[str] = []  # artifacts: the latest turns in full
    rejections: int = 0  # drafts sent back
    failures: int = 0  # turns in a row in which no call worked
    handed_over: int = 0  # the turn after which the extractive model took the section, if it did
    written: str | None = None  # artifact: the accepted section

    @property
    def turns_used(self) -> int:
        """By the model that has the section now."""
        return self.turns - self.handed_over


class Baseline(BaseModel):
    """The sources as the notes know them."""

    version: str
    locations: dict[str, str]
    reread: bool = False  # the web is to be read again


class Served(BaseModel):
    """The memories that a section or the plan was given. Their text stays in memory, where it can be erased."""

    shown: list[str] = []  # ids: what its prompts hold
    consulted: list[str] = []  # ids: what its searches were given

    @property
    def ids(self) -> list[str]:
        return [*self.shown, *self.consulted]


class Notebook:
    """Only the holder of the assignment's lock writes, so each note is fetched once."""

    def __init__(self, store: BaseStore, assignment: str) -> None:
        self.store, self.namespace = store, ("notes", assignment)
        self._known: dict[str, Any] = {}

    def plan(self) -> Plan | None:
        return self._read("plan", Plan)

    def write_plan(self, plan: Plan) -> None:
        self._write("plan", plan)

    def section(self, topic: str) -> SectionNotes:
        return self._read(f"section {topic}", SectionNotes) or SectionNotes()

    def write_section(self, topic: str, notes: SectionNotes) -> None:
        self._write(f"section {topic}", notes)

    def sections(self) -> list[tuple[Topic, SectionNotes]]:
        """Every planned section with its notes, in the plan's order."""
        items = {item.key: item.value for item in self.store.search(self.namespace, limit=_ALL)}
        topics = Plan(**items["plan"]).topics if "plan" in items else []
        return [(topic, SectionNotes(**items.get(f"section {topic.id}", {}))) for topic in topics]

    def served(self, place: str) -> Served | None:
        return self._read(f"served {place}", Served)

    def write_served(self, place: str, served: Served) -> None:
        self._write(f"served {place}", served)

    def served_any(self, ids: set[str]) -> list[str]:
        """The places that were given one of these memories."""
        items = [it for it in self.store.search(self.namespace, limit=_ALL) if it.key.startswith("served ")]
        return [it.key.removeprefix("served ") for it in items if ids.intersection(Served(**it.value).ids)]

    def reopen(self, topic: str) -> None:
        self.write_section(topic, SectionNotes())
        self.store.delete(self.namespace, key := f"served {topic}")
        self._known.pop(key, None)

    def baseline(self, selection: Selection) -> Baseline | None:
        return self._read(_baseline_key(selection), Baseline)

    def write_baseline(self, selection: Selection, baseline: Baseline) -> None:
        self._write(_baseline_key(selection), baseline)

    def erase(self) -> None:
        self._known.clear()
        for item in self.store.search(self.namespace, limit=_ALL):
            self.store.delete(item.namespace, item.key)

    def _read(self, key: str, kind: type[Note]) -> Note | None:
        """The note is shared: change a copy."""
        if key not in self._known:
            item = self.store.get(self.namespace, key)
            self._known.setdefault(key, kind(**item.value) if item else None)
        return cast(Note | None, self._known[key])

    def _write(self, key: str, note: BaseModel) -> None:
        self.store.put(self.namespace, key, note.model_dump())
        self._known[key] = note


def _baseline_key(selection: Selection) -> str:
    """One for each choice of sources: naming others for the work that is left undoes nothing."""
    return f"sources {digest(sorted(selection.folders), selection.urls, selection.services)}"
