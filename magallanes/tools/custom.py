"""Tools that a Python caller adds to the agent's, or puts in their place."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel, ValidationError

from magallanes.errors import InputError, MagallanesError, ToolError
from magallanes.text import Json, clip, fit
from magallanes.tools.base import Desk, Tool

Given = Sequence[BaseTool | Callable[..., Any]]
Tools = Given | Callable[[], Given]

_FIXED = ("leer", "escribir_seccion")  # citations rest on these
_RESULT_TOKENS = 2000


class _Hit(BaseModel, extra="allow"):
    doc_id: str
    title: str
    relevance: float


class _Search(BaseModel, extra="allow"):
    hits: list[_Hit]


@dataclass(frozen=True)
class OwnTool(Tool):
    """Whatever it returns or raises reaches the model as bounded JSON."""

    @property
    def identity(self) -> Any:
        """With the function's name, so that a tool swapped for one of the same schema is really called."""
        code = getattr(self.base, "func", None) or type(self.base)
        return self.schema, getattr(code, "__qualname__", "")

    def run(self, args: Json, desk: Desk) -> Json:
        try:
            result: Json = json.loads(json.dumps(super().run(args, desk), default=str), parse_constant=str)
        except MagallanesError:
            raise
        except Exception as error:
            raise ToolError(f"{self.base.name} failed: {type(error).__name__}: {clip(str(error), 300)}") from error
        result = fit(result, _RESULT_TOKENS)
        if self.base.name != "buscar":
            return {"result": result} if result.keys() & {"error", "unreadable"} else result  # the loop's own words
        try:
            return _Search.model_validate(result).model_dump()
        except ValidationError:
            raise InputError('Your buscar must return {"hits": [{"doc_id", "title", "relevance"}, ...]}.') from None


def own_tools(tools: Tools) -> Callable[[], dict[str, Tool]]:
    """A list is checked at once. A function is asked again whenever the agent needs its tools."""
    if callable(tools) and not isinstance(tools, BaseTool):
        return lambda: _named(_asked(tools))
    named = _named(tools)
    return lambda: named


def _asked(tools: Callable[[], Given]) -> Given:
    try:
        return tools()
    except TypeError as error:
        raise InputError(f"tools= could not be called: {error}. Put a single tool in a list.") from error


def _named(given: object) -> dict[str, Tool]:
    if not isinstance(given, list | tuple):
        raise InputError("tools= takes a list of tools, or a function that returns one.")
    named: dict[str, Tool] = {}
    for base in map(_as_tool, given):
        if base.name in _FIXED:
            raise InputError(f"{base.name} cannot be replaced, since citations rest on it. Add a Source instead.")
        if base.name in named or not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", base.name):
            raise InputError(f"{base.name!r} cannot name a tool. Give each its own name, of letters, digits and _.")
        if base.name == "buscar" and base.args.get("query", {}).get("type") != "string":
            raise InputError("A tool named buscar must take `query: str`.")
        named[base.name] = OwnTool(base)
    return named


def _as_tool(given: object) -> BaseTool:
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
