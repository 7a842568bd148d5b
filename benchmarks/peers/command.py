"""The `magallanes` command against itself and against bare Python. The peers have no sections and no command."""

import functools
import json
import os
import statistics
import subprocess
import sys
import time

from benchmarks.peers.agents import OURS
from benchmarks.peers.rig import CACHED, RUN
from benchmarks.peers.table import Goal, Row
from labs import CORPUS
from labs.harness import sandbox
from labs.lab_user import answers, listing
from labs.stand_ins.brain import extractive_brain
from labs.stand_ins.model_server import ModelServer

_SECTIONS, _LATENCY = 12, 0.5
_PAIRS, _ROUNDS = 3, 15


def concurrency(server: str) -> list[Row]:
    """Real research on the labs' corpus, with the plan, the checks and the summary."""
    command = ("run", listing(list(answers(_SECTIONS))), "--source", CORPUS, "--model", RUN)
    reply = functools.cache(lambda body: extractive_brain(json.loads(body)))

    def seconds(at_once: int, latency: float) -> tuple[float, float]:
        with (
            ModelServer(lambda body: reply(json.dumps(body)), latency) as model,
            sandbox(server, model.env | CACHED) as box,
        ):
            launch = time.time()
            box.run(*command, "--concurrency", at_once)
            end = time.time()
        return end - model.requests[0].received, end - launch

    seconds(4, 0)  # works out the replies, so that each then takes the latency and no more
    pairs = [(*seconds(1, _LATENCY), *seconds(4, _LATENCY)) for _ in range(_PAIRS)]
    one, whole_one, four, whole_four = map(statistics.median, zip(*pairs, strict=True))
    return [
        Row(f"Seconds for {_SECTIONS} sections, 4 at once", {OURS: four}, 1, Goal(one, four, "1 / 4", 3.2, floor=True)),
        Row("  1 at once", {OURS: one}, 1),
        Row("  4 at once, with start-up", {OURS: whole_four}, 1, Goal(whole_one, whole_four, "1 / 4")),
    ]


def help_page() -> list[Row]:
    rounds = [(_milliseconds("-m", "magallanes", "--help"), _milliseconds("-c", "pass")) for _ in range(_ROUNDS)]
    ours, bare = map(statistics.median, zip(*rounds, strict=True))
    return [Row("ms for --help", {OURS: ours}, 0, Goal(ours, bare, f"ours / bare Python's {bare:.0f}", 15))]


def _milliseconds(*args: str) -> float:
    launch = time.perf_counter()
    subprocess.run([sys.executable, *args], env=os.environ | CACHED, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - launch) * 1000
