"""OpenAI's chat completions, which most services speak: a prompt as a request, and an answer as a reply."""

from pydantic import BaseModel, Field

from magallanes.models.dialect import OUTPUT_ITEMS, Dialect
from magallanes.models.messages import Prompt, Reply, Turn, provider_fields_in
from magallanes.models.replies import SentCall, read_reply
from magallanes.models.usage import ReportedUsage
from magallanes.text import Json, omitting, to_json

_STANDARD_FIELDS = {"role", "name", "refusal", "annotations", "audio", "function_call", "id", "type", "index"}


def encode(prompt: Prompt, dialect: Dialect, cap: int, effort: str | None) -> Json:
    messages = prompt.opening + [message for turn in prompt.turns for message in _encode_turn(turn, dialect)]
    body: Json = {"messages": messages, "tools": [tool.logged() for tool in prompt.tools]}
    body |= dialect.allowed({"tool_choice": "required"})
    if dialect.cap_name:
        body[dialect.cap_name] = cap
    return body | ({"reasoning_effort": effort} if effort else {})


def _encode_turn(turn: Turn, dialect: Dialect) -> list[Json]:
    """A turn's messages, with what the provider had added to its own put back."""
    if dialect.retells and turn.calls and not provider_fields_in([turn]):
        return _retold(turn)
    said, *answers = turn.logged()
    for sent, call in zip(said.get("tool_calls", []), turn.calls, strict=True):
        sent.update(omitting(dialect.allowed(call.provider_fields), OUTPUT_ITEMS))
    said["content"] = said["content"] or None  # some services refuse an empty text beside calls
    return [said | omitting(dialect.allowed(turn.provider_fields), OUTPUT_ITEMS), *answers]


def _retold(turn: Turn) -> list[Json]:
    calls = "\n".join(to_json({"name": call.name, "arguments": call.args}) for call in turn.calls)
    results = to_json({"results_of_your_calls": [call.result for call in turn.calls]})
    return [{"role": "assistant", "content": f"{turn.content}\n{calls}".strip()}, {"role": "user", "content": results}]


class _Extensible(BaseModel, extra="allow"):
    def provider_fields(self) -> Json:
        extra = self.model_extra or {}
        return {name: value for name, value in extra.items() if name not in _STANDARD_FIELDS and value is not None}


class _Function(BaseModel):
    name: str | None = None
    arguments: object = None


class _ToolCall(_Extensible):
    id: object = None
    function: _Function


class _Message(_Extensible):
    content: str | list[Json] | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(str(part.get("text", "")) for part in self.content if part.get("type", "text") == "text")
        return self.content or self.refusal or ""

    def provider_fields(self) -> Json:
        """Content in parts holds the model's thinking, so it goes back as it came."""
        has_thinking = isinstance(self.content, list) and any(part.get("type") != "text" for part in self.content)
        return super().provider_fields() | ({"content": self.content} if has_thinking else {})


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class Completion(BaseModel):
    """The parts of a service's answer that are read."""

    choices: list[_Choice] = Field(min_length=1)
    usage: ReportedUsage | None = None


def error_in(answer: Json) -> object:
    """The error that came in place of a completion, or inside it."""
    choices = answer.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    broke_off = choice.get("finish_reason") == "error" and (choice.get("native_finish_reason") or "the reply broke off")
    return answer.get("error") or choice.get("error") or broke_off


def decode(completion: Completion, prompt: Prompt) -> Reply:
    choice = completion.choices[0]
    calls = [
        SentCall(call.id, call.function.name, call.function.arguments, call.provider_fields())
        for call in choice.message.tool_calls or []
    ]
    fields = choice.message.provider_fields()
    return read_reply(prompt, choice.message.text, calls, fields, choice.finish_reason, completion.usage)
