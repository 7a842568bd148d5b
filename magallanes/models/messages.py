"""What passes between the graph and a model: prompts, replies, and the turns that replies become.

None of this is a wire format; each model turns a prompt into its own. `Prompt.logged` is how the log keeps a prompt
whichever model gets it, in the role-and-content form that Langfuse draws.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_function
from pydantic import BaseModel, Field

from magallanes.calls.call import Usage
from magallanes.fields import Omittable, ProviderFields
from magallanes.models.usage import ReportedUsage
from magallanes.text import Json, clean_json, json_bytes, storable, to_json, tokens

CALL_A_TOOL = "Your reply held no tool call. Answer with a call to one of the tools."


@dataclass(frozen=True)
class ToolSchema:
    """A tool as a model is told of it."""

    name: str
    description: str
    parameters: Json  # a JSON Schema

    @classmethod
    def of(cls, described: type[BaseModel] | BaseTool) -> Self:
        """From a class of arguments, whose title and docstring name and describe the tool, or a LangChain tool."""
        function = convert_to_openai_function(described)
        return cls(function["name"], function.get("description", ""), function["parameters"])

    def logged(self) -> Json:
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}


class ToolCall(BaseModel):
    name: str
    args: Json
    id: Omittable[str] = None  # the provider's
    error: Omittable[str] = None  # why it cannot be made
    provider_fields: ProviderFields = {}
    result: Omittable[Json] = None  # what the model is told in return, once the call has been made


class Reply(BaseModel):
    content: str  # what the model said beside its calls
    calls: list[ToolCall]
    usage: Usage
    provider_fields: ProviderFields = {}
    failure: Omittable[str] = None  # why the service passed on nothing of what the model wrote
    is_cut_off: bool = Field(default=False, exclude=True)

    @classmethod
    def to(cls, prompt: "Prompt", content: str, calls: list[ToolCall], reported: ReportedUsage | None = None) -> Self:
        written = tokens(clean_json([content, [call.model_dump() for call in calls]]))
        usage = (reported or ReportedUsage()).completed(prompt.size, written)
        return cls(content=content, calls=calls, usage=usage)

    @classmethod
    def failed(cls, prompt: "Prompt", cause: str, reported: ReportedUsage | None = None) -> Self:
        """A turn that came to nothing. The cause stands in for its text, so the model reads it in the next prompt."""
        return cls.to(prompt, f"({cause})", [], reported).model_copy(update={"failure": cause})

    def stored(self) -> Json:
        """The reply as JSON with its text cleaned. A provider's own fields must go back as they came."""
        whole = self.model_dump()
        stored: Json = clean_json(whole)
        for raw, cleaned in zip([whole, *whole["calls"]], [stored, *stored["calls"]], strict=True):
            if "provider_fields" in raw:
                cleaned["provider_fields"] = clean_json(raw["provider_fields"], storable)
        return stored


class Turn(BaseModel):
    """One reply in a section, and the results of its calls."""

    number: int
    model: str
    content: str
    calls: list[ToolCall]
    provider_fields: ProviderFields = {}

    def logged(self) -> list[Json]:
        """The model's message, then an answer for each of its calls, or a reminder if it made none."""
        if not self.calls:
            return [{"role": "assistant", "content": self.content}, {"role": "user", "content": CALL_A_TOOL}]
        asked, answers = [], []
        for position, call in enumerate(self.calls):
            call_id = call.id or f"c{self.number:06d}{position:02d}"  # some services want 9 characters
            function = {"name": call.name, "arguments": to_json(call.args)}
            asked.append({"id": call_id, "type": "function", "function": function})
            answers.append({"role": "tool", "tool_call_id": call_id, "content": json_bytes(call.result).decode()})
        return [{"role": "assistant", "content": self.content, "tool_calls": asked}, *answers]


def size_of(turns: list[Turn]) -> int:
    """Estimate the tokens that these turns add to a prompt.

    The latest turn's reasoning is left out. It must go back whole, and it fitted the room that is kept for a reply.
    """
    messages = [message for turn in turns for message in turn.logged()]
    return tokens(messages) + sum(map(tokens, provider_fields_in(turns[:-1])))


@dataclass(frozen=True)
class Prompt:
    instructions: str  # fixed text
    task: Json  # one of `models.tasks`, cut to size; it reaches the model as data
    tools: list[ToolSchema]
    turns: list[Turn]  # oldest first

    @property
    def opening(self) -> list[Json]:
        return [{"role": "system", "content": self.instructions}, {"role": "user", "content": to_json(self.task)}]

    @cached_property
    def logged(self) -> Json:
        """The prompt as the log stores it and the ledger hashes it. Changing this form orphans every saved reply."""
        messages = self.opening + [message for turn in self.turns for message in turn.logged()]
        return {"messages": messages, "tools": [tool.logged() for tool in self.tools]}

    @cached_property
    def size(self) -> int:
        """In estimated tokens, as `size_of` counts them."""
        return tokens(self.logged) + sum(map(tokens, provider_fields_in(self.turns[:-1])))


def provider_fields_in(turns: list[Turn]) -> list[Json]:
    """The provider's own fields of each of these turns, and of their calls, that has any."""
    holders: list[Turn | ToolCall] = [*turns, *(call for turn in turns for call in turn.calls)]
    return [holder.provider_fields for holder in holders if holder.provider_fields]
