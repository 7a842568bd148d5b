"""Progress on stderr: live on a terminal, plain lines when piped."""

import sys
import threading
import time
from collections.abc import Callable
from typing import Self, TextIO

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from magallanes.cli.question import ask, can_ask
from magallanes.cli.remedies import with_remedy
from magallanes.cli.streams import is_delivered
from magallanes.errors import Code
from magallanes.events import (
    AttemptStarted,
    CallEnded,
    CallOverdue,
    CallRetried,
    CallStarted,
    Event,
    KillFired,
    Planned,
    QuestionAsked,
    SectionWritten,
    SourcesCompared,
)
from magallanes.progress import ACTIVITIES, Progress
from magallanes.text import clean, clip, counted

_PLAIN_EVERY = 5  # seconds between the lines of a long job


class Display(Progress):
    def __init__(self, for_approval: TextIO | None = None) -> None:
        self._for_approval = for_approval
        self._console = Console(stderr=True, highlight=False)
        self._live = Live(console=self._console, transient=True, redirect_stdout=False, redirect_stderr=False)
        self._spinner = Spinner("dots", style="cyan")
        self._lock = threading.RLock()
        self._steps: dict[str | None, str] = {}  # by section
        self._job, self._stage = "", "planning"  # the stage shows while there are no sections
        self._last_line = time.monotonic()
        self._sections = self._written = self._turns = self._tokens = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def notice(self, text: str, code: Code | None = None, **details: object) -> None:
        text = with_remedy(text, code, **details)
        with self._lock:
            if self._live.is_started:
                self._console.print(Text(clean(text)), soft_wrap=True)
            else:
                print(clean(text), file=sys.stderr)

    def present(self, text: str) -> bool:
        if self._for_approval is None:
            return False
        self._live.stop()
        print(clean(text), end="", file=self._for_approval)
        return is_delivered(self._for_approval)

    def confirm(self, question: str, check_stop: Callable[[], None]) -> bool | None:
        if not can_ask():
            return None
        self._live.stop()  # the next redraw starts it again
        return ask(question, check_stop)

    def advance(self, label: str, done: int, total: int) -> None:
        if not self._job:
            self._last_line = time.monotonic()  # a short job gets no line
        self._job = f"{label}: {done:,} of {total:,}" if done < total else ""
        if self._job and not self._console.is_terminal and time.monotonic() - self._last_line > _PLAIN_EVERY:
            self._last_line = time.monotonic()
            self.notice(self._job)
        self._redraw()

    def event(self, event: Event) -> None:
        with self._lock:
            match event:
                case AttemptStarted():
                    self._open(event)
                case QuestionAsked():
                    self._stage = "answering"
                case SourcesCompared():
                    self._sections, self._written = event.sections, event.kept
                case Planned():
                    self._sections, self._written = len(event.sections), event.kept
                    if "kept" not in event.model_fields_set:  # a revision announces itself
                        self.notice(f"Planned {counted(self._sections, 'section')}.")
                case CallStarted():
                    self._steps[event.section] = f"{ACTIVITIES.get(event.name, event.name):<9} {event.title or ''}"
                case CallEnded():
                    self._turns += event.turn
                    self._tokens += event.tokens
                    self._steps.pop(None, None)
                case SectionWritten() if self._sections:
                    self._written += 1
                    self._steps.pop(event.section, None)
                    self.notice(f"[{self._written}/{self._sections}] {clip(event.title, 100)}")
                case CallRetried():
                    self.notice(f"{event.error} Trying again in {event.wait} s.")
                case CallOverdue():
                    self.notice(f"The model has not answered in {event.seconds:g} s. Still waiting for it.")
                case KillFired():
                    self._live.stop()
                    self.notice(f"Killing this process at turn {event.turn}, as asked.")
                    return
            self._redraw()

    def _open(self, attempt: AttemptStarted) -> None:
        """Name the attempt, and on a resume print the receipt for the work that is kept."""
        receipt = attempt.receipt
        self._sections, self._written = receipt.sections, receipt.kept
        self._turns, self._tokens = attempt.so_far.turns, attempt.so_far.tokens
        self._steps.clear()
        self.notice(f"Run {attempt.thread_id}, attempt {attempt.number}, with the {attempt.model} model.")
        if attempt.number > 1 or receipt.calls:
            kept = f"{self._written} of {counted(self._sections, 'section')} kept" if self._sections else "no plan yet"
            recovered = f", {receipt.recovered} of them recovered" if receipt.recovered else ""
            self.notice(
                f"Resuming: {kept}, {counted(receipt.calls, 'call')} and {counted(receipt.tokens, 'token')} reused, "
                f"{counted(receipt.interrupted, 'call')} interrupted{recovered}."
            )

    def _redraw(self) -> None:
        if not self._console.is_terminal:
            return
        with self._lock:
            sections = f"{self._written}/{self._sections} sections" if self._sections else self._stage
            totals = f"{sections} · {counted(self._turns, 'turn')} · {counted(self._tokens, 'token')}"
            self._spinner.update(text=Text(self._job or totals))
            lines: list[RenderableType] = [
                Text(f"  {step}", "dim", no_wrap=True, overflow="ellipsis") for step in self._steps.values()
            ]
            self._live.update(Group(self._spinner, *lines))
            if not self._live.is_started:
                self._live.start()
                self._console.show_cursor()  # or a kill would leave it hidden
