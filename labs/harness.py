"""What the labs share: a throwaway Postgres, real processes on it, and a table of results.

with postgres() as server, sandbox(server) as box:
    box.run("run", "Who was Elcano?", "--source", CORPUS, "--kill-at-turn", 2)
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psycopg
from psycopg.conninfo import make_conninfo

from magallanes.errors import MagallanesError
from magallanes.progress import Progress
from magallanes.runs.workspace import Postgres, Workspace
from magallanes.settings import Settings
from magallanes.sources.selection import Selection
from magallanes.storage.database import Database
from magallanes.storage.server.launcher import EmbeddedServer
from magallanes.storage.spec import Spec
from magallanes.text import Json

KILLED = -signal.SIGKILL
_CHECKOUT = Path(__file__).parent.parent
SETTING_PREFIXES = (
    "MAGALLANES_",
    "OPENAI_",
    "LANGFUSE_",
    "LANGSMITH_",
    "LANGCHAIN_",
    "TAVILY_",
    "BRAVE_",
    "OPENALEX_",
    "NCBI_",
)


@dataclass(frozen=True)
class Sandbox:
    """An empty database and folder. Its processes see none of the person's settings, only those in `env`."""

    url: str
    folder: Path
    env: Mapping[str, str]

    def connect(self) -> Database:
        return Database(self.url, "default", "default")

    @contextmanager
    def start(self, *args: object, module: str = "magallanes") -> Iterator[subprocess.Popen[bytes]]:
        """Start `python -m module` in a group of its own. If it outlasts the block, it gets a SIGKILL."""
        env = environment() | {"MAGALLANES_DATABASE_URL": self.url, "MAGALLANES_HOME": str(self.folder), **self.env}
        with (self.folder / "stdout").open("wb") as out, (self.folder / "stderr").open("wb") as err:
            process = spawn(module, list(map(str, args)), self.folder, env, (out, err))
        try:
            yield process
        finally:
            process.kill()
            process.wait()
        if process.returncode not in (0, KILLED):
            said = (self.folder / "stderr").read_text(errors="replace")[-2000:]
            raise MagallanesError(f"{module} exited with code {process.returncode}:\n{said}")

    def run(self, *args: object, module: str = "magallanes") -> subprocess.CompletedProcess[str]:
        """Run a process to its end, which must be success or a SIGKILL."""
        with self.start(*args, module=module) as process:
            process.wait()
        out, err = ((self.folder / name).read_text(errors="replace") for name in ("stdout", "stderr"))
        return subprocess.CompletedProcess(list(map(str, args)), process.returncode, out, err)


def spawn(
    module: str, args: list[str], folder: Path, env: dict[str, str], streams: tuple[IO[bytes], IO[bytes]]
) -> subprocess.Popen[bytes]:
    """Start a new interpreter, as a person's command does. The labs' tests fork a warm one in its place."""
    command, (out, err) = [sys.executable, "-m", module, *args], streams
    return subprocess.Popen(command, cwd=folder, env=env, stdout=out, stderr=err, process_group=0)


def environment() -> dict[str, str]:
    """This process's variables without the person's settings, for a process that imports from this checkout."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(SETTING_PREFIXES)}
    path = os.pathsep.join(filter(None, [str(_CHECKOUT), env.get("PYTHONPATH")]))
    return env | {"MAGALLANES_EMBEDDINGS": "none", "PYTHONPATH": path}


@contextmanager
def postgres() -> Iterator[str]:
    """The URL of a server that is deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix="magallanes-lab-") as home, EmbeddedServer(Path(home)) as server:
        yield server.url()


@contextmanager
def sandbox(server: str, env: Mapping[str, str] | None = None) -> Iterator[Sandbox]:
    name = f"lab_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    with tempfile.TemporaryDirectory(prefix="magallanes-lab-") as folder:
        yield Sandbox(make_conninfo(server, dbname=name), Path(folder), env or {})


@contextmanager
def open_workspace(settings: Settings, folder: Path) -> Iterator[Workspace]:
    """A workspace, for an experiment that goes below the service to change how an attempt is made."""
    with closing(Postgres(settings, Progress())) as server:
        yield Workspace(settings, settings.owner, folder, Progress(), server)


def relay_of(pid: int) -> int | None:
    """The id of a process's relay, if it has one now. Needs Linux."""
    for thread in Path(f"/proc/{pid}/task").glob("*"):
        with suppress(OSError):  # a thread or a child may end meanwhile
            for child in (thread / "children").read_text().split():
                if b"relay_process" in Path(f"/proc/{child}/cmdline").read_bytes():
                    return int(child)
    return None


def spec_for(brief: str, sources: Sequence[Path], model: str, folder: Path) -> Spec:
    selection = Selection.parse(sources, folder)
    return Spec(brief=brief.strip(), model=model, directory=str(folder), folders=selection.folders)


def show(rows: Sequence[Json], as_json: bool) -> None:
    """Print rows as JSON or as a Markdown table."""
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    lines = [[name.replace("_", " ") for name in rows[0]], *([str(cell) for cell in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)), "|")
