"""A model's reply as plain data. What is unambiguous is read; what is not carries the reason."""

import json
import re
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage

from magallanes.text import Json, clip, tokens

# Some chat templates open the block themselves, so that the reply only closes it.
_THINKING = re.compile(r"\A\s*(?:<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)|(?![{`\s]).*?</think>)", re.DOTALL)


def read_reply(message: AIMessage, prompt: Json) -> Json:
    """Return `{content, calls, usage}`. Each call has `name` and `args`, and `error` if it cannot be made."""
    content = _THINKING.sub("", message.text).strip()
    calls: list[Json] = [{"name": call["name"], "args": call["args"]} for call in message.tool_calls]
    calls += [_mend(call["name"] or "", call["args"] or "") for call in message.invalid_tool_calls]
    if not calls and (call := _call_in_prose(content, prompt["tools"])):
        content, calls = "", [call]
    if calls and message.response_metadata.get("finish_reason") == "length":
        calls[-1] |= {
            "args": {},
            "error": "The reply was cut off before the arguments ended. Send it shorter.",
        }
    usage: Json = dict(message.usage_metadata or {})  # a service that counts nothing must not switch budgets off
    sent = usage.get("input_tokens") or tokens(prompt)
    received = usage.get("output_tokens") or tokens([content, calls])
    return {
        "content": content,
        "calls": [call | {"args": _unquoted(call, prompt["tools"])} for call in calls],
        "usage": {"input": sent, "output": received, "total": sent + received},
    }


def _mend(name: str, arguments: str) -> Json:
    with suppress(ValueError, RecursionError):
        if isinstance(inner := json.loads(arguments.strip("`")), str):  # encoded twice
            arguments = inner
    objects = _objects(_THINKING.sub("", arguments.strip("`")))
    if len(objects) == 1:
        return {"name": name, "args": objects[0]}
    return {
        "name": name,
        "args": {},
        "error": f"The arguments are not one JSON object: {clip(arguments, 120)}",
    }


def _unquoted(call: Json, tools: list[Json]) -> Json:
    """A list or an object that came as JSON inside a string."""
    args = dict(call["args"])
    for function in (tool["function"] for tool in tools if tool["function"]["name"] == call["name"]):
        for name, schema in function["parameters"].get("properties", {}).items():
            if schema.get("type") in ("array", "object") and isinstance(args.get(name), str):
                with suppress(ValueError, RecursionError):
                    args[name] = json.loads(args[name])
    return args


def _call_in_prose(content: str, tools: list[Json]) -> Json | None:
    """Small models write the call as text: `{"name": ..., "arguments": ...}`, or the arguments alone."""
    if len(objects := _objects(content)) != 1:
        return None
    [found] = objects
    args: Any = next((found[key] for key in ("arguments", "args", "parameters") if key in found), None)
    if isinstance(args, str):
        args = next(iter(_objects(args)), None)
    if isinstance(found.get("name"), str) and isinstance(args, dict):
        return {"name": found["name"], "args": args}
    fitting = [
        tool["name"]
        for tool in (tool["function"] for tool in tools)
        if found and set(tool["parameters"].get("required", [])) <= set(found) <= set(tool["parameters"]["properties"])
    ]
    return {"name": fitting[0], "args": found} if len(fitting) == 1 else None


def _objects(text: str) -> list[Json]:
    """The JSON objects in a text. None at all if one is broken, since a part must not pass for the whole."""
    objects, end = [], 0
    while match := re.compile(r'\{\s*["}]').search(text, end):
        try:
            found, end = json.JSONDecoder(strict=False).raw_decode(text, match.start())
        except (ValueError, RecursionError):
            return []
        objects.append(found)
    return objects
