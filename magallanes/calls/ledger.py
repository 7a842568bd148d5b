"""The one way to make a call. Its result is committed at once, and never produced a second time."""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext, suppress

from magallanes.calls.call import Call, Meter, Usage
from magallanes.calls.kill_switch import KillSwitch
from magallanes.calls.paid import CallSender, PaidRequests
from magallanes.calls.retry import with_retries
from magallanes.calls.stop import Stopped, StopSignal, in_background
from magallanes.errors import AccessError, ServiceError, SlowError, TransientError
from magallanes.events import CallEnded, CallFailed, CallOverdue, CallRetried, KillPoint
from magallanes.storage.events import EventLog
from magallanes.storage.inbox import Inbox
from magallanes.storage.results import Results
from magallanes.text import Json, clean, clean_json

_SLACK = {"model": 25, "tool": 30}  # seconds; a client's own timeout comes first, since it can name the service


class Ledger:
    def __init__(
        self, log: EventLog, stop: StopSignal, retries: int, meter: Meter, kill_switch: KillSwitch | None = None
    ) -> None:
        self.log, self.stop, self.retries, self.meter, self.kill_switch = log, stop, retries, meter, kill_switch
        self.results = Results(log.artifacts)
        self.paid = PaidRequests(log, meter, stop)
        self.outage: ServiceError | None = None  # a failure that every call to its service would meet
        self._recorded = self.results.keys()  # only the holder of the assignment's lock adds any
        self._earlier_turns = self.results.keys_by_turn()
        self._in_flight: dict[str, threading.Lock] = {}
        self._answered: Counter[str] = Counter()  # by name
        self._unanswered: Counter[str] = Counter()  # calls in a row that ran out of tries while none like them ended

    def call(self, call: Call, perform: Callable[[], Json]) -> Json:
        """Return the recorded result of this call, or perform it and record it. Failures are not recorded."""
        with self._in_flight.setdefault(call.key, threading.Lock()):  # sections may ask for the same thing at once
            self.stop.check()
            recorded = self.recall(call)
            if recorded is None:
                return self._make(call, perform)
            start = self.log.append(call.started())
            self.log.append(CallEnded(call=start, reused=True, output=recorded))
            return recorded

    def recall(self, call: Call) -> Json | None:
        key = self._earlier_turns.get(call.turn_id or "", call.key)
        return self.results.get(key) if key in self._recorded else None

    def log_refusal(self, call: Call, reason: str) -> None:
        """Log a call that cannot be made at all, so that the trace shows it."""
        start = self.log.append(call.started())
        self.log.append(CallFailed(call=start, error=clean(reason)))

    def _make(self, call: Call, perform: Callable[[], Json]) -> Json:
        sender = CallSender(self.paid, call)
        with self.meter.admit(call):
            self._reach("before-call", call)
            start = self.log.append(call.started())
            output = self._perform(call, start, lambda: sender.during(perform))
            ended = CallEnded(call=start, turn=call.is_turn, output=output, **self._charge(call, output))
        if sender.has_recovered:
            ended.recovered = True
        self._reach("before-commit", call)
        with self.log.db.transaction() if call.write else nullcontext():
            if call.write:
                call.write()
            if call.is_lasting and not call.is_lasting(output):
                Inbox(self.log.db).delete_of_call(self.log.assignment, call.key)
                self.log.append(ended)
            else:
                self._recorded.add(call.key)
                self.log.append_result(call.key, ended, call.turn_id)
        self._reach("before-checkpoint", call)
        return output

    def _charge(self, call: Call, output: Json) -> Json:
        """Count what a call used, and return the fields of `CallEnded` that say so."""
        if call.kind != "model":
            return {"tokens": 0, "cost": 0.0}
        usage = Usage(**output["usage"])
        charge = self.meter.charge(call, usage)
        from_cache = {"cached_tokens": usage.cached, "cache_saving": charge.cache_saving}
        return {"tokens": usage.total, "cost": charge.cost} | (from_cache if any(from_cache.values()) else {})

    def _perform(self, call: Call, start: int, perform: Callable[[], Json]) -> Json:
        """Perform a call with its time limit and retries, and return its output as it may be stored."""

        def try_once() -> Json:
            return self._await_model(start, perform) if call.kind == "model" else self._await_tool(call, perform)

        def log_retry(error: str, wait: float) -> None:
            self.log.append(CallRetried(call=start, error=error, wait=wait))

        answered_before = self._answered[call.name]
        try:
            output: Json = self.log.db.mask(with_retries(try_once, self.retries, self.stop, log_retry))
        except Stopped:
            raise  # the call stays open in the log, which is how an interruption shows
        except Exception as error:
            self.log.append(CallFailed(call=start, error=clean(str(error))))
            self._detect_outage(call.name, error, others_ended=self._answered[call.name] > answered_before)
            raise
        self._answered[call.name] += 1
        self._unanswered[call.name] = 0
        return output

    def _await_tool(self, call: Call, perform: Callable[[], Json]) -> Json:
        try:
            output: Json = clean_json(self.stop.wait_for(perform, self.meter.timeout + _SLACK["tool"]))
        except TimeoutError:
            raise TransientError(f"{call.name} did not end in time. MAGALLANES_CALL_TIMEOUT sets the wait.") from None
        return output

    def _await_model(self, start: int, perform: Callable[[], Json]) -> Json:
        """Spend the time of all tries on one request, since a slow model is at work and bills for it."""
        timeout = self.meter.timeout
        answer = in_background(perform)
        for waits in range(1, self.retries + 1):
            with suppress(TimeoutError):
                return self.stop.result_of(answer, timeout)
            if not answer.done():  # or the error was the model's own
                self.log.append(CallOverdue(call=start, seconds=waits * timeout))
        try:
            return self.stop.result_of(answer, timeout + _SLACK["model"])
        except TimeoutError:
            raise SlowError("The model did not answer in time. MAGALLANES_CALL_TIMEOUT sets the wait.") from None

    def _detect_outage(self, name: str, error: Exception, others_ended: bool) -> None:
        """Tell a service that fails for everyone from one that fails for a single request."""
        if isinstance(error, AccessError):
            self.outage = error
        elif isinstance(error, TransientError) and not others_ended:
            self._unanswered[name] += 1
            if self._unanswered[name] > 1:
                self.outage = error

    def _reach(self, point: KillPoint, call: Call) -> None:
        if self.kill_switch:
            self.kill_switch.reach(point, call)
