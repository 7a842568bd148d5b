"""One assignment, run undisturbed as the control, and then again with kills. The model server is the witness."""

import bisect
import functools
import json
import os
import random
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import psycopg

from labs import CORPUS
from labs.harness import KILLED, Sandbox, relay_of, sandbox
from labs.stand_ins.analyst import analyst_brain
from labs.stand_ins.model_server import Brain, ModelServer, Request
from magallanes.errors import MagallanesError

PHASES = ("start_up", "research", "dependent", "review", "publishing", "exit")
VICTIMS = ("process", "group", "all")
_PATIENCE = 600  # seconds before a process counts as hung

_RESULTS = """
    SELECT call.data->>'type', call.data->>'key'
    FROM magallanes.all_events result JOIN magallanes.all_events call ON call.id = (result.data->>'call')::bigint
    WHERE result.kind = 'result' AND result.data->>'reused' IS NULL ORDER BY result.id
"""
_MILESTONES = "SELECT at, kind, data FROM magallanes.all_events WHERE kind IN ('plan', 'section') ORDER BY id"
_CONNECTIONS = "SELECT FROM pg_stat_activity WHERE starts_with(application_name, 'Process {pid} ')"


@dataclass(frozen=True)
class Conditions:
    latency: float  # seconds for a reply
    victim: str = "process"
    api: str = "chat"
    relay: bool = True

    @property
    def env(self) -> dict[str, str]:
        return {"MAGALLANES_API": self.api, "MAGALLANES_RELAY": str(self.relay)}

    @property
    def relay_survives(self) -> bool:
        return self.relay and self.victim != "all"

    def kill(self, process: subprocess.Popen[bytes]) -> None:
        relay = relay_of(process.pid) if self.victim == "all" else None
        with suppress(ProcessLookupError):
            if self.victim == "process":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
            if relay:
                os.kill(relay, signal.SIGKILL)


@dataclass(frozen=True)
class Death:
    at: float
    requests: list[Request]  # of the attempt that was killed
    next_request: int  # the place in the server's record where later attempts begin
    committed: set[str]  # the requests whose results were in the ledger


@dataclass
class Trial:
    """One assignment in an empty database, with a model server of its own."""

    box: Sandbox
    server: ModelServer
    sql: psycopg.Connection[Any]  # not a Database, which would create the schema before the first process can
    command: tuple[object, ...]

    def requests(self, since: int = 0) -> list[Request]:
        """Without those refused for a parameter, which reach no model."""
        return [request for request in self.server.requests[since:] if request.status != 400]

    def asked(self) -> int:
        return len({request.key for request in self.requests()})

    def rows(self, query: str) -> list[Any]:
        try:
            return self.sql.execute(query).fetchall()
        except psycopg.errors.UndefinedTable:
            return []

    def attempts(self) -> int:
        return len(self.rows("SELECT FROM magallanes.all_events WHERE kind = 'attempt'"))

    def done(self) -> list[Any]:
        return self.rows("SELECT updated FROM magallanes.all_runs WHERE status = 'done'")

    def report(self) -> bytes | None:
        path = self.box.folder / "report.md"
        return path.read_bytes() if path.exists() else None

    def settle(self, pid: int) -> None:
        """A statement that a killed process had sent may still commit. Its relay is not waited for."""
        _wait(lambda: not self.rows(_CONNECTIONS.format(pid=pid)))


@dataclass(frozen=True)
class Instant:
    """Tied to progress and not to the clock, so that a slow or resumed process is hit where a fast one is."""

    phase: str
    request: int  # research: how many different requests have arrived
    share: float  # how far into the start-up, the turn or the publishing


@dataclass(frozen=True)
class Stretch:
    """The control's time from one plan or written section to the next."""

    phase: str
    start: float
    end: float


class Campaign:
    """Runs the control once, then compares killed runs with it."""

    def __init__(
        self, server: str, brief: str, conditions: Conditions, brain: Brain = analyst_brain, model: str = "stand-in"
    ) -> None:
        self.server, self.brief, self.conditions, self.model = server, brief, conditions, model
        self._reply = functools.cache(lambda body: brain(json.loads(body)))  # the same reply to the same request
        with self.trial(1) as control:
            launch = time.time()
            control.box.run(*control.command)
            requests, milestones = control.requests(), control.rows(_MILESTONES)
            keys = [key for kind, key in control.rows(_RESULTS) if kind == "model"]
            self.request_of = {key: request.key for key, request in zip(keys, requests, strict=True)}
            self.report, self.stretches = control.report(), _stretches(requests[0].received, milestones)
            arrivals = [request.received for request in requests]
            self.marks = [launch, *(at for at in arrivals if at < self.stretches[-1].end), self.stretches[-1].end]
            self.start_up = self.marks[1] - launch
            self.publishing = control.done()[0][0].timestamp() - (requests[-1].answered or 0)

    @contextmanager
    def trial(self, concurrency: int) -> Iterator[Trial]:
        command = ("run", self.brief, "--source", CORPUS, "--model", self.model, "--out", "report.md")
        with (
            ModelServer(lambda body: self._reply(json.dumps(body)), self.conditions.latency) as server,
            sandbox(self.server, server.env | self.conditions.env) as box,
            psycopg.connect(box.url, autocommit=True) as sql,
        ):
            yield Trial(box, server, sql, (*command, "--concurrency", concurrency))

    def instants(self, seed: str, kills: int) -> list[Instant]:
        """One each in a start-up, a review, a dependent section and publishing, and the rest anywhere between."""
        draw, instants = random.Random(seed), []
        brief = [[it for it in self.stretches if it.phase == phase] for phase in ("review", "dependent")]
        aimed = [draw.choice(stretches) for stretches in brief if stretches]
        anywhere = [Stretch("research", self.marks[1], self.marks[-1])] * kills
        for time_ in sorted(draw.uniform(it.start, it.end) for it in (aimed + anywhere)[: kills - 2]):
            request = bisect.bisect(self.marks, time_) - 1
            instants.append(Instant("research", request, (time_ - self.marks[request]) / self._turn(request)))
        instants.append(Instant("publishing", len(self.request_of), draw.random()))
        place = draw.choice([0, draw.randrange(len(instants))])  # the first start also migrates and indexes
        instants.insert(place, Instant("start_up", 0, draw.random()))
        return instants

    def run(self, concurrency: int, instants: list[Instant]) -> Counter[str]:
        """Kill one run at each instant, let it finish, and count."""
        tally, torn = Counter(runs=1), False
        deaths: list[Death] = []
        with self.trial(concurrency) as trial:
            for instant in instants:
                since, attempts = len(trial.server.requests), trial.attempts()
                with trial.box.start(*trial.command) as process:
                    self._await(instant, trial, process, since)
                    self.conditions.kill(process)
                    killed = time.time()
                if process.returncode != KILLED:
                    break
                trial.settle(process.pid)
                tally.update(["kills", self._phase(trial, attempts)])
                torn |= trial.report() not in (None, self.report)
                ledger = {key for (key,) in trial.rows("SELECT key FROM magallanes.all_ledger")}
                committed = {request for key, request in self.request_of.items() if key in ledger}
                deaths.append(Death(killed, trial.requests(since), len(trial.server.requests), committed))
            with trial.box.start(*trial.command) as process:
                _wait(lambda: process.poll() is not None)
            tally["same_report"] = int(process.returncode == 0 and trial.report() == self.report and not torn)
            tally.update(_repeats(trial, deaths))
        return tally

    def _turn(self, request: int) -> float:
        return self.marks[request + 1] - self.marks[request]

    def _await(self, instant: Instant, trial: Trial, process: subprocess.Popen[bytes], since: int) -> None:
        def until(condition: Callable[[], object]) -> None:
            _wait(lambda: process.poll() is not None or condition())

        launch = time.time()
        if instant.phase == "start_up":
            time.sleep(instant.share * self.start_up)
        elif instant.phase == "research":
            until(lambda: trial.requests(since) and trial.asked() >= instant.request)
            if made := trial.requests(since):
                self.start_up = made[0].received - launch  # it follows the machine's load
            time.sleep(instant.share * self._turn(instant.request))
        else:
            attempts = trial.attempts()
            until(lambda: len({it.key for it in trial.requests() if it.answered}) >= instant.request)
            until(lambda: trial.attempts() > attempts and len(trial.rows(_MILESTONES)) >= len(self.stretches))
            time.sleep(instant.share * self.publishing)

    def _phase(self, trial: Trial, attempts: int) -> str:
        """Where a kill really landed, going by what it left in the database."""
        if trial.done():
            return "exit"
        if trial.attempts() == attempts:
            return "start_up"
        passed = len(trial.rows(_MILESTONES))
        return self.stretches[passed].phase if passed < len(self.stretches) else "publishing"


def _repeats(trial: Trial, deaths: list[Death]) -> Counter[str]:
    """Count what was at stake in each kill, and what was done again."""
    tally = Counter(sent_twice=len(trial.requests()) - trial.asked())
    asked_after_commit = set()
    for death in deaths:
        tally["in_flight"] += sum(not request.answered or request.answered > death.at for request in death.requests)
        later = {request.key for request in trial.requests(death.next_request)}
        repeated = [request for request in death.requests if request.key in later]
        tally["cut_off"] += any(request.status is None for request in repeated)
        # The kernel takes tens of ms to close a killed process's socket, and a reply can be sent into it.
        sent = [request.answered or 0 for request in repeated if request.status == 200]
        tally["sent_late"] += any(at > death.at for at in sent)
        tally["answer_lost"] += any(at <= death.at for at in sent)
        asked_after_commit |= death.committed & later
    tools = Counter(key for kind, key in trial.rows(_RESULTS) if kind == "tool")
    tally["produced_twice"] = len(asked_after_commit) + sum(times > 1 for times in tools.values())
    return tally


def _stretches(start: float, milestones: list[Any]) -> list[Stretch]:
    stretches: list[Stretch] = []
    dependent: set[str] = set()
    for at, kind, data in milestones:
        if kind == "plan":
            dependent = {section["id"] for section in data["topics"] if section.get("needs")}
            phase = "review" if stretches else "research"
        else:
            phase = "dependent" if data["section"] in dependent else "research"
        stretches.append(Stretch(phase, stretches[-1].end if stretches else start, at.timestamp()))
    return stretches


def _wait(condition: Callable[[], object]) -> None:
    give_up = time.monotonic() + _PATIENCE
    while not condition():
        if time.monotonic() > give_up:
            raise MagallanesError(f"A run made no progress for {_PATIENCE} seconds.")
        time.sleep(0.005)
