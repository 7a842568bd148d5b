"""Typer has no groups of options, so a command takes a dataclass, and its fields become the options."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    declared = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: it.annotation for name, it in declared.items() if is_dataclass(it.annotation)}
    flat = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for name, it in declared.items()
        for parameter in (inspect.signature(groups[name]).parameters.values() if name in groups else [it])
    ]

    @wraps(command)
    def call(**given: Any) -> None:
        built = {name: group(**{it.name: given.pop(it.name) for it in fields(group)}) for name, group in groups.items()}
        command(**built, **given)

    call.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    call.__annotations__ = {it.name: it.annotation for it in flat}
    return call
