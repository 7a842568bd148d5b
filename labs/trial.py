"""What the survival and trade-off labs share: one assignment of `labs.agent`, in a sandbox of its own."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from labs.harness import KILLED, Sandbox, postgres, sandbox
from magallanes.errors import MagallanesError
from magallanes.settings import EXTRACTIVE, load_settings, variable

T = TypeVar("T")

_MODEL_SETTINGS = ("openai_base_url", "call_timeout", "retries")


@dataclass
class Trial:
    box: Sandbox
    agent: str
    thread: str = "first"

    def finish(self) -> None:
        if self.box.run(self.agent, self.thread, module="labs.agent").returncode == KILLED:
            raise MagallanesError("Something else killed the run. Check the machine's memory, and try again.")

    def kill_at(self, turn: int) -> None:
        if self.box.run(self.agent, self.thread, turn, module="labs.agent").returncode != KILLED:
            raise MagallanesError(f"The run finished before turn {turn}, so nothing was killed. Kill it earlier.")


@contextmanager
def trial(server: str, agent: str, brief: str, model: str) -> Iterator[Trial]:
    env = {"MAGALLANES_MODEL": model}
    if model != EXTRACTIVE:
        settings = load_settings()
        given = {name: getattr(settings, name) for name in _MODEL_SETTINGS}
        env |= {variable(name): str(value) for name, value in given.items() if value is not None}
        if settings.openai_api_key:
            env["OPENAI_API_KEY"] = settings.openai_api_key.get_secret_value()
    with sandbox(server, env) as box:
        (box.folder / "brief.md").write_text(brief, encoding="utf-8")
        yield Trial(box, agent)


def parser(lab: str, description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(prog=f"python -m labs.{lab}", description=description)
    options.add_argument("--model", default=EXTRACTIVE, metavar="NAME", help="default: %(default)s")
    options.add_argument("--json", action="store_true", help="print a list of rows")
    return options


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def measured(measure: Callable[[str], T]) -> T:
    """Measure on a server that is thrown away, or exit with the reason."""
    try:
        with postgres() as server:
            return measure(server)
    except MagallanesError as error:
        sys.exit(str(error))
