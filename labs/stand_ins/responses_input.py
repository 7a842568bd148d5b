"""Reads a request to the Responses API as the chat request that says the same."""

from labs.stand_ins.model_rules import Json

_SAME_IN_BOTH = ("model", "parallel_tool_calls", "stream", "temperature", "tool_choice", "top_p")


def as_chat(sent: Json) -> Json:
    """Reasoning items and `strict` have no place in the chat form, and are left out."""
    body = {name: sent[name] for name in _SAME_IN_BOTH if name in sent}
    body["messages"] = _messages(sent)
    if sent.get("tools"):
        body["tools"] = [_nested(tool) for tool in sent["tools"]]
    if isinstance(sent.get("tool_choice"), dict):
        body["tool_choice"] = _nested(sent["tool_choice"])
    if sent.get("max_output_tokens") is not None:
        body["max_completion_tokens"] = sent["max_output_tokens"]
    if effort := (sent.get("reasoning") or {}).get("effort"):
        body["reasoning_effort"] = effort
    return body


def items_of(sent: Json) -> list[Json]:
    """The request's input as items, each with its type."""
    items = [{"role": "user", "content": sent["input"]}] if isinstance(sent["input"], str) else sent["input"]
    return [{"type": "message"} | item for item in items]


def text_of(content: str | list[Json] | None) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or part.get("refusal") or "" for part in content)
    return content or ""


def _nested(tool: Json) -> Json:
    function = {"name": tool["name"]} | {name: tool[name] for name in ("description", "parameters") if name in tool}
    return {"type": "function", "function": function}


def _messages(sent: Json) -> list[Json]:
    messages: list[Json] = [{"role": "system", "content": sent["instructions"]}] if sent.get("instructions") else []
    for item in items_of(sent):
        if item["type"] == "message":
            messages.append({"role": item["role"], "content": text_of(item["content"])})
        elif item["type"] == "function_call_output":
            messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": text_of(item["output"])})
        elif item["type"] == "function_call":
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            function = {"name": item["name"], "arguments": item["arguments"]}
            call = {"id": item["call_id"], "type": "function", "function": function}
            messages[-1].setdefault("tool_calls", []).append(call)
    return messages
