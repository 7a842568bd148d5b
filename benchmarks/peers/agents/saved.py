"""How every peer is run: on PostgresSaver, and resumed with `None`, since a second brief would start it over."""

import os
from collections.abc import Callable
from typing import Any

from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres import PostgresSaver

from benchmarks.peers.work import BRIEF


def invoke(run: str, build: Callable[[ChatOpenAI, PostgresSaver], Any], durability: str | None) -> None:
    config: Any = {"configurable": {"thread_id": run}, "recursion_limit": 100_000}
    with PostgresSaver.from_conn_string(os.environ["MAGALLANES_DATABASE_URL"]) as saver:
        saver.setup()
        graph = build(ChatOpenAI(model=run, base_url=os.environ["OPENAI_BASE_URL"]), saver)
        start = None if saver.get_tuple(config) else {"messages": [("user", BRIEF)]}
        graph.invoke(start, config, durability=durability)
