"""The data that a model is given for each of its jobs. The order of the fields is their order in the prompt."""

from pydantic import BaseModel

from magallanes.fields import Omittable
from magallanes.sources.results import Hit, ReadPassage
from magallanes.text import Json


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
    guidance: Omittable[list[str]] = None  # from `steer`
    today: Omittable[str] = None


class _Planning(_Brief):
    scope: Omittable[str] = None
    words: Omittable[int] = None  # of the whole report
    memories: Omittable[list[ShownMemory]] = None


class PlanTask(Survey, _Planning):
    """Plan a report, or a part of a long one."""


class Gap(BaseModel):
    """What a section's writer looked for in vain."""

    number: int
    text: str
    read_elsewhere: Omittable[list[str]] = None  # passages of the run that may close it


class DraftedSection(BaseModel):
    number: int
    title: str
    goal: Omittable[str] = None
    needs: Omittable[list[int]] = None
    words: Omittable[int] = None  # as written
    text: Omittable[str] = None
    gaps: Omittable[list[Gap]] = None


class RevisionTask(_Brief):
    """Change a plan or a report, as a person's feedback asks or as a review finds."""

    feedback: Omittable[str] = None
    title: str
    criteria: Omittable[list[str]] = None
    words_wanted: Omittable[int] = None
    words_written: Omittable[int] = None
    sections: list[DraftedSection]


class SectionGoal(BaseModel):
    title: str
    goal: str
    words: Omittable[int] = None
    requests: Omittable[list[str]] = None
    written_so_far: Omittable[str] = None


class NeededSection(BaseModel):
    title: str
    text: str


class PastSearch(BaseModel):
    query: str
    hits: int
    best_relevance: int | float  # a plain 0 without hits


class PastReading(BaseModel):
    doc_id: str
    title: str
    part: int
    parts: int


class Recap(BaseModel):
    """The work before a transcript's first turn. Each list has first what matters most, since its tail may be cut."""

    summary: Omittable[str] = None
    searches: list[PastSearch] = []
    documents_read: list[PastReading] = []
    unread_leads: list[Hit] = []
    findings: list[ReadPassage] = []
    set_aside: Omittable[list[str]] = None  # the ids of findings for which there is no room


class PastExchange(BaseModel):
    question: str
    answer: str


class ConversationSoFar(BaseModel):
    recent: list[PastExchange]  # latest first
    earlier: list[str]  # a line for each older exchange, latest first
    report_says: list[str]


class SectionTask(_Brief):
    """Research and write one section, or answer one question about a report. It stays the same from turn to turn."""

    assumptions: Omittable[list[str]] = None
    criteria: Omittable[list[str]] = None
    other_sections: list[str] = []
    memories: Omittable[list[ShownMemory]] = None
    finished_sections: Omittable[list[NeededSection]] = None
    language: str
    your_section: SectionGoal
    conversation: Omittable[ConversationSoFar] = None
    notes: Recap = Recap()
    turns_left: int  # before the transcript's first turn


class PastCall(BaseModel):
    said: Omittable[str] = None
    tool: str
    args: Json
    result: Json


class CompactionTask(BaseModel):
    """Say what to keep of a transcript that has grown too long."""

    brief: str
    your_section: SectionGoal
    room_for_passages: int
    notes: Recap
    calls: list[PastCall]


class SummaryTask(_Brief):
    """Write a report's opening summary."""

    language: str
    assumptions: Omittable[list[str]] = None
    criteria: Omittable[list[str]] = None
    sections: list[DraftedSection]


class JudgedSentence(BaseModel):
    number: int
    follows: Omittable[str] = None
    place: Omittable[str] = None
    text: str
    offered_as: Omittable[str] = None
    cites: list[str]


class JudgeTask(BaseModel):
    """Rule on what each of a draft's doubtful sentences is, given the passages that it cites."""

    brief: str
    passages: dict[str, str]  # by id
    sentences: list[JudgedSentence]

    def only(self, sentences: list[JudgedSentence]) -> "JudgeTask":
        cited = {cite: self.passages[cite] for sentence in sentences for cite in sentence.cites}
        return JudgeTask(brief=self.brief, passages=cited, sentences=sentences)
