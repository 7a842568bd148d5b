"""What holds for a run in this process only, and is not stored with it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from magallanes.calls.kill_switch import Kill
from magallanes.models.base import Model
from magallanes.sources.source import Source
from magallanes.tools.base import Toolbox


@dataclass(frozen=True)
class ProcessOptions:
    kill: Kill | None = None
    sources: Mapping[str, Source] = field(default_factory=dict)  # the caller's own
    tools: Callable[[], Toolbox] = dict  # the caller's own, which win over those of the same name
    models: Mapping[str, Model] = field(default_factory=dict)  # the caller's own
    is_remote: bool = False  # the spec's paths are another machine's, and may mean nothing or something else here
    is_scheduled: bool = False  # nobody asked just now, so if nothing changed, nothing is written
