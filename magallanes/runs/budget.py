"""A run's limits on tokens, cost and time. They count every attempt, and hold across parallel sections."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psycopg

from magallanes.calls.ledger import Call, Meter
from magallanes.calls.stop import Stopped, StopSignal
from magallanes.models.prices import price_of, require_price
from magallanes.runs.spec import Spec
from magallanes.settings import EXTRACTIVE, Settings
from magallanes.storage.events import EventLog
from magallanes.storage.lease import every
from magallanes.storage.runs import RunRow
from magallanes.text import Json, tokens

_REPLY = 500  # tokens set aside for a reply, until a longer one is seen
_TICK, _IDLE_TICK = 1.0, 30.0  # seconds between saves of the clock, with a time limit and without


@dataclass(frozen=True)
class _Amount:
    tokens: int = 0
    cost: float = 0

    def __add__(self, other: "_Amount") -> "_Amount":
        return _Amount(self.tokens + other.tokens, self.cost + other.cost)


class Budget(Meter):
    def __init__(self, log: EventLog, run: RunRow, settings: Settings, halt: StopSignal) -> None:
        super().__init__(settings.call_timeout)
        self.log, self.halt, self.spec = log, halt, Spec(**run.spec)
        require_price(self.spec.model, settings, self.spec.max_cost)
        self._price = price_of(self.spec.model, settings)
        self._origin = time.monotonic() - run.seconds
        self._spent = _Amount(run.tokens, run.cost)
        self._reserved: dict[Call, _Amount] = {}
        self._changed = threading.Condition()
        self._reply, self._density = _REPLY, 1.0  # the model's tokens for each that we estimate
        if self.spec.max_tokens is not None or self.spec.max_cost is not None:
            for lost in log.unanswered():  # the service may have billed the prompt
                self._spent += self._amount(lost.get("model"), tokens(lost["input"]), 0)

    @contextmanager
    def admit(self, call: Call) -> Iterator[None]:
        """Set aside what a call may take. If only other reservations are in its way, it waits for their real cost."""
        self._check_time()
        self.halt.check()
        if call.kind != "model":
            yield
            return
        estimate = tokens(call.input)
        with self._changed:
            while True:
                wanted = self._amount(call.scope.get("model"), math.ceil(estimate * self._density), self._reply)
                if not (reason := self._excess(sum(self._reserved.values(), self._spent + wanted))):
                    break
                if not self._reserved:
                    self.halt.request("paused", reason)
                    raise Stopped(reason)
                self._changed.wait()
                self.halt.check()
            self._reserved[call] = wanted
        try:
            yield
        finally:
            with self._changed:
                del self._reserved[call]
                self._changed.notify_all()

    def charge(self, call: Call, usage: Json) -> float:
        sent, received = usage.get("input", 0), usage.get("output", 0)
        amount = self._amount(call.scope.get("model"), sent, received)
        with self._changed:
            self._spent += amount
            self._reply = max(self._reply, received)
            self._density = max(self._density, sent / max(tokens(call.input), 1))
        return amount.cost

    @contextmanager
    def clock(self) -> Iterator[None]:
        """Add this attempt's time to the run's as it passes, so that a kill cannot give it back."""

        def tick() -> None:
            self._save_time()
            self._check_time()

        self._check_time()
        try:
            with every(_IDLE_TICK if self.spec.timeout is None else _TICK, tick):
                yield
        finally:
            with suppress(psycopg.Error):  # the attempt reports a lost connection
                self._save_time()

    def _amount(self, model: str | None, sent: int, received: int) -> _Amount:
        return _Amount(sent + received, self._price(sent, received) if self._price and model != EXTRACTIVE else 0)

    def _excess(self, total: _Amount) -> str:
        most_tokens, most_cost = self.spec.max_tokens, self.spec.max_cost
        if most_tokens is not None and total.tokens > most_tokens:
            used = f"{self._spent.tokens:,} of {most_tokens:,} tokens"
            return f"It has used {used}, and the next call may not fit. Give it a higher --max-tokens."
        if most_cost is not None and total.cost > most_cost:
            used = f"${self._spent.cost:.4f} of ${most_cost:g}"
            return f"It has used {used}, and the next call may not fit. Give it a higher --max-cost."
        return ""

    def _check_time(self) -> None:
        if (most := self.spec.timeout) is not None and time.monotonic() - self._origin >= most:
            self.halt.request("paused", f"It has used its {most:g} s of running time. Give it a higher --timeout.")

    def _save_time(self) -> None:
        sql = "UPDATE runs SET seconds = %s WHERE thread_id = %s"
        self.log.db.execute(sql, time.monotonic() - self._origin, self.log.thread_id)
