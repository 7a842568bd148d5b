"""The extractive model as the brain of the loopback server, so that the chat-completions client has one to talk to."""

import json
from collections.abc import Iterable

from magallanes.checking.rules import check
from magallanes.models.extractive.model import decide
from magallanes.models.messages import Prompt, ToolCall, ToolSchema, Turn
from magallanes.models.tasks import JudgedSentence, JudgeTask
from magallanes.search.ranking import Ranker
from magallanes.text import Json


def tool_call(name: str, args: Json | str) -> Json:
    """An assistant message with one call. A string is sent as it is, valid JSON or not."""
    return tool_calls([(name, args)])


def tool_calls(calls: Iterable[tuple[str, Json | str]]) -> Json:
    """An assistant message with a call for each name and its arguments."""
    written = []
    for number, (name, args) in enumerate(calls, 1):
        function = {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)}
        written.append({"id": f"call_{number}", "type": "function", "function": function})
    return {"content": None, "tool_calls": written}


def extractive_brain(body: Json) -> Json:
    """Decide as the extractive model does, judge by the keyless check, and leave compaction to relevance."""
    prompt = prompt_of(body)
    if prompt.tools[0].name == "submit_verdict":
        task = JudgeTask(**prompt.task)
        return tool_call("submit_verdict", {"rulings": [_ruling(task, sentence) for sentence in task.sentences]})
    if prompt.tools[0].name == "submit_notes":
        return tool_call("submit_notes", {"notes": ""})
    if prompt.tools[0].name == "ping":  # from `magallanes doctor`
        return tool_call("ping", prompt.task)
    return tool_calls((call.name, call.args) for call in decide(prompt, Ranker()))


def turns_left(body: Json) -> int:
    """What a section's request last says of the turns that are left."""
    prompt = prompt_of(body)
    return max(int(prompt.task["turns_left"]) - len(prompt.turns), 0)


def _ruling(task: JudgeTask, sentence: JudgedSentence) -> Json:
    if sentence.place == "label" and not sentence.cites:
        return {"number": sentence.number, "verdict": "connective"}
    support = check(sentence.text, [task.passages[cite] for cite in sentence.cites], Ranker())
    verdict = "fact" if support.supported else "unsupported"
    return {"number": sentence.number, "verdict": verdict, "reason": support.reason}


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
