"""Tools that a Python caller adds to the agent's, or puts in their place."""

import json
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import ValidationError

from magallanes.errors import InputError, MagallanesError, ToolError
from magallanes.models.messages import ToolSchema
from magallanes.sources.results import Hits
from magallanes.text import Json, clip, clip_message, fit, omitting
from magallanes.tools.base import Outcome, Tool, Toolbox, ToolContext, explain_arguments
from magallanes.tools.notes import SectionNotes
from magallanes.tools.read import Read
from magallanes.tools.search import Search, note_search
from magallanes.tools.write import Write

ToolList = Sequence[BaseTool | Callable[..., Any]]
Tools = ToolList | Callable[[], ToolList]

_IRREPLACEABLE = (Read().name, Write().name)  # citations rest on these
_SEARCH = Search().name
_RESULT_TOKENS = 2000


class CustomTool(Tool[Any]):
    """Whatever it returns or raises reaches the model as bounded JSON."""

    def __init__(self, given: BaseTool) -> None:
        self._given = given

    @cached_property
    def schema(self) -> ToolSchema:
        return ToolSchema.of(self._given)

    def identity(self, context: ToolContext) -> object:
        """Include the function's name, so that a tool swapped for one of the same schema is really called."""
        code = getattr(self._given, "func", None) or type(self._given)
        return self.schema.logged(), getattr(code, "__qualname__", "")

    def parse(self, given: Json) -> Any:
        return given  # the caller's tool checks them itself

    def run(self, args: Any, context: ToolContext) -> Json:
        try:
            returned = self._given.invoke(args)
            result = returned if isinstance(returned, dict) else {"result": returned}
            plain = json.loads(json.dumps(result, default=str), parse_constant=str)
        except MagallanesError:
            raise
        except ValidationError as error:
            raise ToolError(explain_arguments(error)) from None
        except Exception as error:
            said = clip_message(str(error), 300)
            raise ToolError(f"{self.name} failed: {type(error).__name__}: {said}") from error
        bounded: Json = fit(plain, _RESULT_TOKENS)
        return bounded


class CustomSearch(CustomTool, Search):
    """A caller's `buscar`. It is offered, filtered and noted as the agent's own is."""

    def __init__(self, given: BaseTool) -> None:
        if given.args.get("query", {}).get("type") != "string":
            raise InputError("A tool named buscar must take `query: str`.")
        super().__init__(given)

    def parse(self, given: Json) -> Any:
        """The extractive model says how many passages it wants, whether or not the tool takes that."""
        return given if "limit" in self._given.args else omitting(given, "limit")

    def run(self, args: Any, context: ToolContext) -> Json:
        try:
            return Hits.model_validate(super().run(args, context)).model_dump()
        except ValidationError:
            raise InputError('Your buscar must return {"hits": [{"doc_id", "title", "relevance"}, ...]}.') from None

    def shown(self, result: Json) -> Json:
        return result

    def record(self, outcome: Outcome, notes: SectionNotes, context: ToolContext) -> None:
        """Nothing that it returns can be cited, since no document vouches for it."""
        note_search(outcome, notes)


def custom_tools(tools: Tools) -> Callable[[], Toolbox]:
    """A way to get the caller's tools. A list is checked at once, and a function is asked again every time."""
    if callable(tools) and not isinstance(tools, BaseTool):
        return lambda: _toolbox(_ask_for(tools))
    toolbox = _toolbox(tools)
    return lambda: toolbox


def _ask_for(tools: Callable[[], ToolList]) -> ToolList:
    try:
        return tools()
    except TypeError as error:
        raise InputError(f"tools= could not be called: {error}. Put a single tool in a list.") from error


def _toolbox(tools: object) -> Toolbox:
    if not isinstance(tools, list | tuple):
        raise InputError("tools= takes a list of tools, or a function that returns one.")
    toolbox: dict[str, CustomTool] = {}
    for given in map(_as_langchain_tool, tools):
        if given.name in _IRREPLACEABLE:
            raise InputError(f"{given.name} cannot be replaced, since citations rest on it. Add a Source instead.")
        if given.name in toolbox or not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", given.name):
            raise InputError(f"{given.name!r} cannot name a tool. Give each its own name, of letters, digits and _.")
        toolbox[given.name] = CustomSearch(given) if given.name == _SEARCH else CustomTool(given)
    return toolbox


def _as_langchain_tool(given: object) -> BaseTool:
    if isinstance(given, BaseTool):
        return given
    if not (callable(given) and given.__doc__ and hasattr(given, "__name__")):
        raise InputError(
            f"{clip(repr(given), 80)} is not a tool. Pass a LangChain tool, or a function with a docstring."
        )
    try:
        return StructuredTool.from_function(given)
    except (TypeError, ValueError, NameError) as error:
        raise InputError(f"{given.__name__} cannot be a tool: {clip(str(error), 200)}. Check its type hints.") from None
