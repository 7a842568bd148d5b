"""The kill switch: a real SIGKILL at a named point of a turn."""

import os
import signal
import threading
from dataclasses import dataclass

from magallanes.calls.call import Call
from magallanes.events import CallKind, KillFired, KillPoint
from magallanes.plan import SectionPlan
from magallanes.storage.events import EventLog


@dataclass(frozen=True)
class Kill:
    """Where to kill the process."""

    turn: int
    point: KillPoint = "before-call"
    call: CallKind = "model"  # the turn's model call, or its first tool call


class KillSwitch:
    """Fires once in a run's life, so that repeating the very same command continues."""

    def __init__(self, kill: Kill, log: EventLog, turns: int) -> None:
        self._kill, self._log, self._turns = kill, log, turns
        self._event = KillFired(turn=kill.turn, point=kill.point, call=kill.call)
        self._armed = self._event not in log.events(KillFired)
        self._turn_of: dict[SectionPlan | None, int] = {}
        self._lock = threading.Lock()

    def reach(self, point: KillPoint, call: Call) -> None:
        """Count the turns as they begin, and kill the process if this is the place."""
        with self._lock:
            if call.is_turn and point == "before-call":
                self._turns += 1
                self._turn_of[call.section] = self._turns
        if self._armed and Kill(self._turn_of.get(call.section, 0), point, call.kind) == self._kill:
            with self._log.db.lock:  # no other section commits between the record and the kill
                self._log.append(self._event)
                os.kill(os.getpid(), signal.SIGKILL)
