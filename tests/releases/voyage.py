"""A tiny corpus, and ways to run Magallanes on it that depend on nothing but its public surface.

What is recorded of one release is checked against every later one, whose modules may all have moved.
"""

import json
import os
import signal
import subprocess
import sys
from contextlib import chdir, contextmanager
from pathlib import Path
from shutil import rmtree

from typer.testing import CliRunner

import magallanes
from magallanes.cli import app

RELEASES = Path(__file__).resolve().parent
ROOT = RELEASES.parents[1]
RESUMABLE, KILLED = 3, -signal.SIGKILL

DOCUMENTS = {
    "notes/mactan.md": "# Mactan\n\nMagellan was killed at Mactan on 27 April 1521.\n",
    "notes/return.md": "# The return\n\nElcano commanded the Victoria on the voyage home.\n",
    "letters/cebu.md": "# A letter from Cebu\n\nMagellan was killed at Mactan on 27 April 1521.\n\nWe sail at dawn.\n",
    "crew/elcano.md": "# Elcano\n\nElcano was a Basque pilot. Elcano was born in Getaria. Elcano died in 1526.\n",
    "crew/pigafetta.md": (
        "# Pigafetta\n\nPigafetta was the chronicler. Pigafetta was born in Vicenza. Pigafetta died in 1531.\n"
    ),
}
ONE_QUESTION = "Who commanded the Victoria?"
TWO_QUESTIONS = "When was Magellan killed? Who commanded the Victoria?"
GUIDANCE = "Add a section: Who commanded the Victoria?"

_SETTINGS = ("MAGALLANES_", "OPENAI_", "LANGFUSE_", "LANGSMITH_", "LANGCHAIN_", "TAVILY_", "BRAVE_")


class Logbook:
    """A source with no path, so that an assignment on it is the same on every machine."""

    name = "logbook"

    def search(self, query):
        yield magallanes.Page("logbook:1", "The return", text="Elcano commanded the Victoria on the voyage home.")


def write_documents():
    for name, text in DOCUMENTS.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def invoke(*args):
    """Run a command with --json in this process, which is quicker than starting one.

    Commands that research install signal handlers, so the present ones are put back.
    """
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        return CliRunner().invoke(app, [*args, "--json"], catch_exceptions=False)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def command(*args, exit_code=0):
    """Run a command in this process, and return the JSON that it prints."""
    result = invoke(*args)
    assert result.exit_code == exit_code, result.output
    return json.loads(result.stdout)


def spawn(*args, exit_code=0):
    """Run this checkout's command in a process of its own, which may be killed, and return what it prints."""
    done = subprocess.run(
        [sys.executable, "-m", "magallanes", *args],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == exit_code, done.stderr
    return done.stdout


@contextmanager
def installation(folder):
    """Work in a new folder with a database of its own, and yield that database's URL. For the scripts.

    The person's own settings are dropped, so that no key is recorded and no live service is called.
    """
    for name in [name for name in os.environ if name.startswith(_SETTINGS)]:
        del os.environ[name]
    os.environ.update(MAGALLANES_HOME=str(folder / "home"), MAGALLANES_EMBEDDINGS="none")
    folder.mkdir()
    with chdir(folder):
        try:
            yield spawn("db", "url").strip()
        finally:
            spawn("db", "stop")
            rmtree(folder)


def new_record(suffix):
    """The file in which a script records this release. What an earlier release left is never replaced."""
    name = sys.argv[1] if sys.argv[1:] else magallanes.__version__
    path = RELEASES / f"{name}{suffix}"
    if path.exists():
        sys.exit(f"{path} exists. Raise the version, or give another name as the argument.")
    return path
