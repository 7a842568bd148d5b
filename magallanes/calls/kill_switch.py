"""The kill switch: a real SIGKILL at a named point of a turn."""

import os
import signal
import threading
from dataclasses import dataclass

from magallanes.calls.ledger import Call, Point
from magallanes.storage.events import EventLog


@dataclass(frozen=True)
class Kill:
    turn: int
    point: Point = "before-call"
    call: str = "model"  # the turn's model call, or its first tool call


class KillSwitch:
    """Fires once in a run's life, so that repeating the very same command continues."""

    def __init__(self, kill: Kill, log: EventLog, turns: int) -> None:
        self.kill, self.log, self.turns = kill, log, turns
        self._armed = all(event.data != vars(kill) for event in log.read("kill"))
        self._turn_of: dict[str | None, int] = {}  # by section
        self._lock = threading.Lock()

    def __call__(self, point: Point, call: Call) -> None:
        section = call.scope.get("section")
        with self._lock:
            if call.turn and point == "before-call":
                self.turns += 1
                self._turn_of[section] = self.turns
        if self._armed and Kill(self._turn_of.get(section, 0), point, call.kind) == self.kill:
            with self.log.db.lock:  # no other section commits between the record and the kill
                self.log.append("kill", vars(self.kill))
                os.kill(os.getpid(), signal.SIGKILL)
