"""The extractive model as the brain of the loopback server, so that ChatOpenAI has something to talk to."""

import json

from magallanes.checking.rules import check
from magallanes.models.extractive.model import decide
from magallanes.search.ranking import Ranker
from magallanes.text import Json


def tool_call(name: str, args: Json | str) -> Json:
    """An assistant message with one call. A string is sent as it is, valid JSON or not."""
    function = {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)}
    return {"content": None, "tool_calls": [{"id": "call_1", "type": "function", "function": function}]}


def extractive_brain(body: Json) -> Json:
    if body["tools"][0]["function"]["name"] == "submit_verdict":
        task = json.loads(body["messages"][1]["content"])
        verdict = check(task["sentence"], task["passages"], Ranker())
        return tool_call("submit_verdict", {"supported": verdict.supported, "reason": verdict.reason})
    return tool_call(*decide(body, Ranker()))
