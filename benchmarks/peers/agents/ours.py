"""Magallanes through its public interface: the real graph, ledger, notes and event log."""

import sys

from langgraph.checkpoint.postgres import PostgresSaver

from benchmarks.peers.agents import Fetch
from benchmarks.peers.work import BRIEF, SOURCE, Work
from magallanes import research


def run(name: str, work: Work, fetch: Fetch) -> None:
    PostgresSaver.delete_thread = lambda *_: None  # a finished run would prune its checkpoints
    result = research(BRIEF, [SOURCE], model=name, concurrency=work.concurrency, tools=[fetch])
    if result.status != "done":
        sys.exit(f"The run is {result.status}. {result.reason}")
