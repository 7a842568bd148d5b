"""Kinds of field that the stored and prompted records share."""

from typing import Annotated, TypeVar

from pydantic import Field

from magallanes.text import Json

T = TypeVar("T")

# Left out of the record's JSON while it is None.
Omittable = Annotated[T | None, Field(exclude_if=lambda value: value is None)]

# What a model's provider added to a message, such as its reasoning or a signature. Only that provider reads it.
ProviderFields = Annotated[Json, Field(exclude_if=lambda fields: not fields)]
