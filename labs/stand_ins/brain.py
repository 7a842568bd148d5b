"""The extractive model as the brain of the loopback server, so that the chat-completions client has one to talk to."""

import json

from magallanes.checking.rules import check
from magallanes.models.extractive.model import ExtractiveModel
from magallanes.models.messages import Prompt, ToolCall, ToolSchema, Turn
from magallanes.search.ranking import Ranker
from magallanes.text import Json


def tool_call(name: str, args: Json | str) -> Json:
    """An assistant message with one call. A string is sent as it is, valid JSON or not."""
    function = {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)}
    return {"content": None, "tool_calls": [{"id": "call_1", "type": "function", "function": function}]}


def extractive_brain(body: Json) -> Json:
    """Decide as the extractive model does, and judge by the keyless check."""
    prompt = prompt_of(body)
    if prompt.tools[0].name == "submit_verdict":
        support = check(prompt.task["sentence"], prompt.task["passages"], Ranker())
        return tool_call("submit_verdict", {"supported": support.supported, "reason": support.reason})
    call = ExtractiveModel(Ranker()).decide(prompt)
    return tool_call(call.name, call.args)


def prompt_of(body: Json) -> Prompt:
    """Read a request back into the prompt that it was made from."""
    instructions, task, *messages = body["messages"]
    results = {message["tool_call_id"]: message["content"] for message in messages if message["role"] == "tool"}
    turns = []
    for number, message in enumerate((message for message in messages if message["role"] == "assistant"), 1):
        calls = [
            ToolCall(
                name=call["function"]["name"],
                args=json.loads(call["function"]["arguments"]),
                result=json.loads(results[call["id"]]),
            )
            for call in message.get("tool_calls", [])
        ]
        turns.append(Turn(number=number, model=body["model"], content=message["content"] or "", calls=calls))
    tools = [ToolSchema(**tool["function"]) for tool in body["tools"]]
    return Prompt(instructions["content"], json.loads(task["content"]), tools, turns)
