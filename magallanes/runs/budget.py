"""A run's limits on tokens, cost and time. They count every attempt, and hold across parallel sections."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache

import psycopg

from magallanes.calls.call import Call, Meter, Usage
from magallanes.calls.stop import StopCause, StopSignal
from magallanes.models.prices import price_of, require_prices
from magallanes.settings import Settings
from magallanes.storage.events import EventLog
from magallanes.storage.lease import every
from magallanes.storage.runs import Run, Runs
from magallanes.text import tokens

_REPLY = 500  # tokens set aside for a reply, until a longer one is seen
_TICK, _IDLE_TICK = 1.0, 30.0  # seconds between saves of the clock, with a time limit and without


@dataclass(frozen=True)
class _Amount:
    tokens: int = 0
    cost: float = 0

    def __add__(self, other: "_Amount") -> "_Amount":
        return _Amount(self.tokens + other.tokens, self.cost + other.cost)


class Budget(Meter):
    def __init__(self, log: EventLog, run: Run, settings: Settings, stop: StopSignal) -> None:
        super().__init__(settings.call_timeout)
        require_prices(run.spec.models, settings, run.spec.max_cost)
        self._log, self._stop, self._spec = log, stop, run.spec
        self._price_of = cache(lambda model: price_of(model, settings))
        self._clock_zero = time.monotonic() - run.seconds
        self._spent = _Amount(run.tokens, run.cost)
        self._reserved: dict[Call, _Amount] = {}
        self._changed = threading.Condition()
        self._longest_reply = _REPLY
        self._density = 1.0  # the model's tokens for each that we estimate
        if run.spec.max_tokens is not None or run.spec.max_cost is not None:
            for lost in log.unanswered_model_calls():  # the service may have billed the prompt
                self._spent += self._amount(lost.model, tokens(lost.input), 0)

    @contextmanager
    def admit(self, call: Call) -> Iterator[None]:
        """Set aside what a model call may take, or pause the run if that does not fit."""
        self._check_time()
        self._stop.check()
        if call.kind != "model":
            yield
            return
        self._reserve(call)
        try:
            yield
        finally:
            with self._changed:
                del self._reserved[call]
                self._changed.notify_all()

    def charge(self, call: Call, usage: Usage) -> float:
        amount = self._amount(call.model, usage.input, usage.output)
        with self._changed:
            self._spent += amount
            self._longest_reply = max(self._longest_reply, usage.output)
            self._density = max(self._density, usage.input / max(tokens(call.input), 1))
        return amount.cost

    @contextmanager
    def clock(self) -> Iterator[None]:
        """Add this attempt's time to the run's as it passes, so that a kill cannot give it back."""

        def tick() -> None:
            self._save_time()
            self._check_time()

        self._check_time()
        try:
            with every(_IDLE_TICK if self._spec.timeout is None else _TICK, tick):
                yield
        finally:
            with suppress(psycopg.Error):  # the attempt reports a lost connection
                self._save_time()

    def _reserve(self, call: Call) -> None:
        """Reserve a call's estimate. If only other reservations are in its way, wait for their real cost."""
        estimate = tokens(call.input)
        with self._changed:
            while True:
                wanted = self._amount(call.model, math.ceil(estimate * self._density), self._longest_reply)
                limit = self._limit_passed_by(sum(self._reserved.values(), self._spent + wanted))
                if limit is None:
                    self._reserved[call] = wanted
                    return
                if self._reserved:
                    self._changed.wait()
                else:
                    self._stop.request(limit)
                self._stop.check()

    def _amount(self, model: str | None, sent: int, received: int) -> _Amount:
        price = self._price_of(model)
        return _Amount(sent + received, price(sent, received) if price else 0)

    def _limit_passed_by(self, total: _Amount) -> StopCause | None:
        most_tokens, most_cost = self._spec.max_tokens, self._spec.max_cost
        if most_tokens is not None and total.tokens > most_tokens:
            used = f"{self._spent.tokens:,} of {most_tokens:,} tokens"
            return StopCause("paused", "token_limit", f"It has used {used}, and the next call may not fit.")
        if most_cost is not None and total.cost > most_cost:
            used = f"${self._spent.cost:.4f} of ${most_cost:g}"
            return StopCause("paused", "cost_limit", f"It has used {used}, and the next call may not fit.")
        return None

    def _check_time(self) -> None:
        most = self._spec.timeout
        if most is not None and time.monotonic() - self._clock_zero >= most:
            self._stop.request(StopCause("paused", "time_limit", f"It has used its {most:g} s of running time."))

    def _save_time(self) -> None:
        Runs(self._log.db).set_seconds(self._log.thread_id, time.monotonic() - self._clock_zero)
