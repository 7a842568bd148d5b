"""Reads tool calls from what a model really sends. What is unambiguous is read; what is not carries the reason."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from magallanes.models.messages import Prompt, Reply, ToolCall, ToolSchema
from magallanes.models.usage import ReportedUsage
from magallanes.text import Json, clip, to_json

CUT_OFF = "The reply was cut off before the arguments ended. Send it shorter."
FILTERED = "The service's content filter blocked this turn."

# Some chat templates open the block themselves, so that the reply only closes it.
_THINKING = re.compile(r"\A\s*(?:<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)|(?![{`\s]).*?</think>)", re.DOTALL)
_OBJECT_START = re.compile(r'\{\s*["}]')
_CALL_ID = re.compile(r"[\w.:-]{1,200}")


@dataclass(frozen=True)
class SentCall:
    """A call as it came, in any API."""

    id: object
    name: object
    arguments: object  # JSON in a string, though some services send the value itself
    provider_fields: Json = field(default_factory=dict)


def read_reply(
    prompt: Prompt, text: str, sent: list[SentCall], fields: Json, ending: str | None, usage: ReportedUsage | None
) -> Reply:
    """Make a reply of what a service sent. `fields` are the provider's own, and `ending` is a chat's finish reason."""
    if ending == "content_filter":
        return Reply.failed(prompt, FILTERED, usage)
    content, calls = without_thinking(text), _read_calls(sent, prompt)
    if not calls and (written := call_in_prose(content, prompt.tools)):
        content, calls = "", [written]
    if calls and ending == "length":
        calls[-1].args, calls[-1].error = {}, CUT_OFF
    reply = Reply.to(prompt, content, calls, usage)
    return reply.model_copy(update={"provider_fields": fields, "is_cut_off": ending == "length"})


def _read_calls(sent: list[SentCall], prompt: Prompt) -> list[ToolCall]:
    used_ids = {call.id for turn in prompt.turns for call in turn.calls}  # some services use one id for every call
    calls = []
    for one in sent:
        arguments = one.arguments or ""
        if not isinstance(arguments, str | dict):
            arguments = to_json(arguments)
        call = read_call(str(one.name or ""), arguments, prompt.tools)
        is_usable = isinstance(one.id, str) and _CALL_ID.fullmatch(one.id) and one.id not in used_ids
        call.id, call.provider_fields = str(one.id) if is_usable else None, one.provider_fields
        used_ids.add(call.id)
        calls.append(call)
    return calls


def without_thinking(text: str) -> str:
    return _THINKING.sub("", text).strip()


def read_call(name: str, arguments: str | Json, tools: list[ToolSchema]) -> ToolCall:
    """Make a call of a name and its arguments, which may be fenced, encoded twice or followed by prose."""
    if isinstance(arguments, str):
        objects = _argument_objects(arguments)
        if len(objects) != 1:
            return ToolCall(name=name, args={}, error=f"The arguments are not one JSON object: {clip(arguments, 120)}")
        [arguments] = objects
    schema = next((tool for tool in tools if tool.name == name), None)
    return ToolCall(name=name, args=_with_values_decoded(arguments, schema) if schema else arguments)


def call_in_prose(content: str, tools: list[ToolSchema]) -> ToolCall | None:
    """Find the call that a small model wrote as text: `{"name": ..., "arguments": ...}`, or the arguments alone."""
    objects = _objects(content)
    if len(objects) != 1:
        return None
    [found] = objects
    arguments: Any = next((found[key] for key in ("arguments", "args", "parameters") if key in found), None)
    if isinstance(arguments, str):
        arguments = next(iter(_objects(arguments)), None)
    if isinstance(found.get("name"), str) and isinstance(arguments, dict):
        return read_call(found["name"], arguments, tools)
    fitting = [tool for tool in tools if found and _takes(tool, set(found))]
    return read_call(fitting[0].name, found, tools) if len(fitting) == 1 else None


def _takes(tool: ToolSchema, names: set[str]) -> bool:
    return set(tool.parameters.get("required", [])) <= names <= set(tool.parameters["properties"])


def _argument_objects(text: str) -> list[Json]:
    if not text.strip():
        return [{}]
    text = text.strip("`")
    with suppress(ValueError, RecursionError):
        decoded = json.loads(text, strict=False)
        if isinstance(decoded, dict):
            return [decoded]
        if isinstance(decoded, str):
            text = decoded
    return _objects(without_thinking(text))


def _with_values_decoded(arguments: Json, schema: ToolSchema) -> Json:
    """Decode each list or object that came as JSON inside a string."""
    decoded = dict(arguments)
    for name, parameter in schema.parameters.get("properties", {}).items():
        if parameter.get("type") in ("array", "object") and isinstance(decoded.get(name), str):
            with suppress(ValueError, RecursionError):
                decoded[name] = json.loads(decoded[name])
    return decoded


def _objects(text: str) -> list[Json]:
    """The JSON objects in a text. None at all if one is broken, since a part must not pass for the whole."""
    objects, end = [], 0
    while match := _OBJECT_START.search(text, end):
        try:
            found, end = json.JSONDecoder(strict=False).raw_decode(text, match.start())
        except (ValueError, RecursionError):
            return []
        objects.append(found)
    return objects
