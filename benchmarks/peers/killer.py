"""Starts an agent again and again, and ends each attempt with SIGKILL at a seeded instant.

Attempts are forked from this process, which has done the imports: they would take most of the time.
"""

import gc
import multiprocessing
import os
import random
import sys
import time
from collections.abc import Callable
from pathlib import Path

from langchain_openai import ChatOpenAI

from benchmarks.peers.agents import load
from benchmarks.peers.work import KILLS_FILE, fetched, witness

_KILLS_PER_RUN = 10  # a longer history would slow the peers' checkpoints, and so count against them
_SPREAD = 0.7  # seconds, or about three turns
_PATIENCE = 120


def kill(attempt: Callable[[str], None], run: str, delay: float) -> None:
    """The delay counts from the process's second turn, when its start and its slow first calls are behind it."""
    process = multiprocessing.get_context("fork").Process(target=attempt, args=(run,))
    process.start()
    give_up = time.monotonic() + _PATIENCE
    try:
        while len({turn for pid, turn, _ in fetched(witness(Path(), run)) if pid == process.pid}) < 2:
            process.join(0.02)
            if not process.is_alive() or time.monotonic() > give_up:
                sys.exit("An attempt failed or stalled before it could be killed.")
        process.join(delay)
        if not process.is_alive():
            sys.exit("An attempt ended before it could be killed.")
    finally:
        process.kill()
        killed = time.time()
        process.join()
    with Path(KILLS_FILE).open("a") as file:
        file.write(f"{killed} {time.time()}\n")


def main(agent: str, kills: int, seed: int) -> None:
    attempt, draw = load(agent), random.Random(seed)
    # The client loads much at its first call. Forks must not inherit an open connection.
    ChatOpenAI(model="warm-up", base_url=os.environ["OPENAI_BASE_URL"], default_headers={"Connection": "close"}).invoke(
        "Hi"
    )
    gc.freeze()  # or each fork would copy the whole heap at its first collection
    for first in range(0, kills, _KILLS_PER_RUN):
        run = f"run-{first}"
        for _ in range(min(_KILLS_PER_RUN, kills - first)):
            kill(attempt, run, draw.uniform(0, _SPREAD))
        kill(attempt, run, 0)  # shows what the last kill cost; nothing follows it, so it is not counted


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
