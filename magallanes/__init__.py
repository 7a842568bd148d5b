"""A research agent that survives being killed and writes reports whose citations can be checked.

The names in `__all__` are the public interface. They load on first use, so importing this is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from magallanes.errors import BusyError, InputError, MagallanesError, ServiceError

if TYPE_CHECKING:
    from magallanes.runs.api import Result, ask, research, resume, supports
    from magallanes.runs.conversation import Answer
    from magallanes.sources.source import Page, Source

__version__ = "0.1.0"
__all__ = [
    "Answer",
    "BusyError",
    "InputError",
    "MagallanesError",
    "Page",
    "Result",
    "ServiceError",
    "Source",
    "ask",
    "research",
    "resume",
    "supports",
]

_HOMES = {
    "Answer": "runs.conversation",
    "Page": "sources.source",
    "Result": "runs.api",
    "Source": "sources.source",
    "ask": "runs.api",
    "research": "runs.api",
    "resume": "runs.api",
    "supports": "runs.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
