"""A research agent that survives being killed and writes reports whose citations can be checked.

The names in `__all__` are the public interface. They load on first use, so importing this is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from magallanes.errors import BusyError, InputError, MagallanesError, ServiceError

if TYPE_CHECKING:
    from magallanes.api.claims import supports
    from magallanes.api.runs import (
        Result,
        approve,
        ask,
        cancel,
        export,
        list_runs,
        reject,
        research,
        resume,
        status,
        steer,
    )
    from magallanes.report.answer import Answer
    from magallanes.sources.source import Page, Source

__version__ = "0.2.0"
__all__ = [
    "Answer",
    "BusyError",
    "InputError",
    "MagallanesError",
    "Page",
    "Result",
    "ServiceError",
    "Source",
    "approve",
    "ask",
    "cancel",
    "export",
    "list_runs",
    "reject",
    "research",
    "resume",
    "status",
    "steer",
    "supports",
]

# The module of each name that is not in `api.runs`.
_MODULES = {"supports": "api.claims", "Answer": "report.answer", "Page": "sources.source", "Source": "sources.source"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'api.runs')}"), name)
