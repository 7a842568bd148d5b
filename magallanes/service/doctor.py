"""Tries everything that a run would depend on, once and in small, and says what to change."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import psycopg
from pydantic import BaseModel

from magallanes.errors import Code, MagallanesError, ServiceError
from magallanes.masking import Masker
from magallanes.models.bounds import UNKNOWN_MODEL, prompt_bound
from magallanes.models.messages import Prompt, ToolSchema
from magallanes.models.prices import price_of
from magallanes.models.service import ServiceModel
from magallanes.search.endpoint import EndpointEmbeddings
from magallanes.service.base import Operations, Request
from magallanes.settings import EXTRACTIVE, ModelName
from magallanes.sources.ocr.reading import Ocr
from magallanes.sources.ocr.setup import SIZE
from magallanes.sources.probe import probe
from magallanes.sources.selection import Selection
from magallanes.storage import failures
from magallanes.text import clip, counted, one_line
from magallanes.tracing.client import connect, explained


class DoctorRequest(Request):
    sources: tuple[str, ...] = ()  # beside the search services that have a key
    model: ModelName | None = None


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "off", "failed"]
    detail: str
    code: Code | None = None


class _Ping(BaseModel, title="ping"):
    """Show that tool calls work."""

    word: str


class DoctorOperations(Operations):
    def examine(self, request: DoctorRequest) -> Iterator[Finding]:
        """Yield each finding as it is made. One failure does not stop the other checks."""
        settings = self.workspace.settings
        yield self._check("database", self._database)
        if (model := request.model or settings.default_model) == EXTRACTIVE:
            yield Finding(
                "model", "off", "The extractive model writes. Set OPENAI_API_KEY or OPENAI_BASE_URL for another."
            )
        else:
            yield self._check("model", partial(self._model, model))
        if settings.embeddings not in ("local", "none"):
            yield self._check("embeddings", self._embeddings)
        yield self._ocr()
        keys = {"tavily": settings.tavily_api_key, "brave": settings.brave_api_key}
        keys |= {"openalex:": settings.openalex_api_key, "pubmed:": settings.ncbi_api_key}  # never a folder's name
        for source in dict.fromkeys([*request.sources, *(name for name, key in keys.items() if key)]):
            yield self._check("source", partial(self._source, source))
        if settings.langfuse_tracing_enabled and (settings.langfuse_public_key or settings.langfuse_secret_key):
            yield self._check("langfuse", self._langfuse)
        else:
            yield Finding(
                "langfuse", "off", "No traces are sent. LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY turn it on."
            )

    def _check(self, name: str, attempt: Callable[[], str]) -> Finding:
        mask = Masker(self.workspace.settings.secrets)
        try:
            return Finding(name, "ok", mask(attempt()))
        except MagallanesError as error:
            return Finding(name, "failed", mask(str(error)), error.code)
        except psycopg.Error as error:
            failure = failures.explained(error, self.workspace.postgres.home)
            return Finding(name, "failed", mask(str(failure)), failure.code)

    def _database(self) -> str:
        with self.workspace.connect() as db:
            version = db.connection.info.server_version // 10_000
        settings = self.workspace.settings
        place = "at MAGALLANES_DATABASE_URL" if settings.database_url else f"embedded in {settings.home}"
        if (home := self.workspace.postgres.home) and failures.is_full(home):
            raise failures.DiskFullError(home)
        return f"Postgres {version}, {place}. The tables are in the schema {db.schema}."

    def _model(self, name: str) -> str:
        settings = self.workspace.settings.model_copy(update={"background": False, "retries": 0})  # nothing is stored
        model = ServiceModel(name, settings, settings.reasoning_effort)
        reply = model.reply(
            Prompt("Call ping with the word in the task.", {"word": "clove"}, [ToolSchema.of(_Ping)], [])
        )
        if not reply.calls:
            said = clip(one_line(reply.content), 100)
            raise ServiceError(f"{name} made no tool call, but said {said!r}. Choose a model that calls tools.")
        api = "chat completions" if model.dialect.api == "chat" else "the Responses API"
        notes = [f"{name} made a tool call through {api}, in {reply.usage.total:,} tokens."]
        if prompt_bound(name, settings) is None:
            notes.append(
                f"Its window is unknown, so prompts stay under {UNKNOWN_MODEL:,}: see MAGALLANES_PROMPT_TOKENS."
            )
        if price_of(name, settings) is None:
            notes.append(
                "Its price is unknown: a limit on cost needs MAGALLANES_PRICE_INPUT and MAGALLANES_PRICE_OUTPUT."
            )
        return " ".join(notes)

    def _embeddings(self) -> str:
        settings = self.workspace.settings
        return f"{settings.embeddings} gives {len(EndpointEmbeddings(settings).embed_query('clove'))} dimensions."

    def _ocr(self) -> Finding:
        """Say which Tesseract would read scans. Only MAGALLANES_OCR=on has it downloaded here."""
        settings = self.workspace.settings
        if settings.ocr == "off":
            return Finding("ocr", "off", "Scans and images are not read, as MAGALLANES_OCR is off.")
        try:
            tesseract = Ocr(settings, self.workspace.progress).setup.tesseract(may_ask=False)
        except MagallanesError as error:
            return Finding("ocr", "failed", str(error), error.code)
        if tesseract:
            spoken = tesseract.spoken
            languages = ", ".join(spoken) if len(spoken) <= 10 else counted(len(spoken), "language")
            return Finding("ocr", "ok", f"{tesseract.program} reads scans and images, in {languages}.")
        if settings.ocr == "on":
            return Finding("ocr", "failed", "Tesseract could not be downloaded. Install it with your package manager.")
        advice = f"Install Tesseract, or set MAGALLANES_OCR=on to have that done ({SIZE})."
        return Finding("ocr", "off", f"Scans and images are not read. {advice}")

    def _source(self, name: str) -> str:
        return probe(Selection.parse([name], self.workspace.folder, self.workspace.root), self.workspace.settings)

    def _langfuse(self) -> str:
        api = connect(self.workspace.settings)
        with explained():
            projects = api.projects.get(request_options={"max_retries": 0}).data
            api.opentelemetry.export_traces(resource_spans=[], request_options={"max_retries": 0})  # a spent plan shows
        return f"Traces go to the project {', '.join(project.name for project in projects)}."
