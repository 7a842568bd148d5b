"""The requests that OpenAI's Responses API refuses, and the errors that it answers with."""

from collections.abc import Callable, Iterator, Set

from labs.stand_ins.model_rules import Fault, Json, empty, invalid, name_faults, option_faults, unknown_faults
from labs.stand_ins.responses_input import as_chat, items_of
from labs.stand_ins.responses_output import is_intact, reasoning_id

PARAMETERS = frozenset({
    "access_programs", "background", "background_options", "context_management", "conversation", "image", "include",
    "input", "instructions", "max_output_tokens", "max_tool_calls", "metadata", "model", "moderation",
    "parallel_tool_calls", "previous_response_id", "prompt", "prompt_cache_key", "prompt_cache_options",
    "prompt_cache_retention", "reasoning", "safety_identifier", "service_tier", "storage_routing", "store", "stream",
    "stream_options", "temperature", "text", "tool_choice", "tools", "top_logprobs", "top_p", "truncation", "user",
})  # fmt: skip
TOOL_FIELDS = frozenset({
    "allowed_callers", "async", "defer_loading", "description", "name", "output_schema", "parameters", "strict", "type",
})  # fmt: skip
ITEM_FIELDS = {
    "message": {"content", "id", "phase", "role", "status", "type"},
    "reasoning": {"content", "encrypted_content", "id", "status", "summary", "type"},
    "function_call": {"arguments", "async", "call_id", "caller", "id", "name", "namespace", "status", "type"},
    "function_call_output": {"call_id", "caller", "id", "name", "namespace", "output", "status", "type"},
}
ROLES = ("system", "developer", "user", "assistant")
MAX_CALL_ID = 64
MIN_CAP = 16

_ID_PREFIXES = {"message": "msg", "reasoning": "rs", "function_call": "fc", "function_call_output": "fc"}


def responses_faults(sent: Json, extra_parameters: Set[str], is_stored: Callable[[str], bool]) -> Iterator[Fault]:
    """`is_stored` says whether the server has the item with an id."""
    yield from unknown_faults(sent, PARAMETERS | extra_parameters)
    yield from _parameter_faults(sent)
    items = items_of(sent)
    for index, item in enumerate(items):
        yield from _item_faults(item, f"input[{index}]")
        if item["type"] == "reasoning":
            yield from _reasoning_faults(item, f"input[{index}]", is_stored)
    yield from _order_faults(items)
    yield from _pairing_faults(items)
    yield from option_faults(as_chat(sent))


def _missing(param: str) -> Fault:
    return Fault(400, f"Missing required parameter: '{param}'.", "missing_required_parameter", param=param)


def _parameter_faults(sent: Json) -> Iterator[Fault]:
    if not sent["input"]:
        yield empty("input")
    if sent.get("background") and sent.get("store") is False:
        yield invalid("store", "background mode requires 'store' to be true.", "invalid_value")
    for name in ("conversation", "previous_response_id"):
        if sent.get(name):
            yield invalid(name, "this stand-in keeps no conversations.", "unsupported_value")
    cap = sent.get("max_output_tokens")
    if cap is not None and cap < MIN_CAP:
        problem = f"integer below minimum value. Expected a value >= {MIN_CAP}, but got {cap} instead."
        yield invalid("max_output_tokens", problem, "integer_below_min_value")
    for index, tool in enumerate(sent.get("tools") or ()):
        yield from (_missing(f"tools[{index}].{name}") for name in ("type", "name") if name not in tool)
        yield from unknown_faults(tool, TOOL_FIELDS, f"tools[{index}].")


def _item_faults(item: Json, param: str) -> Iterator[Fault]:
    kind = item["type"]
    if kind not in ITEM_FIELDS:
        yield invalid(f"{param}.type", f"supported values are {tuple(ITEM_FIELDS)}.", "invalid_value")
    yield from unknown_faults(item, ITEM_FIELDS[kind], f"{param}.")
    if "id" in item and not item["id"].startswith(_ID_PREFIXES[kind]):
        problem = f"'{item['id']}'. Expected an ID that begins with '{_ID_PREFIXES[kind]}'."
        yield invalid(f"{param}.id", problem, "invalid_value")
    if kind == "message":
        yield from _message_faults(item, param)
    elif kind == "function_call":
        if len(item["call_id"]) > MAX_CALL_ID:
            problem = f"string too long. Expected a string with maximum length {MAX_CALL_ID}."
            yield invalid(f"{param}.call_id", problem, "string_above_max_length")
        yield from name_faults(item["name"], f"{param}.name")
        if not isinstance(item["arguments"], str):
            yield invalid(f"{param}.arguments", "expected a string.", "invalid_type")
    elif kind == "function_call_output" and not isinstance(item["output"], str | list):
        yield invalid(f"{param}.output", "expected a string or an array.", "invalid_type")


def _message_faults(message: Json, param: str) -> Iterator[Fault]:
    if message["role"] not in ROLES:
        yield invalid(f"{param}.role", f"supported values are {ROLES}.", "invalid_value")
    if not isinstance(message["content"], str | list):
        yield invalid(f"{param}.content", "expected a string or an array.", "invalid_type")
    kinds = ("output_text", "refusal") if message["role"] == "assistant" else ("input_text",)
    for index, part in enumerate(message["content"] if isinstance(message["content"], list) else ()):
        if part["type"] not in kinds:
            yield invalid(f"{param}.content[{index}].type", f"supported values are {kinds}.", "invalid_value")


def _reasoning_faults(item: Json, param: str, is_stored: Callable[[str], bool]) -> Iterator[Fault]:
    yield from (_missing(f"{param}.{name}") for name in ("id", "summary") if name not in item)
    if item.get("encrypted_content"):
        if not is_intact(item):
            text = f"The encrypted content for item {item['id']} could not be verified."
            yield Fault(400, text, "invalid_encrypted_content")
    elif not is_stored(item["id"]):
        text = (
            f"Item with id '{item['id']}' not found. Items are not persisted when `store` is set to false. "
            "Try again with `store` set to true, or remove this item from your input."
        )
        yield Fault(404, text, param="input")


def _is_the_models(item: Json) -> bool:
    return item["type"] == "function_call" or item.get("role") == "assistant"


def _order_faults(items: list[Json]) -> Iterator[Fault]:
    """A reasoning item and the items that came with it go back together, and once."""
    seen: set[str] = set()
    for index, item in enumerate(items):
        if "id" not in item:
            continue
        named = f"Item '{item['id']}' of type '{item['type']}' was provided without its required"
        if item["id"] in seen:
            text = f"Duplicate item found with id {item['id']}. Remove duplicate items from your input and try again."
            yield Fault(400, text, param="input")
        if item["type"] == "reasoning" and not any(map(_is_the_models, items[index + 1 : index + 2])):
            yield Fault(400, f"{named} following item.", param="input")
        if _is_the_models(item) and reasoning_id(item["id"]) not in seen:
            yield Fault(400, f"{named} 'reasoning' item: '{reasoning_id(item['id'])}'.", param="input")
        seen.add(item["id"])


def _pairing_faults(items: list[Json]) -> Iterator[Fault]:
    waiting: list[str] = []
    for item in items:
        if item["type"] == "function_call":
            waiting.append(item["call_id"])
        elif item["type"] == "function_call_output":
            if item["call_id"] not in waiting:
                text = f"No tool call found for function call output with call_id {item['call_id']}."
                yield Fault(400, text, param="input")
            waiting.remove(item["call_id"])
    for call_id in waiting:
        yield Fault(400, f"No tool output found for function call {call_id}.", param="input")
