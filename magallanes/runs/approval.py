"""Asking a person for approval, and recording what they decide."""

import re
import shlex
from dataclasses import dataclass

from magallanes.errors import InputError
from magallanes.graph.approval import EVENT, shown, steps
from magallanes.graph.planning import MOST_SECTIONS, tidied
from magallanes.graph.prompts import PlanForm, PlannedSection
from magallanes.runs.queue import enqueue
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.runs import EXPIRED, RunRow, Runs, lock_name
from magallanes.text import Json, clean, one_line

LONGEST_FEEDBACK = 2000
_LOCK_PATIENCE = 2.0  # seconds; the process that asked may still be on its way out
_HEADING = re.compile(r"^(##?)(?:[ \t]+(.*))?$", re.MULTILINE)


@dataclass(frozen=True)
class Decision:
    """Feedback rejects. Without it the run is approved, with the edited plan if there is one."""

    feedback: str | None = None
    plan: str | None = None  # Markdown

    @property
    def step(self) -> str:
        return "approved" if self.feedback is None else "rejected"


def suspend(log: EventLog, request: Json, within: float | None) -> None:
    with log.db.transaction():
        sql = "UPDATE runs SET deadline = now() + %s::float8 * interval '1 second' WHERE thread_id = %s"
        log.db.execute(sql, within, log.thread_id)
        log.append(EVENT, {"step": "asked", **request})
        Runs(log.db).move(log, "waiting", f"Its {request['stage']} needs approval.")


def still_waits(log: EventLog) -> bool:
    """Whether a decision can be taken now. A run whose deadline has passed is paused here."""
    runs = Runs(log.db)
    if (run := runs.get(log.thread_id)).status != "waiting":
        return False
    if runs.observed([run])[0].status == "waiting":
        return True
    runs.move(log, "paused", EXPIRED)
    return False


def awaited(db: Database, run: RunRow) -> str:
    """The plan or the report that a waiting run shows."""
    return str(steps(EventLog(db, run.thread_id, run.assignment))[-1]["text"])


def decide(db: Database, thread_id: str, decision: Decision, changes: Json | None = None) -> RunRow:
    """Record the decision and queue the run, both or neither. Repeated after a kill, it records nothing more."""
    runs = Runs(db)
    run = runs.get(thread_id)
    log = EventLog(db, run.thread_id, run.assignment)
    with db.exclusive(lock_name(run.thread_id), _LOCK_PATIENCE):
        if not still_waits(log):
            return _decided_already(runs.get(thread_id), steps(log), decision, db)
        record = _record(db, steps(log)[-1], decision)
        with db.transaction():
            log.append(EVENT, record)
            if decision != Decision():
                db.saver.delete_thread(run.checkpoint_thread)  # the graph starts again, by revising its notes
            db.execute("UPDATE runs SET deadline = NULL WHERE thread_id = %s", run.thread_id)
            runs.amend(run.thread_id, changes or {})
            runs.move(log, "queued", f"Its {record['stage']} was {decision.step}.")
            if run.spec.get("queued"):
                enqueue(db, run.thread_id)
    return runs.get(thread_id)


def _decided_already(run: RunRow, history: list[Json], decision: Decision, db: Database) -> RunRow:
    taken = [it for it in history if it["step"] != "revised"]
    if run.status not in ("dead", "cancelled") and taken[1:] and taken[-1] == _record(db, taken[-2], decision):
        return run
    if run.reason == EXPIRED:
        raise InputError(f"{EXPIRED} Have it asked again with: magallanes resume {shlex.quote(run.thread_id)}")
    [run] = Runs(db).observed([run])
    raise InputError(f"Run {run.thread_id} is {run.status}, so nothing waits for approval. See `magallanes status`.")


def _record(db: Database, request: Json, decision: Decision) -> Json:
    record = {"step": decision.step, "stage": request["stage"]}
    if decision.feedback is not None:
        if not 0 < len(feedback := clean(decision.feedback).strip()) <= LONGEST_FEEDBACK:
            raise InputError(f"Say in --feedback what to change, in up to {LONGEST_FEEDBACK:,} characters.")
        return record | {"feedback": db.mask(feedback)}
    if decision.plan is None:
        return record | {"text": request.get("text")}
    if request["stage"] != "plan":
        raise InputError("It is the report that waits, not the plan. To change it, use `magallanes reject --feedback`.")
    plan = _parsed(db.mask(clean(decision.plan)))
    return record | {"text": shown(plan), "plan": plan.model_dump()}


def _parsed(markdown: str) -> PlanForm:
    before, *parts = (one_line(it or "") for it in _HEADING.split(markdown))
    marks, titles, goals = parts[::3], parts[1::3], parts[2::3]
    if before or marks[:2] != ["#", "##"] or "#" in marks[1:] or goals[0] or not all(titles):
        raise InputError("A plan is one `# Title` line, then `## Section` lines, each over its goal. Mend the file.")
    if len(set(titles[1:])) < len(titles[1:]) or len(titles[1:]) > MOST_SECTIONS:
        raise InputError(f"A plan has up to {MOST_SECTIONS} sections, each with its own title. Mend the file.")
    sections = zip(titles[1:], goals[1:], strict=True)
    return tidied(titles[0], [PlannedSection(title=title, goal=goal.removeprefix("\\")) for title, goal in sections])
