"""Asking a person for approval, and recording what they decide."""

from dataclasses import dataclass

from magallanes.errors import InputError
from magallanes.events import ApprovalStep, ShownAgain, Stage
from magallanes.plan import plan_from
from magallanes.plan_text import plan_as_markdown, plan_from_markdown
from magallanes.progress import Progress
from magallanes.runs.queue import enqueue
from magallanes.storage.database import Database
from magallanes.storage.events import Entry, EventLog
from magallanes.storage.runs import EXPIRED, Run, Runs, run_lock
from magallanes.storage.spec import SpecChanges

_LOCK_PATIENCE = 2.0  # seconds; the process that asked may still be on its way out


@dataclass(frozen=True)
class Decision:
    """Feedback rejects. Without it the run is approved, with the edited plan if there is one."""

    feedback: str | None = None
    plan: str | None = None  # Markdown


def ask(log: EventLog, stage: Stage, text: str, within: float | None) -> None:
    """Leave the run waiting for a decision on this text, for at most so many seconds."""
    runs = Runs(log.db)
    with log.db.transaction():
        runs.set_deadline(log.thread_id, within)
        log.append(ApprovalStep(step="asked", stage=stage, text=text))
        runs.move(log, "waiting", f"Its {stage} needs approval.", "needs_approval")


def still_waits(log: EventLog) -> bool:
    """Whether a decision can be taken now."""
    pause_if_overtaken(log)
    return Runs(log.db).get(log.thread_id).status == "waiting"


def pause_if_overtaken(log: EventLog) -> None:
    """Pause a waiting run whose deadline has passed, or whose text was erased. A resume then asks again."""
    runs = Runs(log.db)
    run = runs.get(log.thread_id)
    if run.status != "waiting":
        return
    [observed] = runs.observed([run])
    if observed.status != "waiting":
        runs.move(log, observed.status, observed.reason, observed.code)
    elif not log.events(ApprovalStep):
        runs.move(log, "paused", "What it waited with was erased.", "approval_expired")


def present(log: EventLog, progress: Progress) -> None:
    """Show the person what the run waits with."""
    steps = _requests_and_decisions(log)
    is_open = bool(steps) and steps[-1].event.step == "asked"  # someone may have decided meanwhile
    if is_open and progress.present(str(steps[-1].event.text)) and _is_unseen_change(log, steps):
        log.append(ShownAgain(asked=steps[-1].id))


def decide(db: Database, thread_id: str, decision: Decision, changes: SpecChanges, progress: Progress) -> Run:
    """Record the decision and queue the run, both or neither. Repeated after a kill, it records nothing more."""
    runs = Runs(db)
    run = runs.get(thread_id)
    log = EventLog(db, run.thread_id, run.assignment)
    with db.exclusive(run_lock(run.thread_id), _LOCK_PATIENCE):
        if not still_waits(log):
            return _if_decided_already(log, decision)
        step = _as_step(decision, log.events(ApprovalStep)[-1], db)
        if objection := _as_a_repeat(log, step):
            progress.notice(objection)
            return runs.get(thread_id)
        with db.transaction():
            log.append(step)
            runs.set_deadline(run.thread_id, None)
            runs.amend(run.thread_id, changes)
            runs.move(log, "queued", f"Its {step.stage} was {step.step}.")
            if run.spec.queued or changes.queued:
                enqueue(db, run.thread_id)
    return runs.get(thread_id)


def _as_a_repeat(log: EventLog, step: ApprovalStep) -> str | None:
    """Why a decision is taken for the last one again, from a command that was killed once the run waited anew."""
    steps = _requests_and_decisions(log)
    if step.step == "approved" and _is_unseen_change(log, steps):
        return f"The {step.stage} has changed since you approved it. Read it, and then approve again."
    last = _last_decision(steps)
    if step.step == "rejected" and last and last.data() == step.data():
        return "That feedback is applied already. To have it applied once more, put it in other words."
    return None


def _is_unseen_change(log: EventLog, steps: list[Entry[ApprovalStep]]) -> bool:
    """Whether the run waits with another text than the one last approved, and nobody has been shown it."""
    last, asked = _last_decision(steps), steps[-1]
    has_changed = last is not None and last.step == "approved" and last.text != asked.event.text
    return has_changed and ShownAgain(asked=asked.id) not in log.events(ShownAgain)


def _requests_and_decisions(log: EventLog) -> list[Entry[ApprovalStep]]:
    return [entry for entry in log.entries(ApprovalStep) if entry.event.step != "revised"]


def _last_decision(steps: list[Entry[ApprovalStep]]) -> ApprovalStep | None:
    return next((entry.event for entry in reversed(steps) if entry.event.step != "asked"), None)


def _if_decided_already(log: EventLog, decision: Decision) -> Run:
    """Return a run whose last decision was this very one. For any other, say why nothing waits."""
    runs = Runs(log.db)
    run = runs.get(log.thread_id)
    steps = [entry.event for entry in _requests_and_decisions(log)]
    can_go_on = run.status not in ("dead", "cancelled")
    if can_go_on and len(steps) >= 2 and steps[-1].data() == _as_step(decision, steps[-2], log.db).data():
        return run
    if run.reason == EXPIRED:
        raise InputError(EXPIRED, code="approval_expired", thread_id=run.thread_id)
    [run] = runs.observed([run])
    message = f"Run {run.thread_id} is {run.status}, so nothing waits for approval."
    raise InputError(message, code="wrong_state", thread_id=run.thread_id)


def _as_step(decision: Decision, asked: ApprovalStep, db: Database) -> ApprovalStep:
    """A decision as the log keeps it. An approval holds the text that it approves."""
    if decision.feedback is not None:
        return ApprovalStep(step="rejected", stage=asked.stage, feedback=db.mask(decision.feedback))
    if decision.plan is None:
        return ApprovalStep(step="approved", stage=asked.stage, text=asked.text)
    if asked.stage != "plan":
        raise InputError("It is the report that waits, not the plan.", code="report_waits")
    plan = plan_from_markdown(db.mask(decision.plan))
    return ApprovalStep(step="approved", stage="plan", text=plan_as_markdown(plan_from(plan)), plan=plan)
