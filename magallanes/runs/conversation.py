"""A conversation about a finished report. Each answer is researched and checked as a section is."""

import shlex
from dataclasses import dataclass, replace

from langgraph.store.base import BaseStore
from pydantic import BaseModel

from magallanes.calls.ledger import Ledger, Meter
from magallanes.calls.stop import StopSignal
from magallanes.checking.facts import names, tokenize
from magallanes.errors import InputError
from magallanes.graph.context import Context
from magallanes.graph.notes import Notebook, Plan, Topic
from magallanes.graph.section import MOST_STEPS, SECTION, SectionState
from magallanes.report.model import Citation, Report, Section
from magallanes.runs import publishing
from magallanes.runs.equipment import Equipment, Options
from magallanes.runs.workspace import Workspace
from magallanes.search.language import POINTERS, detect
from magallanes.search.ranking import coverage
from magallanes.storage.events import EventLog
from magallanes.storage.runs import Runs, notes_lock
from magallanes.text import Json, clean, clip, digest, fit, one_line, tokens

LONGEST_QUESTION = 1000
RECENT = 3  # exchanges kept word for word
SUMMARY_TOKENS = 300
_GIST = 160  # characters
_REPORT_TOKENS = 250
_PATIENCE = 120  # seconds to wait for another question's answer
_NO_ANSWER = "No answer was found in the sources."


@dataclass(frozen=True)
class Answer:
    """`text` marks its citations [1], [2] and so on, in the order of `citations`."""

    text: str
    citations: list[Citation]

    @classmethod
    def _of(cls, section: Section) -> "Answer":
        cited = list(dict.fromkeys(it for claim in section.supported for it in claim.citations))
        said = [
            f"{claim.text} {''.join(f'[{cited.index(it) + 1}]' for it in claim.citations)}"
            for claim in section.supported
        ]
        gaps = [f"Not found in the sources: {gap}" for gap in section.gaps]
        return cls("\n".join(filter(None, [" ".join(said), *gaps])) or _NO_ANSWER, cited)


class Exchange(BaseModel):
    question: str
    answer: str
    subject: str = ""  # the title of the document that the answer cited first


class History(BaseModel):
    answered: int = 0
    recent: list[Exchange] = []  # latest first
    summary: list[str] = []  # a line for each older exchange, latest first

    def after(self, exchange: Exchange) -> "History":
        recent = [exchange, *self.recent]
        summary = [f"{clip(it.question, _GIST)} {clip(it.answer, _GIST)}" for it in recent[RECENT:]] + self.summary
        # With age a line shrinks to its opening, and then it goes.
        for place in reversed(range(len(summary))):
            if tokens(summary) > SUMMARY_TOKENS:
                summary[place] = clip(summary[place], _GIST // 2)
        return History(answered=self.answered + 1, recent=recent[:RECENT], summary=fit(summary, SUMMARY_TOKENS))


class Transcript(Notebook):
    """The history, and the notes on the question in hand."""

    def __init__(self, store: BaseStore, thread_id: str) -> None:
        super().__init__(store, "")
        self.namespace = ("conversation", digest(thread_id))

    def history(self) -> History:
        return self._read("history", History) or History()

    def rewrite(self, history: History) -> None:
        """Drop the working notes and keep this history."""
        self.erase()
        self._write("history", history)


class Conversation(Equipment):
    """Needs no checkpoints: after a kill the notes give the turn, and the ledger gives its calls."""

    def answer(self, question: str, report: Report) -> Answer:
        # No run has this thread, so calls reach the ledger and leave the run's events and usage as they were.
        log, settings = EventLog(self.db, "", self.run.assignment), self.settings
        ledger = Ledger(log, self.halt, lambda point, call: None, settings.retries, Meter(settings.call_timeout))
        transcript = Transcript(self.store, self.run.thread_id)
        history = transcript.history()
        self.prepare_sources()
        recalled = _recalled(history, question, report)
        context = replace(self.context_on(ledger), notebook=transcript, conversation=recalled)
        section = self._research(context, transcript, history, question)
        answer = Answer._of(section)
        said = " ".join(claim.text for claim in section.supported) or answer.text
        exchange = Exchange(
            question=question, answer=said, subject=answer.citations[0].title if answer.citations else ""
        )
        with self.db.transaction():
            transcript.rewrite(history.after(exchange))
        return answer

    def _research(self, context: Context, transcript: Transcript, history: History, question: str) -> Section:
        id = f"question-{history.answered + 1}-{digest(question, self.library.version, length=8)}"
        topic = Topic(id=id, title=question, goal=_standalone(question, history))
        transcript.write_plan(Plan(title=question, language=detect(question), topics=[topic]))
        SECTION.invoke(SectionState(topic=id), {"recursion_limit": MOST_STEPS}, context=context)
        [written] = context.artifacts.get([str(transcript.section(id).written)])
        return Section(**written)


def converse(workspace: Workspace, thread_id: str, question: str, options: Options | None = None) -> Answer:
    if not (question := one_line(clean(question))):
        raise InputError("The question is empty. Put it in quotes after the run's id.")
    if len(question) > LONGEST_QUESTION:
        raise InputError(f"The question is over {LONGEST_QUESTION:,} characters. Shorten it, or make it a brief.")
    with workspace.leased() as db:
        run = Runs(db).get(thread_id)
        if not (report := publishing.latest(db, run.thread_id)) or report.partial:
            resume = f"magallanes resume {shlex.quote(run.thread_id)}"
            raise InputError(f"The run {run.thread_id} has no finished report. Finish it with: {resume}")
        with db.exclusive(notes_lock(run.assignment), _PATIENCE):  # questions, refreshes and erasures take turns
            conversation = Conversation(workspace, db, Runs(db).get(thread_id), options or Options(), StopSignal())
            return conversation.answer(db.mask(question), report)


def _recalled(history: History, question: str, report: Report) -> Json:
    claims = [claim.text for claim in report.claims if claim.check != "unsupported"]
    nearest = sorted(zip(coverage(question, claims), claims, strict=True), key=lambda pair: -pair[0])
    return {
        "recent": [it.model_dump(exclude={"subject"}) for it in history.recent],
        "earlier": history.summary,
        "report_says": fit([text for _, text in nearest[:8]], _REPORT_TOKENS),
    }


def _standalone(question: str, history: History) -> str:
    """A question that points back and names nobody is searched for with the subject of the last answer."""
    subject = next((it.subject for it in history.recent if it.subject), "")
    words = tokenize(question)
    if subject and any(it.text.lower() in POINTERS for it in words) and not names(words[1:], detect(question)):
        return f"{subject}: {question}"
    return question
