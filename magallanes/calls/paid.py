"""The requests that cost money. Each is sent once: its reply waits in the inbox for whichever attempt needs it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import httpx

from magallanes.calls.call import Call, Meter, Usage
from magallanes.calls.delivery import Delivery, deliver
from magallanes.calls.http import NoReplyError, Reply, Route, send_to_service
from magallanes.calls.relay import Relay
from magallanes.calls.stop import StopSignal
from magallanes.errors import BusyError, SlowError
from magallanes.storage.events import EventLog
from magallanes.storage.inbox import Inbox, PaidRequest, request_lock

T = TypeVar("T")

_LOOK = 0.2  # seconds between looks at the stop signal


class Sender:
    """Sends requests as they are, and keeps nothing. That is how it goes outside a run."""

    allowance: int | None = None  # the budget's cap on the reply that was last asked for or collected

    def collect(self, part: str = "") -> Reply | None:
        """The reply to this request if it was sent before. One that is still under way is waited for."""
        return None

    def admit(self) -> int | None:
        """Have the budget admit one more request to a model, and return the most tokens that its reply may take."""
        return None

    def send(self, request: httpx.Request, seconds: float, part: str = "", stored_by: str | None = None) -> Reply:
        return send_to_service(request, seconds)

    def send_with(self, client: Callable[[], T]) -> T:
        """Let someone else's client send the request. Its reply cannot be kept, but its loss is counted."""
        return client()

    def discard(self, billed: Usage | None = None) -> None:
        """Drop the last reply, which is of no use, so that the request can be sent anew."""

    def lose(self) -> None:
        """Count the last request as one whose reply will never come."""

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


_current: ContextVar[Sender] = ContextVar("sender")


def current_sender() -> Sender:
    """The sender of the call that this thread performs. Models and search services get it here."""
    return _current.get(Sender())


class PaidRequests:
    """What all the paid requests of one attempt share."""

    def __init__(self, log: EventLog, meter: Meter, stop: StopSignal) -> None:
        self.db, self.thread_id, self.assignment = log.db, log.thread_id, log.assignment
        self.meter, self.stop = meter, stop
        self.relay: Relay | None = None
        self.calls = Inbox(log.db).calls(log.assignment)  # the keys of all that may have a request in the inbox
        self.check_route = cache(Route.to)

    @contextmanager
    def through(self, relay: Relay | None) -> Iterator[None]:
        self.relay = relay
        try:
            yield
        finally:
            if relay:
                relay.close(self.stop.abandons)


class CallSender(Sender):
    """Sends the requests of one call, through the inbox."""

    def __init__(self, requests: PaidRequests, call: Call) -> None:
        self._requests, self._call, self._inbox = requests, call, Inbox(requests.db)
        self._sent: set[int] = set()
        self._last: PaidRequest | None = None
        self.has_recovered = False  # a reply that an earlier attempt had asked for

    def during(self, work: Callable[[], T]) -> T:
        """Do the call's work, on a thread of its own."""
        _current.set(self)
        return work()

    def collect(self, part: str = "") -> Reply | None:
        if self._call.key not in self._requests.calls:
            return None
        earlier = self._inbox.find(self._requests.assignment, self._call.key, part)
        if not (earlier and (earlier := self._once_ended(earlier)) and earlier.body):
            return None
        self._last, self.allowance = earlier, earlier.allowance
        self.has_recovered |= earlier.id not in self._sent
        return Reply(200, earlier.body.encode())

    def admit(self) -> int | None:
        self.allowance = self._requests.meter.allowance(self._call)
        return self.allowance

    def send(self, request: httpx.Request, seconds: float, part: str = "", stored_by: str | None = None) -> Reply:
        self._requests.check_route(request.url)  # a wrong variable is named here, since the relay has nobody to tell
        relay = self._requests.relay
        is_relayed = relay is not None and relay.is_working
        opened = self._open(part)
        delivery = Delivery(opened.id, request, seconds, stored_by)
        try:
            reply = relay.deliver(delivery) if relay and is_relayed else deliver(self._requests.db, delivery)
        except NoReplyError as error:
            if not error.was_sent:
                self._inbox.delete(opened.id)
            elif kept := self.collect(part):  # the relay may have died between its commit and its answer
                return kept
            raise
        if reply.status != 200:
            self._once_ended(opened)
        return reply

    def send_with(self, client: Callable[[], T]) -> T:
        self.collect()
        self.admit()
        opened = self._open("")
        try:
            return client()
        except SlowError:
            self._count_as_lost(opened)
            raise
        except Exception:
            self._inbox.delete(opened.id)
            raise

    def discard(self, billed: Usage | None = None) -> None:
        if self._last:
            self._drop(self._last, billed)

    def lose(self) -> None:
        if self._last:
            self._count_as_lost(self._last)

    def sleep(self, seconds: float) -> None:
        self._requests.stop.sleep_through_grace(seconds)

    def _open(self, part: str) -> PaidRequest:
        call = self._call
        self.sleep(0)
        size = call.size if call.model else 0
        self._requests.calls.add(call.key)
        self._last = self._inbox.open(self._requests.thread_id, call.key, part, call.model, size, self.allowance or 0)
        self._sent.add(self._last.id)
        return self._last

    def _once_ended(self, request: PaidRequest) -> PaidRequest | None:
        """Wait until nobody is sending a request, and return it if it has a reply. If it was lost, count it."""
        while True:
            with suppress(BusyError), self._requests.db.exclusive(request_lock(request.id), _LOOK):
                ended = self._inbox.get(request.id)
                if ended and ended.body is None:
                    self._count_as_lost(ended)
                    return None
                return ended
            self.sleep(0)

    def _count_as_lost(self, request: PaidRequest) -> None:
        self._drop(request, Usage.of(request.prompt, 0) if request.model else None, unseen=request.allowance)

    def _drop(self, request: PaidRequest, billed: Usage | None, unseen: int = 0) -> None:
        with self._requests.db.transaction():
            self._inbox.delete(request.id)
            if billed:
                self._requests.meter.waste(self._call, billed, unseen)
        self._last, self.has_recovered = None, False
