"""What the graph knows of a model: a name, and a way to get one reply."""

from typing import Protocol

from magallanes.errors import ServiceError
from magallanes.models.messages import Prompt, Reply


class TooLongError(ServiceError):
    """The prompt does not fit the model. A shorter one may."""


class Model(Protocol):
    @property
    def name(self) -> str: ...

    def reply(self, prompt: Prompt) -> Reply:
        """Answer with tool calls if the model will. It tries once, and raises a `ServiceError` if that fails."""
