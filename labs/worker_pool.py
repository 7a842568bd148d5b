"""Real worker processes on one database, and one-question runs for them to do."""

import functools
import json
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import psycopg
from pydantic import SecretStr

from labs import BRIEFS, CORPUS
from labs.harness import Sandbox
from labs.stand_ins.brain import extractive_brain
from magallanes.errors import MagallanesError
from magallanes.progress import Progress
from magallanes.service.app import Magallanes
from magallanes.service.run_requests import Limits, RunRequest
from magallanes.settings import Settings
from magallanes.text import Json

QUESTIONS: list[str] = re.findall(r"^\d+\. (.+)", (BRIEFS / "voyage.md").read_text(), re.MULTILINE)
_PATIENCE = 120  # seconds without the awaited change


def brain(body: Json) -> Json:
    """The extractive model. It remembers its replies, to leave the processor to the workers."""
    return _reply(json.dumps(body | {"model": ""}))


@functools.cache
def _reply(body: str) -> Json:
    return extractive_brain(json.loads(body))


class WorkerPool:
    """A run's thread id is also its model's name, which tells the model server whose request it has."""

    def __init__(self, box: Sandbox) -> None:
        self.box = box
        self.workers: dict[subprocess.Popen[bytes], ExitStack] = {}
        settings = Settings.model_construct(  # the defaults, as in the workers, and none of the person's settings
            database_url=SecretStr(box.url),
            home=box.folder,
            embeddings="none",
            openai_base_url=box.env["OPENAI_BASE_URL"],
        )
        self._research = Magallanes(settings, settings.owner, box.folder, Progress()).research
        box.connect().close()  # creates the tables

    def run(self, name: str, question: str) -> None:
        """Do a run here and now, without the queue."""
        self._research.run(self._request(name, question))

    def submit(self, name: str, question: str) -> None:
        self._research.submit(self._request(name, question))

    def start_worker(self) -> None:
        with ExitStack() as stack:
            folder = Path(tempfile.mkdtemp(dir=self.box.folder))  # for its stdout and stderr
            worker = stack.enter_context(replace(self.box, folder=folder).start("worker"))
            self.workers[worker] = stack.pop_all()

    def kill(self, worker: subprocess.Popen[bytes]) -> None:
        """SIGKILL. A worker that had failed by itself raises its last words."""
        self.workers.pop(worker).close()

    def rows(self, query: str, *params: object) -> list[Any]:
        """On a connection of its own, as the server may have restarted since the last query."""
        with psycopg.connect(self.box.url, autocommit=True) as sql:
            cursor = sql.execute(query, params or None)
            return cursor.fetchall() if cursor.description else []

    def states(self, prefix: str) -> dict[str, str]:
        query = "SELECT thread_id, status FROM magallanes.all_runs WHERE starts_with(thread_id, %s)"
        return dict(self.rows(query, prefix))

    def until(self, condition: Callable[[], object], pause: float = 0.2, patience: float = _PATIENCE) -> bool:
        """Wait for a condition, and return whether it came."""
        give_up = time.monotonic() + patience
        while not condition():
            for worker in list(self.workers):
                if worker.poll() is not None:
                    self.kill(worker)
                    raise MagallanesError("A worker stopped although nobody asked it to.")
            if time.monotonic() > give_up:
                return False
            time.sleep(pause)
        return True

    def _request(self, name: str, question: str) -> RunRequest:
        """A run without memory, or its report would depend on which runs came before it."""
        limits = Limits(out=Path(f"{name}.md"))
        return RunRequest(brief=question, sources=[CORPUS], model=name, thread_id=name, memory=False, limits=limits)


@contextmanager
def worker_pool(box: Sandbox) -> Iterator[WorkerPool]:
    pool = WorkerPool(box)
    try:
        yield pool
    finally:
        with ExitStack() as stack:
            for worker in pool.workers:
                stack.callback(pool.kill, worker)
