"""The data that a model is given for each of its jobs. The order of the fields is their order in the prompt."""

from pydantic import BaseModel

from magallanes.fields import Omittable
from magallanes.sources.results import Hit, ReadPassage


class ShownMemory(BaseModel):
    id: str
    kind: str
    text: str


class SampledDocument(BaseModel):
    title: str
    headings: list[str]


class Survey(BaseModel):
    """A first look at the sources."""

    search_results: list[Hit] = []
    local_documents: int = 0
    sample_of_sources: list[SampledDocument] = []


class _Brief(BaseModel):
    brief: str
    memories: Omittable[list[ShownMemory]] = None


class PlanTask(Survey, _Brief):
    """Plan a report, or a part of a long one."""


class NumberedSection(BaseModel):
    number: int
    title: str
    goal: str


class Opening(BaseModel):
    number: int
    begins: str


class RevisionTask(BaseModel):
    """Change a plan as a person's feedback asks."""

    brief: str
    feedback: str
    title: str
    sections: list[NumberedSection]
    written: list[Opening] = []


class SectionGoal(BaseModel):
    title: str
    goal: str


class PastSearch(BaseModel):
    query: str
    hits: int
    best_relevance: int | float  # a plain 0 without hits


class PastReading(BaseModel):
    doc_id: str
    title: str
    part: int
    parts: int


class ShownNotes(BaseModel):
    """What a section's notes tell the model. Each list has first what matters most, since its tail may be cut."""

    turns_left: int
    searches: list[PastSearch] = []
    documents_read: list[PastReading] = []
    unread_leads: list[Hit] = []
    findings: list[ReadPassage] = []
    decisions: list[str] = []


class PastExchange(BaseModel):
    question: str
    answer: str


class ConversationSoFar(BaseModel):
    recent: list[PastExchange]  # latest first
    earlier: list[str]  # a line for each older exchange, latest first
    report_says: list[str]


class SectionTask(BaseModel):
    """Research and write one section, or answer one question about a report."""

    brief: str
    other_sections: list[str] = []
    memories: Omittable[list[ShownMemory]] = None
    language: str
    your_section: SectionGoal
    conversation: Omittable[ConversationSoFar] = None
    notes: ShownNotes


class SectionDigest(BaseModel):
    title: str
    sentences: list[str]  # each with the ids of its passages
    gaps: Omittable[list[str]] = None


class SummaryTask(BaseModel):
    """Write a report's opening summary."""

    brief: str
    language: str
    sections: list[SectionDigest]


class JudgeTask(BaseModel):
    """Rule on whether passages support a sentence."""

    sentence: str
    passages: list[str]
