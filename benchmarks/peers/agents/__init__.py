"""The agents. Each imports only what its own user would, since its start is timed."""

import importlib
import json
from collections.abc import Callable
from pathlib import Path

from benchmarks.peers.work import WORK_FILE, Work

OURS, DEEP = "magallanes", "deepagents"
TEXTBOOK = ("textbook", "textbook-sync")
AGENTS = {
    OURS: "ours:run",
    "textbook": "textbook:with_defaults",
    "textbook-sync": "textbook:at_its_best",
    DEEP: "deep:run",
}

Fetch = Callable[[int, int], dict[str, object]]


def load(agent: str) -> Callable[[str], None]:
    """A function that starts or continues the named run of the current folder's work."""
    module, _, name = AGENTS[agent].partition(":")
    function = getattr(importlib.import_module(f"{__name__}.{module}"), name)
    work = Work(**json.loads(Path(WORK_FILE).read_text()))

    def attempt(run: str) -> None:
        def fetch(turn: int, page: int) -> dict[str, object]:
            """Fetch a page of the archive."""
            return work.fetch(run, turn, page)

        function(run, work, fetch)

    return attempt
