"""Finds the agent's own tools."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

import magallanes.tools
from magallanes.tools.base import Toolbox


@cache
def built_in_tools() -> Toolbox:
    """Every tool that a module of this package lists in `TOOLS`, in the order in which a model is shown them."""
    modules = [import_module(f"magallanes.tools.{module.name}") for module in iter_modules(magallanes.tools.__path__)]
    tools = [tool for module in modules for tool in getattr(module, "TOOLS", [])]
    return {tool.name: tool for tool in sorted(tools, key=lambda tool: (tool.position, tool.name))}
