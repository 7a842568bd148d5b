"""What the memory labs share: one user's runs in this process, with a scripted model on loopback."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from labs import BRIEFS
from labs.harness import Sandbox, open_workspace, spec_for
from labs.stand_ins.model_server import ModelServer
from magallanes.errors import MagallanesError
from magallanes.memory.memory import Memory
from magallanes.progress import Progress
from magallanes.report.answer import Answer
from magallanes.runs.attempt import Attempt
from magallanes.runs.options import ProcessOptions
from magallanes.runs.runner import Runner
from magallanes.search.index import Index
from magallanes.service.app import Magallanes
from magallanes.service.run_requests import AskRequest
from magallanes.settings import Settings
from magallanes.storage.database import Database
from magallanes.storage.runs import Run
from magallanes.storage.spec import SpecChanges
from magallanes.text import Json, digest
from magallanes.tools.base import Toolbox


@dataclass(frozen=True)
class LabUser:
    box: Sandbox
    model: ModelServer
    tenant: str
    user: str
    embeddings: str = "none"

    @property
    def settings(self) -> Settings:
        """Settings built without the environment, so that no run reaches the person's database, model or traces."""
        return Settings.model_construct(
            home=self.box.folder,
            database_url=SecretStr(self.box.url),
            tenant=self.tenant,
            user=self.user,
            embeddings=self.embeddings,
            openai_base_url=self.model.url,
            openai_api_key=SecretStr("loopback"),
            retries=0,
        )

    def connect(self) -> Database:
        return Database(self.box.url, self.tenant, self.user)

    @contextmanager
    def memory(self) -> Iterator[Memory]:
        with self.connect() as db:
            yield Memory(db, Index.open(db, self.settings, Progress()))

    def research(
        self, brief: str, sources: Sequence[Path], attempt: type[Attempt] = Attempt, tools: Callable[[], Toolbox] = dict
    ) -> Run:
        out = self.box.folder / f"{digest(self.tenant, self.user, brief)}.md"
        spec = spec_for(brief, sources, "scripted", self.box.folder)
        with open_workspace(self.settings, self.box.folder) as workspace:
            runner = Runner(workspace, ProcessOptions(tools=tools), attempt)
            run = runner.run(spec, SpecChanges(out=str(out), concurrency=1))
        if run.status != "done":
            raise MagallanesError(f"The run is {run.status}. {run.reason}")
        return run

    def ask(self, run: Run, question: str) -> Answer:
        with Magallanes(self.settings, self.settings.owner, self.box.folder, Progress()) as service:
            return service.research.ask(AskRequest(thread_id=run.thread_id, question=question))


def answers(count: int) -> dict[str, str]:
    """Questions from all over the corpus, each with its answer."""
    rows = [json.loads(line) for line in (BRIEFS / "questions.jsonl").read_text(encoding="utf-8").splitlines()]
    return {row["question"]: row["answer"] for row in rows[:: len(rows) // count][:count]}


def listing(questions: Sequence[str]) -> str:
    """A brief that gets one section for each question."""
    lines = [f"{number}. {question}" for number, question in enumerate(questions, 1)]
    return "Answer these questions.\n\n" + "\n".join(lines)


def task_of(body: Json) -> Json:
    task: Json = json.loads(body["messages"][1]["content"])
    return task


def goal_of(body: Json) -> str | None:
    """The goal of the section that a request is for, if it is for one."""
    return task_of(body).get("your_section", {}).get("goal")


def offered(body: Json) -> set[str]:
    return {tool["function"]["name"] for tool in body["tools"]}


def called(body: Json) -> list[tuple[str, Json]]:
    """The tools that a prompt shows as called, each with its result."""
    names = [call["function"]["name"] for message in body["messages"] for call in message.get("tool_calls", [])]
    results = [json.loads(message["content"]) for message in body["messages"] if message["role"] == "tool"]
    return list(zip(names, results, strict=True))
