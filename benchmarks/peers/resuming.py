"""From the start of a process to its first new call, with Postgres already up."""

import statistics
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack

from benchmarks.peers.agents import TEXTBOOK
from benchmarks.peers.rig import AGENT, RUN, rig
from benchmarks.peers.script import reply, turn_of
from benchmarks.peers.table import Row, against
from benchmarks.peers.work import Work
from labs.harness import Sandbox
from labs.stand_ins.model_rules import Fault
from labs.stand_ins.model_server import ModelServer
from magallanes.errors import MagallanesError
from magallanes.text import Json

_WORK = Work(sections=5)
_STUCK = 17  # the turn that the model never answers, halfway through
_ROUNDS = 5
_PATIENCE = 300


def measure(server: str, agents: Sequence[str]) -> list[Row]:
    """The agents take turns, so that a change in the machine's load reaches them all."""
    with ExitStack() as stack:
        rigs = {agent: stack.enter_context(rig(server, _WORK)) for agent in agents}
        _, *resumes = [{agent: _until_stuck(agent, *rigs[agent]) for agent in agents} for _ in range(1 + _ROUNDS)]
    seconds = {agent: statistics.median(it[agent] for it in resumes) for agent in agents}
    return [Row("Seconds to the first new call on resume", seconds, 2, against(seconds, TEXTBOOK, "textbook", 1))]


def _until_stuck(agent: str, box: Sandbox, model: ModelServer) -> float:
    """Kill the agent at the stuck turn, and then fail that request, so that no relay keeps it for the next process."""
    was_killed = threading.Event()

    def brain(body: Json) -> Json | Fault:
        if turn_of(_WORK, body) != _STUCK:
            return reply(_WORK, body)
        was_killed.wait()
        return Fault(500)

    model.brain = brain
    try:
        return _seconds_to_stuck_turn(agent, box, model)
    finally:
        was_killed.set()


def _seconds_to_stuck_turn(agent: str, box: Sandbox, model: ModelServer) -> float:
    since, launch = len(model.requests), time.time()
    with box.start(agent, RUN, module=AGENT) as process:
        while process.poll() is None and time.time() < launch + _PATIENCE:
            time.sleep(0.05)
            if model.requests[since:] and turn_of(_WORK, (last := model.requests[-1]).body) == _STUCK:
                time.sleep(0.2)  # for the checkpoints that are written in the background
                return last.received - launch
    raise MagallanesError(f"{agent} never reached turn {_STUCK + 1}.")
