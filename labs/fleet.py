"""Many runs on a few workers, while workers are killed and frozen, Postgres restarts and the model fails."""

import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from labs.harness import sandbox
from labs.stand_ins.model_server import HANG, Fault, Hang, ModelServer
from labs.worker_pool import QUESTIONS, WorkerPool, brain, worker_pool
from magallanes.storage.server.launcher import EmbeddedServer
from magallanes.text import Json

Worker = subprocess.Popen[bytes]

BLOWS = ("kills", "freezes", "restarts")
_FAULTS: dict[str, Fault | Hang] = {"429": Fault(429, retry_after=0.2), "500": Fault(500), "hangs": HANG}
_IMPATIENT = {"MAGALLANES_LEASE": "3", "MAGALLANES_CALL_TIMEOUT": "1"}

# Postgres itself signs each event with the connection that wrote it.
_SIGN = "ALTER TABLE magallanes.all_events ADD COLUMN writer int DEFAULT pg_backend_pid()"
_TWO_WRITERS = """
    SELECT DISTINCT thread_id FROM magallanes.all_events
    WHERE kind IN ('attempt', 'call', 'result', 'retry', 'failure', 'section', 'publish')
    GROUP BY thread_id, attempt HAVING count(DISTINCT writer) > 1
"""
_RESULTS = """
    SELECT result.thread_id, call.data->>'type', call.data->>'key', extract(epoch FROM result.at)::float
    FROM magallanes.all_events result JOIN magallanes.all_events call ON call.id = (result.data->>'call')::bigint
    WHERE result.kind = 'result' AND result.data->>'reused' IS NULL ORDER BY result.id
"""
_AT_WORK = """
    SELECT substring(application_name FROM '^Process (\\d+)')::int, thread_id, attempt
    FROM magallanes.all_runs JOIN magallanes.all_events USING (owner, thread_id, attempt)
    JOIN pg_stat_activity ON pid = writer WHERE status = 'running' AND kind = 'attempt' ORDER BY 1
"""


class Storm:
    """Blows are tied to progress and not to the clock, and fall on workers that hold a run."""

    def __init__(self, pool: WorkerPool, model: ModelServer, postgres: EmbeddedServer, seed: int) -> None:
        self.pool, self.model, self.postgres, self.seed = pool, model, postgres, seed
        self.draw = random.Random(seed)
        self.tally: Counter[str] = Counter()
        self.questions: dict[str, str] = {}
        self._asked: Counter[str] = Counter()
        self._hung: set[str] = set()  # runs; a request that hangs twice would rightly pause its run
        self._frozen: dict[Worker, tuple[str, int]] = {}

    def rage(self, runs: int, workers: int, blows: Sequence[str], fault_rate: float) -> None:
        self.pool.rows(_SIGN)
        for _ in range(workers):
            self.pool.start_worker()
        self.questions = {f"run-{number}": QUESTIONS[number % len(QUESTIONS)] for number in range(runs)}
        for question in QUESTIONS[:runs]:
            self.pool.run(_control(question), question)
        self.model.brain = lambda body: self._unreliable(body, fault_rate)
        pending = self._schedule(runs, blows)
        for name, question in self.questions.items():
            self.pool.submit(name, question)
            self._strike(pending)
        for done in range(runs):
            if not self.pool.until(lambda: self._strike(pending) > done):  # noqa: B023
                break

    def verdict(self) -> Json:
        states = self.pool.states("run-")
        query = "SELECT thread_id, (body::jsonb - 'origin')::text FROM magallanes.all_reports ORDER BY version"
        reports = {name: body.replace(f'"{name}"', '"MODEL"') for name, body in self.pool.rows(query)}
        attempts = "SELECT count(*) FROM magallanes.all_runs WHERE attempt > 1"
        return {
            "runs": len(self.questions),
            "done": sum(state == "done" for state in states.values()),
            "same_report": sum(reports.get(name) == reports[_control(asked)] for name, asked in self.questions.items()),
            "two_writers": len(self.pool.rows(_TWO_WRITERS)),
            "produced_twice": self._produced_twice(),
            "sent_twice": self._sent_twice(),
            "resumed": self.pool.rows(attempts)[0][0],
            **{name: self.tally[name] for name in (*BLOWS, "woke_late", *_FAULTS)},
        }

    def _schedule(self, runs: int, blows: Sequence[str]) -> list[tuple[int, str]]:
        """Each blow, with the number of runs that are done before it."""
        marks = sorted(self.draw.randrange(max(1, runs * 9 // 10 - 1)) for _ in blows)
        return list(zip(marks, self.draw.sample(blows, len(blows)), strict=True))

    def _strike(self, pending: list[tuple[int, str]]) -> int:
        """Deal the next blow if it is due, and return how many runs are done."""
        self._thaw()
        done = list(self.pool.states("run-").values()).count("done")
        targets = self._at_work() if pending and pending[0][0] <= done else {}
        if targets:
            blow, worker = pending.pop(0)[1], self.draw.choice(list(targets))
            print(f"{done} runs done. Next of the {blow}.", file=sys.stderr)
            self.tally[blow] += 1
            if blow == "kills":
                self.pool.kill(worker)
                self.pool.start_worker()
            elif blow == "freezes":
                worker.send_signal(signal.SIGSTOP)
                self._frozen[worker] = targets[worker]
            else:
                self.postgres.stop()
                time.sleep(1)
                self.postgres.url()
        return done

    def _at_work(self) -> dict[Worker, tuple[str, int]]:
        awake = {worker.pid: worker for worker in self.pool.workers if worker not in self._frozen}
        return {awake[pid]: (name, attempt) for pid, name, attempt in self.pool.rows(_AT_WORK) if pid in awake}

    def _thaw(self) -> None:
        """Wake a frozen worker at the worst moment: once another has taken its run over."""
        for worker, (name, attempt) in list(self._frozen.items()):
            [(now, status)] = self.pool.rows(
                "SELECT attempt, status FROM magallanes.all_runs WHERE thread_id = %s", name
            )
            if now > attempt or status == "done" or len(self._frozen) == len(self.pool.workers):
                self.tally["woke_late"] += now > attempt
                worker.send_signal(signal.SIGCONT)
                del self._frozen[worker]

    def _unreliable(self, body: Json, rate: float) -> Json | Fault | Hang:
        name = body["model"]
        self._asked[name] += 1
        draw = random.Random(f"{self.seed}/{name}/{self._asked[name]}")
        if draw.random() >= rate:
            return brain(body)
        fault = draw.choice(list(_FAULTS))
        if fault == "hangs":
            if name in self._hung:
                return brain(body)
            self._hung.add(name)
        self.tally[fault] += 1
        return _FAULTS[fault]

    def _sent_twice(self) -> int:
        """Requests that arrived again, other than after a fault."""
        arrivals = [(request.body["model"], request.key) for request in self.model.requests]
        return len(arrivals) - len(set(arrivals)) - sum(self.tally[fault] for fault in _FAULTS)

    def _produced_twice(self) -> int:
        """Results that were logged twice, and requests that reached the model after their result was committed."""
        results = self.pool.rows(_RESULTS)
        twice = {call for call, times in Counter((name, key) for name, _, key, _ in results).items() if times > 1}
        commits: dict[str, list[tuple[str, float]]] = defaultdict(list)
        for name, kind, key, at in results:
            if kind == "model":
                commits[name].append((key, at))
        arrivals: dict[str, dict[str, float]] = defaultdict(dict)  # in order of first arrival, with the last time
        for request in self.model.requests:
            arrivals[request.body["model"]][request.key] = request.received
        for name, made in commits.items():  # one section makes one call at a time, so the orders agree
            pairs = zip(made, arrivals[name].values(), strict=False)
            twice |= {(name, key) for (key, committed), received in pairs if received > committed}
        return len(twice)


def _control(question: str) -> str:
    return f"control-{QUESTIONS.index(question)}"


def weather(runs: int, workers: int, blows: Sequence[str], seed: int, latency: float, fault_rate: float = 0.1) -> Json:
    """One storm, on a Postgres of its own, and the counts that it leaves."""
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="magallanes-lab-"))
        postgres = stack.enter_context(EmbeddedServer(Path(home)))
        model = stack.enter_context(ModelServer(brain, latency))
        box = stack.enter_context(sandbox(postgres.url(), model.env | _IMPATIENT))
        storm = Storm(stack.enter_context(worker_pool(box)), model, postgres, seed)
        storm.rage(runs, workers, blows, fault_rate)
        return storm.verdict()


def survived(row: Json) -> bool:
    return bool(row["runs"] == row["done"] == row["same_report"] and not row["two_writers"] + row["produced_twice"])
