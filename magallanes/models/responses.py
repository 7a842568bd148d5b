"""OpenAI's Responses API: a prompt as a request, and an answer as a reply.

A response is a list of items, which must go back in their order. Each call keeps those that came before it.
"""

from dataclasses import asdict

from pydantic import AliasPath, BaseModel, Field

from magallanes.models.dialect import OUTPUT_ITEMS, Dialect
from magallanes.models.messages import Prompt, Reply, Turn
from magallanes.models.replies import SentCall, read_reply
from magallanes.models.usage import ReportedUsage
from magallanes.text import Json, omitting


def encode(prompt: Prompt, dialect: Dialect, cap: int, effort: str | None) -> Json:
    items = prompt.opening + [item for turn in prompt.turns for item in _encode_turn(turn, dialect)]
    tools = [{"type": "function", **asdict(tool), "strict": False} for tool in prompt.tools]  # or none is optional
    body: Json = {"input": items, "tools": tools, "max_output_tokens": cap}
    body |= dialect.allowed({"tool_choice": "required", "background": True})
    body["store"] = "background" in body
    if effort:
        body["reasoning"] = {"effort": effort}
    return body


def _encode_turn(turn: Turn, dialect: Dialect) -> list[Json]:
    said, *answers = turn.logged()
    items: list[Json] = []
    for sent, call in zip(said.get("tool_calls", []), turn.calls, strict=True):
        *before, own = dialect.allowed(call.provider_fields).get(OUTPUT_ITEMS, [{}])
        items += [*before, own | {"type": "function_call", "call_id": sent["id"], **sent["function"]}]
    items += dialect.allowed(turn.provider_fields).get(OUTPUT_ITEMS, [])
    if turn.content and not any(item.get("type") == "message" for item in items):
        items.insert(0, {"role": "assistant", "content": turn.content})
    if not turn.calls:
        return items + answers
    outputs = [{"call_id": answer["tool_call_id"], "output": answer["content"]} for answer in answers]
    return items + [{"type": "function_call_output"} | output for output in outputs]


class _Part(BaseModel):
    text: str = ""
    refusal: str = ""


class _Message(BaseModel):
    content: list[_Part]


class Response(BaseModel):
    """The parts of a service's answer that are read."""

    output: list[Json]
    why_incomplete: str | None = Field(None, validation_alias=AliasPath("incomplete_details", "reason"))
    usage: ReportedUsage | None = None


def decode(response: Response, prompt: Prompt) -> Reply:
    calls, text = [], ""
    pending: list[Json] = []
    for item in response.output:
        if item.get("type") == "function_call":
            own = omitting(item, "type", "call_id", "name", "arguments")
            calls.append(SentCall(item.get("call_id"), item.get("name"), item.get("arguments"), _kept([*pending, own])))
            pending = []
            continue
        pending.append(item)
        if item.get("type") == "message":
            text += "".join(part.text or part.refusal for part in _Message.model_validate(item).content)
    while pending and pending[-1].get("type") != "message":  # reasoning that led to nothing is refused if it goes back
        pending.pop()
    ending = "length" if response.why_incomplete == "max_output_tokens" else response.why_incomplete
    return read_reply(prompt, text, calls, _kept(pending), ending, response.usage)


def _kept(items: list[Json]) -> Json:
    return {OUTPUT_ITEMS: items} if items else {}
