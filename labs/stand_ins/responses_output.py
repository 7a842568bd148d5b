"""Writes a chat completion as the response that says the same."""

import base64
import hashlib
import uuid

from labs.stand_ins.model_requests import Request
from labs.stand_ins.model_rules import Fault, Json
from labs.stand_ins.responses_input import text_of

_DIGITS = 32  # that the ids of a response and of its items have in common
_UNFINISHED = {"length": "max_output_tokens", "content_filter": "content_filter"}


def started(request: Request) -> Json:
    """A new response that has no output yet."""
    echoed = {"background": False, "store": True, "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return {name: request.sent.get(name, default) for name, default in echoed.items()} | {
        "id": f"resp_{uuid.uuid4().hex}",
        "object": "response",
        "created_at": int(request.received),
        "model": request.sent["model"],
        "status": "queued",
        "error": None,
        "incomplete_details": None,
        "output": [],
        "usage": None,
    }


def finished(response: Json, completion: Json, key: str, is_encrypted: bool) -> Json:
    """Call ids are made from the request's `key`, so that they differ within a run and not between equal runs."""
    [choice] = completion["choices"]
    message, reason = choice["message"], _UNFINISHED.get(choice["finish_reason"])
    status, stem = "incomplete" if reason else "completed", response["id"][-_DIGITS:]
    output: list[Json] = [{"type": "reasoning", "id": f"rs_{stem}", "summary": []}]
    if is_encrypted:
        thought = message.get("reasoning_content") or ""
        output[0]["encrypted_content"] = _sealed(f"rs_{stem}", base64.b64encode(thought.encode()).decode())
    if parts := _parts(message):
        output.append({"type": "message", "id": f"msg_{stem}", "role": "assistant", "status": status, "content": parts})
    for position, call in enumerate(message.get("tool_calls") or ()):
        ids = {"id": f"fc_{stem}{position:02d}", "call_id": f"call_{key[:22]}{position:02d}"}
        output.append({"type": "function_call", "status": status} | ids | call["function"])
    details = {"reason": reason} if reason else None
    return response | {"status": status, "incomplete_details": details, "output": output, "usage": _usage(completion)}


def failed(response: Json, fault: Fault) -> Json:
    usual = "server_error" if fault.status >= 500 else "rate_limit_exceeded" if fault.status == 429 else None
    error = {"code": fault.code or usual or "invalid_prompt", "message": fault.body()["error"]["message"]}
    return response | {"status": "failed", "error": error}


def reasoning_id(item_id: str) -> str:
    """The id of the reasoning item that came before this message or call."""
    return f"rs_{item_id.partition('_')[2][:_DIGITS]}"


def is_intact(reasoning: Json) -> bool:
    """Whether a reasoning item's encrypted content is the one that was given out with its id."""
    content: str = reasoning["encrypted_content"]
    return content == _sealed(reasoning["id"], content.partition("-")[2])


def _sealed(item_id: str, payload: str) -> str:
    return f"{hashlib.sha256(f'{item_id} {payload}'.encode()).hexdigest()}-{payload}"


def _parts(message: Json) -> list[Json]:
    if message.get("refusal"):
        return [{"type": "refusal", "refusal": message["refusal"]}]
    text = text_of(message["content"])
    return [{"type": "output_text", "text": text, "annotations": []}] if text else []


def _usage(completion: Json) -> Json:
    usage = completion["usage"]
    return {
        "input_tokens": usage["prompt_tokens"],
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0} | usage.get("prompt_tokens_details", {}),
        "output_tokens": usage["completion_tokens"],
        "output_tokens_details": {"reasoning_tokens": 0} | usage.get("completion_tokens_details", {}),
        "total_tokens": usage["total_tokens"],
    }
