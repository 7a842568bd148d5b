"""The agent of LangGraph's tutorial: MessagesState, ToolNode and PostgresSaver."""

from functools import partial
from typing import Any

from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from benchmarks.peers.agents import Fetch, saved
from benchmarks.peers.work import Work


def with_defaults(name: str, work: Work, fetch: Fetch) -> None:
    saved.invoke(name, partial(_graph, fetch), None)


def at_its_best(name: str, work: Work, fetch: Fetch) -> None:
    saved.invoke(name, partial(_graph, fetch), "sync")


def _graph(fetch: Fetch, chat: ChatOpenAI, saver: PostgresSaver) -> Any:
    model = chat.bind_tools([fetch])
    builder = StateGraph(MessagesState)
    builder.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", ToolNode([fetch]))
    builder.add_edge(START, "agent").add_conditional_edges("agent", tools_condition).add_edge("tools", "agent")
    return builder.compile(checkpointer=saver)
