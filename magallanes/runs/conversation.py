"""A conversation about a finished report. Each answer is researched and checked as a section is."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from pydantic import BaseModel

from magallanes.calls.ledger import Ledger
from magallanes.calls.stop import Stopped, StopSignal
from magallanes.checking.facts import names, tokenize
from magallanes.errors import ServiceError
from magallanes.events import QuestionAsked, QuestionEnded
from magallanes.graph.context import Context
from magallanes.graph.notes import Notebook, conversation_namespace
from magallanes.graph.outages import raise_if_nothing_could_be_read
from magallanes.graph.section import work_on
from magallanes.graph.unread import all_unread, tell_of_unread
from magallanes.models.prices import require_prices
from magallanes.models.tasks import ConversationSoFar, PastExchange
from magallanes.plan import Plan, SectionPlan
from magallanes.report.answer import Answer, answer_from
from magallanes.report.model import Report, Section
from magallanes.report.retractions import flag_retracted
from magallanes.runs import publishing
from magallanes.runs.budget import Budget
from magallanes.runs.options import ProcessOptions
from magallanes.runs.sources import RunSources
from magallanes.runs.wiring import build_context, sending_traces, start_relay
from magallanes.runs.workspace import Workspace
from magallanes.search.language import POINTERS, detect
from magallanes.search.ranking import coverage
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.runs import Run, Runs, notes_lock
from magallanes.storage.spec import SpecChanges
from magallanes.text import clean, clip, digest, fit, tokens

RECENT = 3  # exchanges kept word for word
SUMMARY_TOKENS = 300
_SHOWN = 20  # answers kept whole, for a person to read again
_GIST = 160  # characters
_REPORT_SENTENCES, _REPORT_TOKENS = 8, 250
_PATIENCE = 120  # seconds to wait for another question's answer


class Exchange(PastExchange):
    subject: str = ""  # the title of the document that the answer cited first


class Answered(BaseModel):
    question: str
    answer: Answer


class History(BaseModel):
    answered: int = 0
    recent: list[Exchange] = []  # latest first
    summary: list[str] = []  # a line for each older exchange, latest first
    shown: list[Answered] = []  # latest first; no prompt holds these

    def after(self, exchange: Exchange) -> "History":
        """The history with one more exchange. With age an exchange becomes a line, which shrinks and then goes."""
        exchanges = [exchange, *self.recent]
        summary = [
            f"{clip(old.question, _GIST)} {clip(old.answer, _GIST)}" for old in exchanges[RECENT:]
        ] + self.summary
        for position in reversed(range(len(summary))):
            if tokens(summary) > SUMMARY_TOKENS:
                summary[position] = clip(summary[position], _GIST // 2)
        return History(answered=self.answered + 1, recent=exchanges[:RECENT], summary=fit(summary, SUMMARY_TOKENS))


def converse(
    workspace: Workspace, thread_id: str, question: str, changes: SpecChanges, options: ProcessOptions
) -> Answer:
    """Answer one question. It needs no checkpoints: after a kill the notes give the turn, and the ledger its calls."""
    with workspace.connect() as db:
        runs = Runs(db)
        [run] = runs.observed([runs.get(thread_id)])
        report = publishing.latest(db, run.thread_id)
        if report is None or report.partial:
            raise publishing.no_report(run)
        require_prices(run.spec.models, workspace.settings, changes.max_cost)
        with db.exclusive(notes_lock(run.assignment), _PATIENCE):  # questions, refreshes and erasures take turns
            runs.amend(run.thread_id, changes)
            return _converse(workspace, db, runs.get(thread_id), db.mask(question), report, options)


def latest_answers(db: Database, thread_id: str) -> list[Answered]:
    history = Notebook(db.store, conversation_namespace(thread_id)).read("history", History)
    return history.shown if history else []


def _converse(
    workspace: Workspace, db: Database, run: Run, question: str, report: Report, options: ProcessOptions
) -> Answer:
    """Answer with the run's own log and budget, so that the calls are counted and traced as any other."""
    settings, stop = workspace.settings, workspace.shutdown.new_signal()
    log = EventLog(db, run.thread_id, run.assignment, workspace.progress)
    budget = Budget(log, run, settings, stop)
    ledger = Ledger(log, stop, settings.retries, budget)
    notebook = Notebook(db.store, conversation_namespace(run.thread_id))
    context = build_context(workspace, run, options, RunSources(workspace, db, run, options, stop), ledger, notebook)
    with (
        sending_traces(workspace, run),
        ledger.paid.through(start_relay(workspace, run.spec)),
        _logged(question, log, stop),
        budget.clock(),
    ):
        return _answer(context, question, report)


@contextmanager
def _logged(question: str, log: EventLog, stop: StopSignal) -> Iterator[None]:
    """Log a question and how it ends. A stop becomes an error, since the run's own state stays as it is."""
    log.append(QuestionAsked(text=question))
    try:
        yield
    except Stopped:
        assert stop.cause
        log.append(QuestionEnded(outcome=stop.cause.status, reason=stop.cause.reason))
        message = f"The question was not answered, and the run keeps its calls. {stop.cause.reason}"
        raise ServiceError(message, code=stop.cause.code) from None
    except Exception as error:
        with suppress(Exception):  # the first error is the one to report
            log.append(QuestionEnded(outcome="paused", reason=clean(str(error))))
        raise
    log.append(QuestionEnded(outcome="done"))


def _answer(context: Context, question: str, report: Report) -> Answer:
    history = _history_before(question, context.notebook)
    context.prepare_sources()
    section = _research(replace(context, conversation=_so_far(history, question, report)), history, question)
    flag_retracted(section.claims, context.library.is_retracted)
    answer = answer_from(section)
    exchange = Exchange(
        question=question,
        answer=" ".join(claim.text for claim in section.supported) or answer.text,
        subject=answer.citations[0].title if answer.citations else "",
    )
    shown = [Answered(question=question, answer=answer), *history.shown][:_SHOWN]
    with context.db.transaction():
        context.notebook.erase()
        context.notebook.write("history", history.after(exchange).model_copy(update={"shown": shown}))
        context.notebook.write("history before", history)
    return answer


def _history_before(question: str, notebook: Notebook) -> History:
    """The conversation that a question follows.

    The last question, asked again, takes its own place: a kill may have come before its answer was printed. Its prompts
    are then the same, so the ledger has their replies.
    """
    history = notebook.read("history", History) or History()
    is_repeat = bool(history.recent) and history.recent[0].question == question
    return (notebook.read("history before", History) if is_repeat else None) or history


def _research(context: Context, history: History, question: str) -> Section:
    """Run the section loop on a plan whose one section is the question."""
    section_id = f"question-{history.answered + 1}-{digest(question, context.library.version, length=8)}"
    section = SectionPlan(id=section_id, title=question, goal=_standalone(question, history))
    context.notebook.write_plan(Plan(title=question, language=detect(question), sections=[section]))
    work_on(section_id, context)
    raise_if_nothing_could_be_read(context)
    tell_of_unread(context, all_unread(context))
    return Section(**context.artifacts.get_one(str(context.notebook.section(section_id).written)))


def _so_far(history: History, question: str, report: Report) -> ConversationSoFar:
    """What the model is told of the conversation, with the report's sentences that bear most on the question."""
    claims = [claim.text for claim in report.claims if claim.check != "unsupported"]
    scored = sorted(zip(coverage(question, claims), claims, strict=True), key=lambda pair: -pair[0])
    nearest = [claim for _, claim in scored[:_REPORT_SENTENCES]]
    return ConversationSoFar(
        recent=list(history.recent), earlier=history.summary, report_says=fit(nearest, _REPORT_TOKENS)
    )


def _standalone(question: str, history: History) -> str:
    """The question as it is searched for. One that points back and names nobody gets the last answer's subject."""
    subject = next((exchange.subject for exchange in history.recent if exchange.subject), "")
    words = tokenize(question)
    points_back = any(word.text.lower() in POINTERS for word in words)
    if subject and points_back and not names(words[1:], detect(question)):
        return f"{subject}: {question}"
    return question
