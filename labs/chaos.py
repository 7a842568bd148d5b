"""SIGKILL at seeded random instants, with the model server's own record of requests as the witness."""

import argparse
import bisect
import functools
import json
import math
import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg

from labs import BRIEFS, CORPUS, fleet
from labs.harness import KILLED, Sandbox, postgres, sandbox, show
from labs.stand_ins.analyst import analyst_brain
from labs.stand_ins.forwarding import forwarding_brain
from labs.stand_ins.model_server import Brain, ModelServer, Request
from magallanes.errors import MagallanesError
from magallanes.settings import EXTRACTIVE, load_settings
from magallanes.text import Json

PHASES = ("start_up", "research", "dependent", "review", "publishing", "exit")
COLUMNS = ("runs", "same_report", "kills", *PHASES, "cut_off", "sent_late", "answer_lost", "produced_twice")
_PATIENCE = 600  # seconds before a process counts as hung

_RESULTS = """
    SELECT call.data->>'type', call.data->>'key'
    FROM magallanes.all_events result JOIN magallanes.all_events call ON call.id = (result.data->>'call')::bigint
    WHERE result.kind = 'result' AND result.data->>'reused' IS NULL ORDER BY result.id
"""
_MILESTONES = "SELECT at, kind, data FROM magallanes.all_events WHERE kind IN ('plan', 'section') ORDER BY id"
_OTHER_CLIENTS = """
    SELECT FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
"""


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

    def settle(self) -> None:
        """A statement that a killed process had sent may still commit."""
        _wait(lambda: not self.rows(_OTHER_CLIENTS))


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
        self, server: str, brief: str, latency: float, brain: Brain = analyst_brain, model: str = "stand-in"
    ) -> None:
        self.server, self.brief, self.latency, self.model = server, brief, latency, model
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
            ModelServer(lambda body: self._reply(json.dumps(body)), self.latency) as server,
            sandbox(self.server, server.env) as box,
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
        deaths: list[tuple[list[Request], int, set[str], float]] = []
        with self.trial(concurrency) as trial:
            for instant in instants:
                since, attempts = len(trial.server.requests), trial.attempts()
                with trial.box.start(*trial.command) as process:
                    self._await(instant, trial, process, since)
                    process.kill()
                    killed = time.time()
                if process.returncode != KILLED:
                    break
                trial.settle()
                tally.update(["kills", self._phase(trial, attempts)])
                torn |= trial.report() not in (None, self.report)
                ledger = {key for (key,) in trial.rows("SELECT key FROM magallanes.all_ledger")}
                committed = {request for key, request in self.request_of.items() if key in ledger}
                deaths.append((trial.requests(since), len(trial.server.requests), committed, killed))
            with trial.box.start(*trial.command) as process:
                _wait(lambda: process.poll() is not None)
            tally["same_report"] = int(process.returncode == 0 and trial.report() == self.report and not torn)
            twice = set()
            for made, end, committed, killed in deaths:
                later = {request.key for request in trial.requests(end)}
                repeated = [request for request in made if request.key in later]
                tally["cut_off"] += any(request.status is None for request in repeated)
                # The kernel takes tens of ms to close a killed process's socket, and a reply can be sent into it.
                sent = [request.answered or 0 for request in repeated if request.status == 200]
                tally["sent_late"] += any(at > killed for at in sent)
                tally["answer_lost"] += any(at <= killed for at in sent)
                twice |= committed & later
            tools = Counter(key for kind, key in trial.rows(_RESULTS) if kind == "tool")
            tally["produced_twice"] = len(twice) + sum(times > 1 for times in tools.values())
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


def measure(campaign: Campaign, seed: int, kills: int, per_run: int, jobs: int) -> list[Json]:
    """Half of the kills at each concurrency. A run that ends before its last kill is made up for by another."""
    totals: dict[int, Counter[str]] = {1: Counter(), 4: Counter()}

    def run(number: int, concurrency: int) -> Counter[str]:
        tally = campaign.run(concurrency, campaign.instants(f"{seed}/{concurrency}/{number}", per_run))
        print(f"Run {number} at concurrency {concurrency}: {dict(+tally)}", file=sys.stderr)
        return tally

    with ThreadPoolExecutor(jobs) as pool:
        while batch := sorted(
            (total["runs"] + number + 1, concurrency)
            for concurrency, total in totals.items()
            for number in range(math.ceil((kills / 2 - total["kills"]) / per_run))
        ):
            for (_, concurrency), tally in zip(batch, pool.map(lambda job: run(*job), batch), strict=True):
                totals[concurrency].update(tally)
    return [{"concurrency": it} | {name: total[name] for name in COLUMNS} for it, total in totals.items()]


def storm(args: argparse.Namespace) -> None:
    blows = ["kills", "freezes"] * math.ceil(args.runs / 20) + ["restarts"] * math.ceil(args.runs / 50)
    try:
        row = fleet.weather(args.runs, args.workers, blows, args.seed, args.latency)
    except MagallanesError as error:
        sys.exit(f"Error: {error}")
    show([row], args.json)
    if not fleet.survived(row):
        sys.exit("Error: a run was lost, differs from the control, had two writers or repeated committed work.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m labs.chaos", description=__doc__)
    parser.add_argument("--kills", type=int, default=200, help="at least this many in all (default: 200)")
    parser.add_argument("--per-run", type=int, default=10, help="kills in each run (default: 10)")
    parser.add_argument("--seed", type=int, default=1519)
    parser.add_argument("--latency", type=float, help="seconds that a reply takes (default: 1, or 0.1 with --workers)")
    parser.add_argument("--jobs", type=int, default=5, help="runs at once (default: 5)")
    parser.add_argument("--model", default=EXTRACTIVE, help="a model of the configured service (default: a script)")
    parser.add_argument("--workers", type=int, help="instead, kill and freeze this many workers, and restart Postgres")
    parser.add_argument("--runs", type=int, default=100, help="runs for the workers to do (default: 100)")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    if args.latency is None:
        args.latency = 1.0 if args.workers is None else 0.1
    if args.workers is not None:
        if args.workers < 2 or args.runs < 1 or not 0 <= args.latency <= 1 or args.model != EXTRACTIVE:
            parser.error("--workers must be at least 2, with --runs at least 1, --latency from 0 to 1 and no --model")
        storm(args)
        return
    if min(args.kills, args.jobs) < 1 or args.per_run < 2 or not 0 <= args.latency <= 60:
        parser.error("--kills and --jobs must be at least 1, --per-run at least 2, and --latency from 0 to 60")
    try:
        model = () if args.model == EXTRACTIVE else (forwarding_brain(load_settings()), args.model)
        with postgres() as server:
            campaign = Campaign(server, (BRIEFS / "voyage.md").read_text(), args.latency, *model)
            rows = measure(campaign, args.seed, args.kills, args.per_run, args.jobs)
    except MagallanesError as error:
        sys.exit(f"Error: {error}")
    show(rows, args.json)
    if any(row["same_report"] < row["runs"] or row["produced_twice"] for row in rows):
        sys.exit("Error: a run's report differs from the control's, or a committed result was produced twice.")


if __name__ == "__main__":
    main()
