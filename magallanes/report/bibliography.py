"""The documents that a report cites, each once."""

import re
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath

from magallanes.report.model import Citation, Report
from magallanes.text import one_line

_EMAIL_ADDRESS = re.compile(r"[<(\[]?(?<![^\s<(\[,;])[^\s<>()\[\],;@]+@[^\s<>()\[\],;@]+\.\w{2,}[>)\]]?")


@dataclass(frozen=True)
class Reference:
    """What is known of a cited document. Nothing in it is an e-mail address, but for a file's own name."""

    source: str
    title: str
    authors: str  # with commas between them, and "et al." after the first few
    date: str
    doi: str
    url: str
    read: str  # the day on which a web page was read
    cautions: list[str]
    notes: list[int]  # the numbers of its footnotes

    @property
    def entry(self) -> str:
        """Such as "Ana Ruiz (2021). Tides. papers/tides.pdf. doi:10.1000/1". It says nothing twice."""
        is_named_after_file = self.title == PurePath(self.source).stem.replace("_", " ")
        doi = f"doi:{self.doi}" if self.doi.lower() not in self.source.lower() else ""
        parts = list(filter(None, [self.authors, "" if is_named_after_file else self.title, self.source, doi]))
        if self.date:
            parts[0] += f" ({self.date})"
        if self.cautions:
            parts[-1] += f" ({', '.join(self.cautions)})"
        return " ".join(part if part.endswith((".", "?", "!", "。")) else f"{part}." for part in parts)

    @property
    def note_ranges(self) -> str:
        """Such as "1–3, 7"."""
        ranges = []
        for _, run in groupby(enumerate(self.notes), key=lambda placed: placed[1] - placed[0]):
            first, *others = (number for _, number in run)
            ranges.append(f"{first}–{others[-1]}" if others else str(first))
        return ", ".join(ranges)


def cited_documents(report: Report) -> list[Reference]:
    """One reference a document, in the order in which they are first cited."""
    by_source: dict[str, dict[int, Citation]] = {}
    for citation, number in report.footnotes().items():
        by_source.setdefault(citation.source, {})[number] = citation
    return [_reference(cited) for cited in by_source.values()]


def _reference(cited: dict[int, Citation]) -> Reference:
    first = cited[min(cited)]
    authors = (_without_addresses(name) for name in first.authors.split(", "))
    holding = {
        "abstract only": all(citation.abstract_only for citation in cited.values()),
        "retracted": any(citation.retracted for citation in cited.values()),
    }
    return Reference(
        source=first.source,
        title=_without_addresses(first.title),
        authors=", ".join(name for name in authors if name).removeprefix("et al."),
        date=first.date,
        doi=first.doi,
        url=first.url,
        read=(first.retrieved or "")[:10],
        cautions=[caution for caution, holds in holding.items() if holds],
        notes=list(cited),
    )


def _without_addresses(text: str) -> str:
    return one_line(_EMAIL_ADDRESS.sub("", text))
