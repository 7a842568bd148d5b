"""Throughput of one worker and of several, and what a run costs Postgres in writes, connections and processor time.

Linux only: the processor time of Postgres comes from /proc.
"""

import argparse
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from labs.harness import postgres, relay_of, sandbox, show
from labs.stand_ins.model_server import ModelServer
from labs.worker_pool import QUESTIONS, WorkerPool, brain, worker_pool
from magallanes.text import Json

_OTHERS = """
    SELECT pid FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
"""
_COUNTERS = """
    SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint, (pg_current_wal_insert_lsn() - '0/0')::float / 1000,
           pg_database_size(current_database())::float / 1000
"""
_SPAN = """
    SELECT extract(epoch FROM max(at) - min(at) FILTER (WHERE kind = 'attempt'))::float
    FROM magallanes.all_events WHERE starts_with(thread_id, 'run-')
"""
_ATTEMPTS = "SELECT sum(attempt) FROM magallanes.all_runs WHERE starts_with(thread_id, 'run-')"


def postgres_seconds(pool: WorkerPool) -> float:
    """Processor time of the whole server: its first process, the children that ended and those that live."""
    [(checkpointer,)] = pool.rows("SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
    ticks = 0
    for pid in [_stat(checkpointer)[1], *(pid for (pid,) in pool.rows("SELECT pid FROM pg_stat_activity"))]:
        ticks += sum(map(int, _stat(pid)[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def _stat(pid: object) -> list[str]:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:  # it has just ended, and its parent has its time
        return []


@dataclass
class Peaks:
    runs: int = 0  # at work at once
    connections: int = 0
    megabytes: float = 0  # of the workers and their relays


def drain(pool: WorkerPool, prefix: str, patience: float) -> Peaks:
    """Wait until these runs are done, and return the most that was seen meanwhile."""
    peaks = Peaks()

    def done() -> bool:
        states = list(pool.states(prefix).values())
        peaks.connections = max(peaks.connections, len(pool.rows(_OTHERS)))
        if states.count("running") > peaks.runs or not peaks.megabytes:
            peaks.runs, peaks.megabytes = states.count("running"), _megabytes(pool)
        return set(states) == {"done"}

    if not pool.until(done, pause=1, patience=patience):
        raise SystemExit("Error: the workers did not finish. Try fewer --runs.")
    return peaks


def _megabytes(pool: WorkerPool) -> float:
    """The memory of the workers and their relays, with shared pages counted once."""
    pids = [worker.pid for worker in pool.workers]
    kilobytes = 0
    for pid in [*pids, *filter(None, map(relay_of, pids))]:
        with suppress(OSError, IndexError):  # a relay ends with its run
            kilobytes += int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return kilobytes / 1000


def measure(server: str, workers: int, each: int, latency: float) -> Json:
    """Every worker gets the same questions' worth of work, after a first run that loads its imports."""
    with ModelServer(brain, latency) as model, sandbox(server, model.env) as box, worker_pool(box) as pool:
        for _ in range(workers):
            pool.start_worker()
        while not _all_at_work(pool, workers):
            pass
        runs, asked = workers * each, len(model.requests)
        [before], processor = pool.rows(_COUNTERS), postgres_seconds(pool)
        for number in range(runs):
            pool.submit(f"run-{number}", QUESTIONS[number // workers % len(QUESTIONS)])
        peaks = drain(pool, "run-", patience=120 + each * (10 * latency + workers))
        [after], [(seconds,)] = pool.rows(_COUNTERS), pool.rows(_SPAN)
        [(attempts,)] = pool.rows(_ATTEMPTS)
        sent = [(request.body["model"], request.key) for request in model.requests[asked:]]
        commits, wal, stored = ((new - old) / runs for old, new in zip(before, after, strict=True))
        return {
            "workers": workers,
            "runs": runs,
            "runs_a_minute": round(runs / seconds * 60, 1),
            "peak_runs": peaks.runs,
            "peak_connections": peaks.connections,
            "mb_a_worker": round(peaks.megabytes / workers),
            "attempts_a_run": round(attempts / runs, 2),
            "sent_twice": len(sent) - len(set(sent)),
            "model_calls_a_run": round(len(sent) / runs, 1),
            "commits_a_run": round(commits),
            "wal_kb_a_run": round(wal),
            "stored_kb_a_run": round(stored),
            "postgres_ms_a_run": round((postgres_seconds(pool) - processor) / runs * 1000),
            "load": round(os.getloadavg()[0], 1),
        }


def _all_at_work(pool: WorkerPool, workers: int) -> bool:
    """One round of warming up. Return whether all the workers held a run at once."""
    prefix, busiest = f"warm-{time.monotonic_ns()}-", [0]
    for number in range(workers):
        pool.submit(f"{prefix}{number}", QUESTIONS[0])

    def done() -> bool:
        states = list(pool.states(prefix).values())
        busiest.append(states.count("running"))
        return set(states) == {"done"}

    if not pool.until(done, pause=0.5, patience=120 + 5 * workers):
        raise SystemExit("Error: the workers did not start.")
    return max(busiest) >= workers


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.workers", description=__doc__)
    parser.add_argument("--workers", type=int, default=4, help="compared with one (default: 4)")
    parser.add_argument("--runs", type=int, default=6, help="for each worker (default: 6)")
    parser.add_argument("--latency", type=float, default=0.5, help="seconds that a reply takes (default: 0.5)")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    if min(args.workers, args.runs) < 1 or not 0 <= args.latency <= 60:
        parser.error("--workers and --runs must be at least 1, and --latency from 0 to 60")
    with postgres() as server:
        rows = [measure(server, workers, args.runs, args.latency) for workers in (1, args.workers)]
    show([row | {"speed_up": round(row["runs_a_minute"] / rows[0]["runs_a_minute"], 2)} for row in rows], args.json)


if __name__ == "__main__":
    main()
