"""Any service that speaks OpenAI's chat completions."""

import re

import openai
from pydantic import BaseModel, Field, ValidationError

from magallanes.errors import AccessError
from magallanes.models.messages import Prompt, Reply, Turn, provider_fields_in
from magallanes.models.openai_errors import explain, explain_odd_reply
from magallanes.models.replies import CUT_OFF, call_in_prose, read_call, without_thinking
from magallanes.settings import Settings
from magallanes.text import Json, to_json

DEFAULT_URL = "https://api.openai.com/v1"

_FIXED_TEMPERATURE = re.compile(r"gpt-5(?!.*chat)", re.I)  # known to refuse one, so no request is spent to learn it
_CALL_ID = re.compile(r"[\w.:-]{1,200}")
_STANDARD_FIELDS = {"role", "name", "refusal", "annotations", "audio", "function_call", "id", "type", "index"}


class ChatCompletionsModel:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self._url = settings.openai_base_url or DEFAULT_URL
        self._is_configured = bool(settings.openai_api_key or settings.openai_base_url)
        key = settings.openai_api_key.get_secret_value() if settings.openai_api_key else "none"
        self._client = openai.OpenAI(base_url=self._url, api_key=key, timeout=settings.call_timeout, max_retries=0)
        self._optional: Json = {"seed": 1519, "tool_choice": "required"}
        if not _FIXED_TEMPERATURE.match(name):
            self._optional["temperature"] = 0
        self._refused: frozenset[str] = frozenset()  # optional parameters, and fields of the provider's own

    def reply(self, prompt: Prompt) -> Reply:
        if not self._is_configured:
            raise AccessError(f"The model {self.name} needs OPENAI_API_KEY or OPENAI_BASE_URL. Set one.")
        answer = self._post(prompt)
        try:
            return decode(Completion.model_validate(answer), prompt)
        except ValidationError:
            raise explain_odd_reply(answer, self._url) from None

    def _post(self, prompt: Prompt) -> object:
        """Send a request, and again without whatever is optional in it that the service names in refusing it."""
        refused = self._refused
        optional = _without(self._optional, refused)
        try:
            body = {"model": self.name, **encode(prompt, refused), **optional}
            return self._client.post("/chat/completions", body=body, cast_to=object)
        except openai.APIError as error:
            provider_fields = {name for fields in provider_fields_in(prompt.turns) for name in fields}
            named = {name for name in {*optional, *provider_fields} - refused if name in str(error)}
            if not (named and getattr(error, "status_code", None) in (400, 422)):
                raise explain(error, self._url) from None
        except ValueError as error:  # it called its answer JSON, and it is not
            raise explain_odd_reply(str(error), self._url) from None
        self._refused |= named
        return self._post(prompt)


def encode(prompt: Prompt, refused: frozenset[str] = frozenset()) -> Json:
    """The `messages` and `tools` of a request."""
    messages = [{"role": "system", "content": prompt.instructions}, {"role": "user", "content": to_json(prompt.task)}]
    for turn in prompt.turns:
        messages += _encode_turn(turn, refused)
    return {"messages": messages, "tools": [tool.logged() for tool in prompt.tools]}


def _encode_turn(turn: Turn, refused: frozenset[str]) -> list[Json]:
    """A turn's messages, with what the provider had added to its own put back."""
    said, *answers = turn.logged()
    for sent, call in zip(said.get("tool_calls", []), turn.calls, strict=True):
        sent.update(_without(call.provider_fields, refused))
    said["content"] = said["content"] or None  # some services refuse an empty text beside calls
    return [said | _without(turn.provider_fields, refused), *answers]


def _without(fields: Json, names: frozenset[str]) -> Json:
    return {name: value for name, value in fields.items() if name not in names}


class _Extensible(BaseModel, extra="allow"):
    def provider_fields(self) -> Json:
        extra = self.model_extra or {}
        return {name: value for name, value in extra.items() if name not in _STANDARD_FIELDS and value is not None}


class _Function(BaseModel):
    name: str | None = None
    arguments: object = None  # JSON in a string, though some services send the value itself


class _ToolCall(_Extensible):
    id: object = None
    function: _Function


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Message(_Extensible):
    content: str | list[_Part] | None = None
    tool_calls: list[_ToolCall] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Completion(BaseModel):
    """The parts of a service's answer that are read."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def decode(completion: Completion, prompt: Prompt) -> Reply:
    choice, usage = completion.choices[0], completion.usage or _Usage()
    content, calls = without_thinking(choice.message.text), []
    used_ids = {call.id for turn in prompt.turns for call in turn.calls}  # some services use one id for every call
    for sent in choice.message.tool_calls or []:
        arguments = sent.function.arguments or ""
        if not isinstance(arguments, str | dict):
            arguments = to_json(arguments)
        call = read_call(sent.function.name or "", arguments, prompt.tools)
        is_usable = isinstance(sent.id, str) and _CALL_ID.fullmatch(sent.id) and sent.id not in used_ids
        call.id, call.provider_fields = str(sent.id) if is_usable else None, sent.provider_fields()
        used_ids.add(call.id)
        calls.append(call)
    if not calls and (written := call_in_prose(content, prompt.tools)):
        content, calls = "", [written]
    if calls and choice.finish_reason == "length":
        calls[-1].args, calls[-1].error = {}, CUT_OFF
    reply = Reply.to(prompt, content, calls, usage.prompt_tokens or 0, usage.completion_tokens or 0)
    return reply.model_copy(update={"provider_fields": choice.message.provider_fields()})
