"""Tools given from Python."""

import json

import pytest
from langchain_core.tools import tool
from pydantic import BaseModel

import magallanes
from labs.stand_ins.brain import extractive_brain, tool_call
from magallanes import InputError

BRIEF = "Who commanded the Victoria?"


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "elcano.md").write_text("# Elcano\n\nElcano commanded the Victoria.")
    return tmp_path / "elcano.md"


def results(body):
    return [json.loads(message["content"]) for message in body["messages"] if message["role"] == "tool"]


def offered(body):
    return {tool["function"]["name"] for tool in body["tools"]}


def test_tools_are_added_and_swapped_between_turns(server, notes):
    calls, heard = [], []

    def tide(port: str) -> str:
        """The tide at a port."""
        calls.append("tide")
        raise ValueError(f"no table for {port}")

    def buscar(query: str) -> dict:
        """Search the archive."""
        calls.append("buscar")
        return {"hits": []}

    def brain(body):
        heard.extend(results(body))
        return tool_call("tide", {"port": "Cebu"}) if "tide" in offered(body) else extractive_brain(body)

    server.brain = brain
    done = magallanes.research(BRIEF, [notes], model="mock", tools=lambda: [buscar] if calls else [tide])
    assert (done.status, calls) == ("done", ["tide", "buscar"])
    assert heard[0]["error"] == "tide failed: ValueError: no table for Cebu"


def test_what_is_not_a_tool_is_refused(notes):
    def leer(doc_id: str) -> str:
        """Read."""

    def buscar(words: str) -> str:
        """Search."""

    for tools in ("calculator", [3], [lambda: 1], [leer], [buscar], None):
        with pytest.raises(InputError):
            magallanes.research(BRIEF, [notes], tools=tools)


def test_a_callers_buscar_is_not_sent_an_argument_that_it_lacks(database_url, notes):
    class Query(BaseModel, extra="forbid"):
        query: str

    asked = []

    @tool(args_schema=Query)
    def buscar(query: str) -> dict:
        """Search the archive."""
        asked.append(query)
        return {"hits": []}

    magallanes.research(BRIEF, [notes], tools=[buscar])
    assert BRIEF in asked
