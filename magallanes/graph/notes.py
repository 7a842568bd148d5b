"""Structured notes, rewritten in place. They belong to the assignment, so any thread can pick them up."""

from langgraph.store.base import BaseStore
from pydantic import BaseModel

from magallanes.sources.selection import Selection
from magallanes.text import Json, digest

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
    def __init__(self, store: BaseStore, assignment: str) -> None:
        self.store, self.namespace = store, ("notes", assignment)
        self._plan: Plan | None = None

    def plan(self) -> Plan | None:
        if not self._plan and (item := self.store.get(self.namespace, "plan")):
            self._plan = Plan(**item.value)
        return self._plan

    def write_plan(self, plan: Plan) -> None:
        self.store.put(self.namespace, "plan", plan.model_dump())
        self._plan = plan

    def section(self, topic: str) -> SectionNotes:
        item = self.store.get(self.namespace, f"section {topic}")
        return SectionNotes(**item.value) if item else SectionNotes()

    def write_section(self, topic: str, notes: SectionNotes) -> None:
        self.store.put(self.namespace, f"section {topic}", notes.model_dump())

    def sections(self) -> list[tuple[Topic, SectionNotes]]:
        """Every planned section with its notes, in the plan's order."""
        items = {item.key: item.value for item in self.store.search(self.namespace, limit=_ALL)}
        topics = Plan(**items["plan"]).topics if "plan" in items else []
        return [(topic, SectionNotes(**items.get(f"section {topic.id}", {}))) for topic in topics]

    def served(self, place: str) -> Served | None:
        item = self.store.get(self.namespace, f"served {place}")
        return Served(**item.value) if item else None

    def write_served(self, place: str, served: Served) -> None:
        self.store.put(self.namespace, f"served {place}", served.model_dump())

    def served_any(self, ids: set[str]) -> list[str]:
        """The places that were given one of these memories."""
        items = [it for it in self.store.search(self.namespace, limit=_ALL) if it.key.startswith("served ")]
        return [it.key.removeprefix("served ") for it in items if ids.intersection(Served(**it.value).ids)]

    def reopen(self, topic: str) -> None:
        self.write_section(topic, SectionNotes())
        self.store.delete(self.namespace, f"served {topic}")

    def baseline(self, selection: Selection) -> Baseline | None:
        item = self.store.get(self.namespace, _baseline_key(selection))
        return Baseline(**item.value) if item else None

    def write_baseline(self, selection: Selection, baseline: Baseline) -> None:
        self.store.put(self.namespace, _baseline_key(selection), baseline.model_dump())

    def erase(self) -> None:
        self._plan = None
        for item in self.store.search(self.namespace, limit=_ALL):
            self.store.delete(item.namespace, item.key)


def _baseline_key(selection: Selection) -> str:
    """One for each choice of sources: naming others for the work that is left undoes nothing."""
    return f"sources {digest(sorted(selection.folders), selection.urls, selection.services)}"
