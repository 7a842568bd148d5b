"""Any OpenAI-compatible endpoint, with its errors sorted by what can be done about them."""

import re
from typing import Any

import openai
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI
from openai.types.chat import ChatCompletion
from pydantic import SecretStr

from magallanes.errors import AccessError, ServiceError, TransientError
from magallanes.models.base import Model, TooLongError
from magallanes.settings import Settings
from magallanes.text import Json, clip, one_line, to_json

DEFAULT_URL = "https://api.openai.com/v1"
_TOO_LONG = re.compile(
    r"context.{0,12}(length|size|window|too long)|(request|prompt|input) (is )?too (large|long)", re.I
)
_NO_QUOTA = re.compile(r"insufficient.(quota|credit|balance)|exceeded your current quota|billing_", re.I)
_SPENT = "says that the quota is spent {}. Add credit, or set another OPENAI_API_KEY."
_CALL = {"id": "", "type": "function", "function": {"name": "", "arguments": "{}"}}
_SAMPLE: Json = {
    "choices": [{"index": 0, "finish_reason": "tool_calls", "message": {"role": "assistant", "tool_calls": [_CALL]}}],
    "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
}


class _Chat(ChatOpenAI):
    def _create_chat_result(self, response: Any, generation_info: Json | None = None) -> ChatResult:
        """LangChain raises on arguments that are JSON but no object. Fenced, they count as an invalid call."""
        for choice in response.choices or ():
            for call in choice.message.tool_calls or ():
                if isinstance(text := call.function.arguments, dict):
                    call.function.arguments = to_json(text)
                elif isinstance(text, str) and text.lstrip()[:1] not in ("{", ""):
                    call.function.arguments = f"`{text}`"
        return super()._create_chat_result(response, generation_info)


class OpenAIModel(Model):
    def __init__(self, name: str, settings: Settings) -> None:
        self.url = settings.openai_base_url or DEFAULT_URL
        self._keyless = not (settings.openai_api_key or settings.openai_base_url)
        chat = _Chat(
            model=name,
            base_url=self.url,
            api_key=settings.openai_api_key or SecretStr("none"),
            temperature=0,  # LangChain drops it for the models that it knows to refuse one
            timeout=settings.call_timeout,
            max_retries=0,  # the ledger is the one retry layer
            use_responses_api=False,
            disable_streaming=True,
        )
        self._optional: Json = {"seed": 1519, "tool_choice": "required"}  # each is dropped if the service refuses it
        if chat.temperature is not None:
            self._optional["temperature"], chat.temperature = 0, None
        # The client builds its parsers on first use. A kill during that would lose a reply that was paid for.
        chat._create_chat_result(ChatCompletion.model_construct(**_SAMPLE))
        super().__init__(name, chat)

    def _invoke(self, prompt: Json) -> AIMessage:
        if self._keyless:
            raise AccessError(f"The model {self.name} needs OPENAI_API_KEY or OPENAI_BASE_URL. Set one.")
        optional = self._optional
        try:
            return self.chat.invoke(prompt["messages"], tools=prompt["tools"], **optional)
        except openai.APIError as error:
            refused = [name for name in optional if name in str(error)]
            if not (refused and getattr(error, "status_code", None) in (400, 422)):
                raise explain(error, self.url) from None
            self._optional = {name: value for name, value in optional.items() if name not in refused}
            return self._invoke(prompt)
        except (ValueError, TypeError, KeyError, IndexError, AttributeError) as error:
            host, said = _host(self.url), f"({clip(one_line(str(error)), 200)})"
            if _NO_QUOTA.search(said):  # some gateways send their errors with status 200
                raise AccessError(f"The model's service at {host} {_SPENT.format(said)}") from None
            raise TransientError(f"{host} did not answer like a chat service {said}. Check OPENAI_BASE_URL.") from None


def _host(url: str) -> str:
    """Without the password or the query, which may hold a key."""
    return re.split(r"[/?#]", url.split("://")[-1])[0].rpartition("@")[2]


def explain(error: openai.APIError, url: str) -> ServiceError:
    service = f"The model's service at {_host(url)}"
    if isinstance(error, openai.APITimeoutError):
        return TransientError(f"{service} did not answer in time. MAGALLANES_CALL_TIMEOUT sets the wait.")
    if not isinstance(error, openai.APIStatusError):
        return TransientError(f"{service} cannot be reached. Check the network and OPENAI_BASE_URL.")
    status = error.status_code
    detail = error.body.get("message", error.message) if isinstance(error.body, dict) else error.message
    said = f"({status}: {clip(one_line(str(detail)), 300)})"
    if isinstance(error, ContextOverflowError) or status == 413 or _TOO_LONG.search(f"{error} {error.body}"):
        return TooLongError(f"{service} finds even a shortened prompt too long {said}. Give it a larger context.")
    if status == 402 or _NO_QUOTA.search(f"{error} {error.body}"):
        return AccessError(f"{service} {_SPENT.format(said)}")
    if status in (401, 403):
        return AccessError(f"{service} refused the key {said}. Set a valid OPENAI_API_KEY.")
    if status == 404:
        return AccessError(
            f"{service} does not know the model {said}. Check OPENAI_BASE_URL, or run with another --model."
        )
    if status in (408, 409, 429) or status >= 500:
        return TransientError(f"{service} is busy or down {said}.", error.response.headers.get("retry-after"))
    return ServiceError(f"{service} refused the request {said}. If that lasts, run with another --model.")
