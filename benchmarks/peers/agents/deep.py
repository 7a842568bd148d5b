"""deepagents with its own middleware, a checkpointer and `durability="sync"`."""

from deepagents import create_deep_agent

from benchmarks.peers.agents import Fetch, saved
from benchmarks.peers.work import Work


def run(name: str, work: Work, fetch: Fetch) -> None:
    saved.invoke(name, lambda chat, saver: create_deep_agent(chat, [fetch], checkpointer=saver), "sync")
