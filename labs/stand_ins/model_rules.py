"""The requests that OpenAI's chat completions refuse, and the errors that they answer with."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

PARAMETERS = frozenset({
    "audio", "frequency_penalty", "function_call", "functions", "logit_bias", "logprobs", "max_completion_tokens",
    "max_tokens", "messages", "metadata", "modalities", "model", "moderation", "n", "parallel_tool_calls", "prediction",
    "presence_penalty", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "reasoning_effort",
    "response_format", "safety_identifier", "seed", "service_tier", "stop", "store", "stream", "stream_options",
    "temperature", "tool_choice", "tools", "top_logprobs", "top_p", "user", "verbosity", "web_search_options",
})  # fmt: skip
ROLES = ("system", "developer", "user", "assistant", "tool", "function")
TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
REASONING_MODEL = re.compile(r"o\d|gpt-[56](?!.*-chat)")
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


@dataclass(frozen=True)
class Raw:
    """An answer in a shape that is not OpenAI's. Bytes are sent as they are, and anything else as JSON."""

    status: int
    content: object
    retry_after: float | None = None

    def body(self) -> object:
        return self.content


def invalid(param: str, problem: str, code: str | None = None) -> Fault:
    return Fault(400, f"Invalid '{param}': {problem}", code, param=param)


def empty(param: str) -> Fault:
    return invalid(param, "empty array. Expected an array with minimum length 1.", "empty_array")


def first_objection(objections: Iterator[Fault]) -> Fault | None:
    """Only the first is read, so each check may rely on those before it."""
    try:
        return next(objections, None)
    except KeyError as missing:
        return Fault(400, f"Missing required parameter: {missing}.", "missing_required_parameter")
    except (TypeError, AttributeError) as error:
        return Fault(400, f"Invalid type: {error}.", "invalid_type")


def chat_faults(body: Json, extra_parameters: Set[str]) -> Iterator[Fault]:
    yield from unknown_faults(body, PARAMETERS | extra_parameters)
    if not body["messages"]:
        yield empty("messages")
    if REASONING_MODEL.match(body["model"]) and "max_tokens" in body:
        text = (
            "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
        )
        yield Fault(400, text, "unsupported_parameter", param="max_tokens")
    yield from option_faults(body)
    for index, message in enumerate(body["messages"]):
        yield from _message_faults(message, f"messages[{index}]")
    yield from _pairing_faults(body["messages"])


def unknown_faults(fields: Json, known: Set[str], prefix: str = "") -> Iterator[Fault]:
    for name in sorted(fields.keys() - known):
        yield Fault(400, f"Unknown parameter: '{prefix}{name}'.", "unknown_parameter", param=prefix + name)


def option_faults(body: Json) -> Iterator[Fault]:
    """What both APIs refuse, given the request in chat form."""
    if body.get("stream"):
        yield invalid("stream", "this stand-in does not stream.", "unsupported_value")
    if REASONING_MODEL.match(body["model"]) and body.get("temperature") not in (None, 1):
        text = (
            f"Unsupported value: 'temperature' does not support {body['temperature']} with this model. "
            "Only the default (1) value is supported."
        )
        yield Fault(400, text, "unsupported_value", param="temperature")
    if (cap := reply_cap(body)) is not None and cap < 1:
        yield invalid("max_tokens", f"integer below minimum value. Expected a value >= 1, but got {cap} instead.")
    for name in ("tool_choice", "parallel_tool_calls"):
        if body.get(name) is not None and body.get("tools") is None:
            yield invalid(name, f"'{name}' is only allowed when 'tools' are specified.")
    yield from _tool_faults(body.get("tools"), body.get("tool_choice"))


def reply_cap(body: Json) -> int | None:
    cap: int | None = body.get("max_completion_tokens", body.get("max_tokens"))
    return cap


def overflow(prompt_tokens: int, cap: int | None, context_tokens: int) -> Fault | None:
    """The prompt and the longest reply that was allowed must fit together."""
    wanted = prompt_tokens + (cap or 0)
    if wanted <= context_tokens:
        return None
    problem = f"your messages resulted in {wanted} tokens. Please reduce the length of the messages."
    if cap:
        problem = (
            f"you requested {wanted} tokens ({prompt_tokens} in the messages, {cap} in the completion). "
            "Please reduce the length of the messages or completion."
        )
    text = f"This model's maximum context length is {context_tokens} tokens. However, {problem}"
    return Fault(400, text, "context_length_exceeded", param="messages")


def _tool_faults(tools: list[Json] | None, choice: Json | str | None) -> Iterator[Fault]:
    if tools == []:
        yield empty("tools")
    names = [tool["function"]["name"] for tool in tools or ()]
    for index, name in enumerate(names):
        yield from name_faults(name, f"tools[{index}].function.name")
    if isinstance(choice, dict):
        if (name := choice["function"]["name"]) not in names:
            yield invalid("tool_choice", f"no function named '{name}' was specified in 'tools'.")
    elif choice not in (None, "none", "auto", "required"):
        yield invalid("tool_choice", "supported values are 'none', 'auto' and 'required'.", "invalid_value")


def name_faults(name: str, param: str) -> Iterator[Fault]:
    if not TOOL_NAME.fullmatch(name):
        yield invalid(param, f"string does not match pattern '^{TOOL_NAME.pattern}$'.", "invalid_value")


def _message_faults(message: Json, param: str) -> Iterator[Fault]:
    if message["role"] not in ROLES:
        yield invalid(f"{param}.role", f"supported values are {ROLES}.", "invalid_value")
    calls = message.get("tool_calls")
    if calls == []:
        yield empty(f"{param}.tool_calls")
    if message.get("content") is None and not calls:
        yield invalid(f"{param}.content", "expected a string, got null.")
    for index, call in enumerate(calls or ()):
        where = f"{param}.tool_calls[{index}]"
        if len(call["id"]) > MAX_CALL_ID:
            problem = f"string too long. Expected a string with maximum length {MAX_CALL_ID}."
            yield invalid(f"{where}.id", problem, "string_above_max_length")
        if any(call["id"] == earlier["id"] for earlier in message["tool_calls"][:index]):
            yield invalid(f"{where}.id", f"duplicate value '{call['id']}'.")
        yield from name_faults(call["function"]["name"], f"{where}.function.name")
        if not isinstance(call["function"]["arguments"], str):
            yield invalid(f"{where}.function.arguments", "expected a string.", "invalid_type")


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
            yield invalid(f"messages[{index}].role", problem)
    if waiting:
        text = (
            "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
            "'tool_call_id'. The following tool_call_ids did not have response messages: "
        )
        yield Fault(400, text + ", ".join(waiting), param="messages")
