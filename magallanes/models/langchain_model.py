"""A LangChain chat model that a Python caller brings. It sends its own requests, so the relay cannot carry them."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages

from magallanes.calls.paid import current_sender
from magallanes.errors import InputError, ServiceError, SlowError
from magallanes.models.failures import Failure
from magallanes.models.messages import Prompt, Reply, Turn
from magallanes.models.replies import SentCall, read_reply
from magallanes.models.usage import ReportedUsage
from magallanes.settings import OWN_MODEL
from magallanes.text import Json, omitting

_FIELD = "langchain"  # the provider field that holds the model's own message
_ENDINGS = ("finish_reason", "stop_reason", "done_reason")


def name_of(model: object) -> str:
    """The name under which a run stores this model."""
    if not hasattr(model, "bind_tools"):
        raise InputError("A model is a name, or a LangChain chat model.", code="bad_option", option="model")
    names = (getattr(model, field, None) for field in ("model_name", "model", "model_id"))
    return OWN_MODEL + next((name for name in names if isinstance(name, str) and name), type(model).__name__)


class LangChainModel:
    def __init__(self, model: BaseChatModel) -> None:
        self.name, self._model = name_of(model), model
        self._forces_a_call = True

    def reply(self, prompt: Prompt) -> Reply:
        return current_sender().send_with(lambda: self._invoke(prompt))

    def _invoke(self, prompt: Prompt) -> Reply:
        messages = convert_to_messages(prompt.opening) + [said for turn in prompt.turns for said in _messages(turn)]
        tools, forces = [tool.logged() for tool in prompt.tools], self._forces_a_call
        try:
            bound = self._model.bind_tools(tools, tool_choice="any") if forces else self._model.bind_tools(tools)
            return _read(bound.invoke(messages), prompt)
        except NotImplementedError:
            raise ServiceError(f"{self.name} cannot call tools.", code="request_refused") from None
        except Exception as error:
            failure = _failure(error)
        if forces and failure.says("tool.choice"):
            self._forces_a_call = False
            return self._invoke(prompt)
        if cause := failure.failed_turn:
            return Reply.failed(prompt, cause)
        if failure.says(r"^\w*Timeout"):
            raise SlowError(f"{self.name} did not answer in time. Give it a longer timeout.")
        raise failure.error(self.name)


def _messages(turn: Turn) -> list[BaseMessage]:
    """A turn's messages. The model's own goes back as it came, with its thinking and its signatures."""
    said, *answers = convert_to_messages(turn.logged())
    return [said.model_copy(update=turn.provider_fields.get(_FIELD, {})), *answers]


def _read(message: AIMessage, prompt: Prompt) -> Reply:
    calls = [SentCall(call["id"], call["name"], call["args"]) for call in message.tool_calls]
    calls += [SentCall(call.get("id"), call.get("name"), call.get("args")) for call in message.invalid_tool_calls]
    own: Json = {
        "additional_kwargs": omitting(message.additional_kwargs, "tool_calls"),
        "response_metadata": omitting(message.response_metadata, "token_usage", "usage", "headers", "logprobs"),
    }
    own |= {"content": message.content} if isinstance(message.content, list) else {}
    ending = next((str(message.response_metadata[name]) for name in _ENDINGS if name in message.response_metadata), "")
    ending = "length" if ending.lower() == "max_tokens" else ending
    usage = ReportedUsage.model_validate(message.usage_metadata or {})
    return read_reply(prompt, str(message.text), calls, {_FIELD: own}, ending, usage)


def _failure(error: Exception) -> Failure:
    """A client's exception as a failure. One without a status is taken for an outage."""
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    said = [f"{type(error).__name__}: {error}", getattr(error, "body", None)]
    return Failure.of(status if isinstance(status, int) else 503, said)
