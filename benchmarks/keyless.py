"""What the benchmarks of keyless reports share: real runs in this process, and reading a report's first words."""

import argparse
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, SecretStr

from magallanes.progress import Progress
from magallanes.report.markdown import render
from magallanes.runs import publishing
from magallanes.service.app import Magallanes
from magallanes.service.run_requests import Limits, RunRequest
from magallanes.settings import EXTRACTIVE, Settings
from magallanes.storage.database import Database
from magallanes.storage.server.launcher import EmbeddedServer

Row = TypeVar("Row", bound=BaseModel)

OURS, SIMPLE = "Magallanes", "The simple method"

_HEADING_OR_DEFINITION = re.compile(r"^(#{1,6} |\[\^\d+\]:).*", re.MULTILINE)
_MARK = re.compile(r"\[\^(\d+)\]")


@dataclass(frozen=True)
class Quotation:
    file: str
    page: int | None
    text: str


@dataclass(frozen=True)
class Written:
    """A report, ours or a simple method's."""

    markdown: str
    footnotes: dict[int, Quotation]
    seconds: float  # of this process's processor time

    def body(self, words: int | None = None) -> str:
        """The first words, without headings, footnote marks and footnote definitions."""
        return " ".join(_MARK.sub("", self._opening(words)).split())

    def cited(self, words: int | None = None) -> list[Quotation]:
        """What the marks among those words refer to."""
        return [self.footnotes[int(number)] for number in _MARK.findall(self._opening(words))]

    def _opening(self, words: int | None) -> str:
        return " ".join(_HEADING_OR_DEFINITION.sub("", self.markdown).split()[:words])


@dataclass(frozen=True)
class Keyless:
    """Writes reports with the extractive model. Its runs share an index, and neither memory nor notes."""

    settings: Settings
    scratch: Path

    def write(self, brief: str, source: Path, words: int | None = None) -> Written:
        request = RunRequest(
            brief=brief,
            sources=[str(source.resolve())],
            model=EXTRACTIVE,
            words=words,
            fresh=True,
            memory=False,
            limits=Limits(out=self.scratch / "report.md"),
        )
        started, owner = time.process_time(), self.settings.owner
        with Magallanes(self.settings, owner, self.scratch, Progress()) as service:
            run = service.research.run(request)
        seconds = time.process_time() - started
        with Database(self.settings.database_url.get_secret_value(), owner.tenant, owner.user) as db:
            report = publishing.latest(db, run.thread_id)
        assert report, run.reason
        footnotes = {
            number: Quotation(Path(citation.source).name, citation.page, citation.quote)
            for citation, number in report.footnotes().items()
        }
        return Written(render(report), footnotes, seconds)


@contextmanager
def keyless(args: argparse.Namespace) -> Iterator[Keyless]:
    """A writer with a Postgres of its own, and none of the person's settings."""
    with tempfile.TemporaryDirectory(prefix="magallanes-benchmark-") as scratch:
        home = (args.home or Path(scratch, "home")).resolve()
        with EmbeddedServer(home) as server:
            url = SecretStr(server.url())
            settings = Settings.model_construct(home=home, database_url=url, embeddings=args.embeddings)
            yield Keyless(settings, Path(scratch))


def options(name: str, description: str | None, folder: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m benchmarks.{name}", description=description)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help=f"holds {folder}/")
    parser.add_argument("--limit", type=int, metavar="N", help="only the first N")
    parser.add_argument("--no-simple", action="store_true", help="leave out the simple method")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep our reports here")
    parser.add_argument("--home", type=Path, metavar="DIR", help="keep the index here, for the next time")
    parser.add_argument("--embeddings", default="local", choices=["local", "none"])
    parser.add_argument("--json", action="store_true")
    return parser


def rows(file: Path, row: type[Row]) -> list[Row]:
    return [row.model_validate_json(line) for line in file.read_bytes().splitlines()]


def keep(report: Written, folder: Path | None, name: object) -> None:
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.md").write_text(report.markdown, encoding="utf-8")
