"""Makes a brain's message into a chat completion: counted, and cut at the request's cap."""

import uuid

from labs.stand_ins.model_requests import Request, tokens
from labs.stand_ins.model_rules import Json, reply_cap


def completion(request: Request, reply: Json) -> Json:
    """The reply's own `usage` overrides the counts. Tokens that it adds are reasoning, which uses up the cap first."""
    message: Json = {"role": "assistant", "content": None, **reply}
    finish_reason = message.pop("finish_reason", "tool_calls" if message.get("tool_calls") else "stop")
    stated = message.pop("usage", {})
    visible = tokens(message)
    usage = {"prompt_tokens": request.prompt_tokens, "completion_tokens": visible} | stated
    usage.setdefault("total_tokens", usage["prompt_tokens"] + usage["completion_tokens"])
    cap = reply_cap(request.body)
    if cap and usage["completion_tokens"] > cap:
        excess = usage["completion_tokens"] - cap
        message, finish_reason = _cut(message, max(1 - excess / visible, 0)), "length"
        usage = _at_cap(usage, cap)
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(request.received),
        "model": request.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason, "logprobs": None}],
        "usage": usage,
    }


def _cut(message: Json, share: float) -> Json:
    """Keep this share of what the model wrote, in the order in which it wrote it."""
    texts = {name: message[name] for name in ("reasoning_content", "content") if isinstance(message.get(name), str)}
    calls = message.get("tool_calls") or []
    written = [*texts.values(), *(str(call["function"]["arguments"]) for call in calls)]
    room = int(sum(map(len, written)) * share)
    kept = {name: value for name, value in message.items() if name != "tool_calls"}
    for name, text in texts.items():
        kept[name] = text[:room]
        room -= len(kept[name])
    for call in calls:
        if room:
            arguments = str(call["function"]["arguments"])[:room]
            kept.setdefault("tool_calls", []).append(call | {"function": call["function"] | {"arguments": arguments}})
            room -= len(arguments)
    return kept


def _at_cap(usage: Json, cap: int) -> Json:
    capped = usage | {"completion_tokens": cap, "total_tokens": usage["prompt_tokens"] + cap}
    details = usage.get("completion_tokens_details", {})
    if details.get("reasoning_tokens", 0) > cap:
        capped["completion_tokens_details"] = details | {"reasoning_tokens": cap}
    return capped
