"""One agent with its work, an empty database and a model server."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial

from benchmarks.peers.script import reply
from benchmarks.peers.work import BRIEF, SOURCE, WORK_FILE, Work
from labs.harness import Sandbox, sandbox
from labs.stand_ins.model_server import ModelServer
from magallanes.models.bounds import LARGEST

AGENT = "benchmarks.peers.agents"
RUN = "stand-in"  # names the run, its thread and its model
CACHED = {"PYTHONDONTWRITEBYTECODE": ""}  # an installed package has its bytecode, so a checkout may too


@contextmanager
def rig(server: str, work: Work, latency: float = 0) -> Iterator[tuple[Sandbox, ModelServer]]:
    """The model takes prompts of any length. A real one would refuse the textbook agent long before its last turn."""
    settings = {"MAGALLANES_SECTION_TURNS": str(work.section_turns), "MAGALLANES_PROMPT_TOKENS": str(LARGEST)}
    with (
        ModelServer(partial(reply, work), latency, context_tokens=sys.maxsize, api_key="loopback") as model,
        sandbox(server, model.env | CACHED | settings) as box,
    ):
        (box.folder / WORK_FILE).write_text(json.dumps(asdict(work)))
        (box.folder / SOURCE).mkdir()
        (box.folder / SOURCE / "brief.md").write_text(BRIEF)
        yield box, model
