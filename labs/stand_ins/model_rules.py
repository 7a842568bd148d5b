"""The requests that OpenAI's chat completions refuse, and the errors that they answer with."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

Json = dict[str, Any]

PARAMETERS = frozenset(CompletionCreateParamsStreaming.__annotations__)
ROLES = ("system", "developer", "user", "assistant", "tool", "function")
TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
REASONING_MODEL = re.compile(r"o\d|gpt-5(?!.*-chat)")
MAX_CALL_ID = 40


@dataclass(frozen=True)
class Fault:
    """An error reply. `retry_after` is in seconds."""

    status: int
    message: str = ""
    code: str | None = None
    retry_after: float | None = None
    param: str | None = None

    def body(self) -> Json:
        if self.status >= 500:
            kind = "server_error"
        elif self.status == 429:
            kind = "insufficient_quota" if self.code == "insufficient_quota" else "requests"
        else:
            kind = "invalid_request_error"
        message = self.message or f"The request failed with status {self.status}."
        return {"error": {"message": message, "type": kind, "param": self.param, "code": self.code}}


def _invalid(param: str, problem: str, code: str | None = None) -> Fault:
    return Fault(400, f"Invalid '{param}': {problem}", code, param=param)


def _empty(param: str) -> Fault:
    return _invalid(param, "empty array. Expected an array with minimum length 1.", "empty_array")


def objections(body: Json, prompt_tokens: int, context_tokens: int) -> Iterator[Fault]:
    """OpenAI's objections. Only the first is read, so each check may rely on those before it."""
    try:
        yield from _parameter_faults(body)
        yield from _tool_faults(body.get("tools"), body.get("tool_choice"))
        for index, message in enumerate(body["messages"]):
            yield from _message_faults(message, f"messages[{index}]")
        yield from _pairing_faults(body["messages"])
        wanted = prompt_tokens + (body.get("max_completion_tokens") or body.get("max_tokens") or 0)
    except KeyError as missing:
        yield Fault(400, f"Missing required parameter: {missing}.", "missing_required_parameter")
    except (TypeError, AttributeError) as error:
        yield Fault(400, f"Invalid type: {error}.", "invalid_type")
    else:
        if wanted > context_tokens:
            text = (
                f"This model's maximum context length is {context_tokens} tokens. However, your messages "
                f"resulted in {wanted} tokens. Please reduce the length of the messages."
            )
            yield Fault(400, text, "context_length_exceeded", param="messages")


def _parameter_faults(body: Json) -> Iterator[Fault]:
    for name in sorted(body.keys() - PARAMETERS):
        yield Fault(400, f"Unknown parameter: '{name}'.", "unknown_parameter", param=name)
    if not body["messages"]:
        yield _empty("messages")
    if body.get("stream"):
        yield _invalid("stream", "this stand-in does not stream.", "unsupported_value")
    if REASONING_MODEL.match(body["model"]) and body.get("temperature") not in (None, 1):
        text = (
            f"Unsupported value: 'temperature' does not support {body['temperature']} with this model. "
            "Only the default (1) value is supported."
        )
        yield Fault(400, text, "unsupported_value", param="temperature")
    for name in ("tool_choice", "parallel_tool_calls"):
        if body.get(name) is not None and body.get("tools") is None:
            yield _invalid(name, f"'{name}' is only allowed when 'tools' are specified.")


def _tool_faults(tools: list[Json] | None, choice: Json | str | None) -> Iterator[Fault]:
    if tools == []:
        yield _empty("tools")
    names = [tool["function"]["name"] for tool in tools or ()]
    for index, name in enumerate(names):
        yield from _name_faults(name, f"tools[{index}].function.name")
    if isinstance(choice, dict):
        if (name := choice["function"]["name"]) not in names:
            yield _invalid("tool_choice", f"no function named '{name}' was specified in 'tools'.")
    elif choice not in (None, "none", "auto", "required"):
        yield _invalid("tool_choice", "supported values are 'none', 'auto' and 'required'.", "invalid_value")


def _name_faults(name: str, param: str) -> Iterator[Fault]:
    if not TOOL_NAME.fullmatch(name):
        yield _invalid(param, f"string does not match pattern '^{TOOL_NAME.pattern}$'.", "invalid_value")


def _message_faults(message: Json, param: str) -> Iterator[Fault]:
    if message["role"] not in ROLES:
        yield _invalid(f"{param}.role", f"supported values are {ROLES}.", "invalid_value")
    calls = message.get("tool_calls")
    if calls == []:
        yield _empty(f"{param}.tool_calls")
    if message.get("content") is None and not calls:
        yield _invalid(f"{param}.content", "expected a string, got null.")
    for index, call in enumerate(calls or ()):
        where = f"{param}.tool_calls[{index}]"
        if len(call["id"]) > MAX_CALL_ID:
            problem = f"string too long. Expected a string with maximum length {MAX_CALL_ID}."
            yield _invalid(f"{where}.id", problem, "string_above_max_length")
        if any(call["id"] == earlier["id"] for earlier in message["tool_calls"][:index]):
            yield _invalid(f"{where}.id", f"duplicate value '{call['id']}'.")
        yield from _name_faults(call["function"]["name"], f"{where}.function.name")
        if not isinstance(call["function"]["arguments"], str):
            yield _invalid(f"{where}.function.arguments", "expected a string.", "invalid_type")


def _pairing_faults(messages: list[Json]) -> Iterator[Fault]:
    waiting: list[str] = []
    for index, message in enumerate(messages):
        if message["role"] != "tool":
            if waiting:
                break
            waiting = [call["id"] for call in message.get("tool_calls") or ()]
        elif message["tool_call_id"] in waiting:
            waiting.remove(message["tool_call_id"])
        else:
            problem = "messages with role 'tool' must be a response to a preceding message with 'tool_calls'."
            yield _invalid(f"messages[{index}].role", problem)
    if waiting:
        text = (
            "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
            "'tool_call_id'. The following tool_call_ids did not have response messages: "
        )
        yield Fault(400, text + ", ".join(waiting), param="messages")
