"""The one way to make a call. Its result is committed at once, and never produced a second time."""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal

import tenacity

from magallanes.calls.stop import Stopped, StopSignal
from magallanes.errors import TransientError
from magallanes.storage.events import EventLog
from magallanes.text import Json, clean, clean_json, digest

Point = Literal["before-call", "before-commit", "before-checkpoint"]

_LONGEST_WAIT = 120  # seconds; asked to wait longer, the run pauses instead
_SLACK = {"model": 5, "tool": 30}  # seconds; a client's own timeout comes first, since it can name the service
_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=30) + tenacity.wait_random(0, 0.5)


@dataclass(frozen=True, eq=False)
class Call:
    kind: Literal["model", "tool"]
    name: str
    input: Json
    basis: Any = None  # whatever else the result depends on
    scope: Json = field(default_factory=dict)  # where in the run the call belongs; not part of its identity
    turn: bool = False
    write: Callable[[], None] | None = None  # to the database: it commits with the call's result, or not at all


class Meter:
    """Limits how long a call may take. A run's budget also limits and prices what it may spend."""

    def __init__(self, timeout: float = float("inf")) -> None:
        self.timeout = timeout

    def admit(self, call: Call) -> AbstractContextManager[None]:
        return nullcontext()

    def charge(self, call: Call, usage: Json) -> float:
        """Count a model's reply, and return its cost in US dollars."""
        return 0


class Ledger:
    def __init__(
        self,
        log: EventLog,
        halt: StopSignal,
        watch: Callable[[Point, Call], None],
        retries: int,
        meter: Meter | None = None,
    ) -> None:
        self.log, self.halt, self.watch, self.retries = log, halt, watch, retries
        self.meter = meter or Meter()
        self._in_flight: dict[str, threading.Lock] = {}
        self._answered: Counter[str] = Counter()
        self._silences: Counter[str] = Counter()  # calls in a row that ran out of tries while none like them succeeded

    @property
    def outage(self) -> bool:
        """Whether a service fails for everyone, and not for one request."""
        return any(count > 1 for count in list(self._silences.values()))

    def call(self, call: Call, perform: Callable[[], Json]) -> Json:
        """Return the recorded result of this call, or perform it and record it. Failures are not recorded."""
        key = digest(call.kind, call.name, call.input, call.basis)
        with self._in_flight.setdefault(key, threading.Lock()):  # sections may ask for the same thing at once
            self.halt.check()
            opening = {"type": call.kind, "name": call.name, "key": key, **call.scope, "input": call.input}
            if (result := self.recall(key)) is not None:
                self.log.append("result", {"call": self.log.append("call", opening), "reused": True, "output": result})
                return result
            with self.meter.admit(call):
                self.watch("before-call", call)
                event = self.log.append("call", opening)
                output = self._perform(call, event, perform)
                usage = output.get("usage", {}) if call.kind == "model" else {}
                spent = {"tokens": usage.get("total", 0), "cost": self.meter.charge(call, usage) if usage else 0}
            self.watch("before-commit", call)
            with self.log.db.transaction() if call.write else nullcontext():
                if call.write:
                    call.write()
                self.log.append_result(key, {"call": event, "turn": call.turn, **spent, "output": output})
            self.watch("before-checkpoint", call)
            return output

    def recall(self, key: str) -> Json | None:
        sql = "SELECT result FROM ledger WHERE assignment = %s AND key = %s"
        result: Json | None = self.log.artifacts.unpack(self.log.db.value(sql, self.log.assignment, key))
        return result

    def _perform(self, call: Call, event: int, perform: Callable[[], Json]) -> Json:
        name = call.name

        def try_once() -> Json:
            try:
                return self.halt.wait_for(perform, self.meter.timeout + _SLACK[call.kind])
            except TimeoutError:
                what = "The model's reply" if call.kind == "model" else name
                raise TransientError(f"{what} did not end in time. MAGALLANES_CALL_TIMEOUT sets the wait.") from None

        def log_retry(state: tenacity.RetryCallState) -> None:
            wait = round(state.upcoming_sleep, 1)
            self.log.append("retry", {"call": event, "error": str(_failure(state)), "wait": wait})

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TransientError),
            stop=tenacity.stop_after_attempt(self.retries + 1),
            wait=_delay,
            sleep=self.halt.sleep,
            before_sleep=log_retry,
            reraise=True,
        )
        answered = self._answered[name]
        try:
            output: Json = self.log.db.mask(clean_json(retrying(try_once)))
        except Stopped:
            raise  # the call stays open in the log, which is how an interruption shows
        except Exception as error:
            self.log.append("failure", {"call": event, "error": clean(str(error))})
            self._silences[name] += isinstance(error, TransientError) and self._answered[name] == answered
            raise
        self._answered[name] += 1
        self._silences[name] = 0
        return output


def _failure(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _delay(state: tenacity.RetryCallState) -> float:
    error = _failure(state)
    asked = _seconds(error.retry_after or "") if isinstance(error, TransientError) else 0
    if asked > _LONGEST_WAIT:
        raise TransientError(f"{error} It asks for a wait of {asked:.0f} seconds.")
    return max(asked, _BACKOFF(state))


def _seconds(retry_after: str) -> float:
    """`Retry-After` is a number of seconds or a date."""
    try:
        if retry_after[:1].isdigit():
            return float(retry_after)
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError):
        return 0
