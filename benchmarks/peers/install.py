"""The size of a clean virtual environment with only what each agent needs to run, bytecode included."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from benchmarks.peers.agents import DEEP, OURS, TEXTBOOK
from benchmarks.peers.table import Goal, Row
from magallanes.errors import MagallanesError

_CHECKOUT = Path(__file__).parents[2]
_LANGGRAPH = ("langgraph", "langgraph-checkpoint-postgres", "langchain-openai", "psycopg", "psycopg-binary")


def measure(agents: Sequence[str]) -> list[Row]:
    textbook = [f"{name}=={version(name)}" for name in _LANGGRAPH]
    sizes = {OURS: megabytes([str(_CHECKOUT)])} | dict.fromkeys(TEXTBOOK, megabytes(textbook))
    if DEEP in agents:
        sizes[DEEP] = megabytes([*textbook, f"{DEEP}=={version(DEEP)}"])
    return [Row("Install, MB", sizes, 0, Goal(sizes[OURS], 600, "ours / 600 MB", 1))]


def megabytes(requirements: list[str]) -> float:
    with tempfile.TemporaryDirectory(prefix="magallanes-install-") as folder:
        python = f"{folder}/bin/python"
        if uv := shutil.which("uv"):
            install = [uv, "pip", "install", "--compile-bytecode", "--python", python]
        else:
            install = [sys.executable, "-m", "pip", "--python", python, "install"]
        for command in ([sys.executable, "-m", "venv", "--without-pip", folder], install + requirements):
            if (done := subprocess.run(command, cwd=folder, capture_output=True, text=True)).returncode:
                raise MagallanesError(f"The install failed. Leave it out with --only.\n{done.stderr[-2000:]}")
        return sum(path.lstat().st_size for path in Path(folder).rglob("*") if path.is_file()) / 1e6
