"""What the graph knows of a model: a name, and a way to get one reply."""

from dataclasses import dataclass

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from magallanes.errors import ServiceError
from magallanes.models.replies import read_reply
from magallanes.text import Json


class TooLongError(ServiceError):
    """The prompt does not fit the model. A shorter one may."""


@dataclass
class Model:
    name: str
    chat: BaseChatModel

    def reply(self, prompt: Json) -> Json:
        """Answer `{messages, tools}`, both in OpenAI's format, with a tool call if the model will."""
        return read_reply(self._invoke(prompt), prompt)

    def _invoke(self, prompt: Json) -> AIMessage:
        return self.chat.bind_tools(prompt["tools"], tool_choice="any").invoke(prompt["messages"])
