"""A tool is one file."""

import json
import re
import sys
from pathlib import Path

import pytest

import magallanes
import magallanes.tools
from labs.stand_ins.brain import extractive_brain, tool_call
from magallanes.tools.catalogue import built_in_tools

MANUAL = Path(__file__).parents[2] / "docs" / "extending.md"


@pytest.fixture
def example_tool(tmp_path, monkeypatch):
    """The manual's example, as one more module of the package."""
    (tmp_path / "leagues.py").write_text(re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.S)[1])
    monkeypatch.setattr(magallanes.tools, "__path__", [*magallanes.tools.__path__, str(tmp_path)])
    built_in_tools.cache_clear()
    yield
    built_in_tools.cache_clear()
    del sys.modules["magallanes.tools.leagues"]


def test_the_manuals_tool_is_offered_checked_and_run(example_tool, server, corpus):
    calls = [tool_call("leagues_to_km", {"leagues": leagues}) for leagues in (-1, 100)]

    def brain(body):
        is_offered = any(tool["function"]["name"] == "leagues_to_km" for tool in body["tools"])
        return calls.pop(0) if calls and is_offered else extractive_brain(body)

    server.brain = brain
    assert magallanes.research("How long is the strait?", [corpus], model="m").status == "done"
    refused, converted = (json.loads(request.body["messages"][-1]["content"]) for request in server.requests[2:4])
    assert refused["error"].startswith("Wrong arguments. leagues:")
    assert converted["km"] == 555.6
