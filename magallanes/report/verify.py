"""Check a report's quotations against their sources again, with no database and no model."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from magallanes.masking import MASK, Masker
from magallanes.report.footnotes import Footnote, read_footnotes
from magallanes.search.passages import Document
from magallanes.settings import Settings
from magallanes.sources.readers import UnreadableError, check, content_id, read
from magallanes.sources.selection import Selection
from magallanes.text import clean, one_line

Status = Literal["ok", "edited", "changed", "missing", "unreadable", "malformed"]

_URL = re.compile(r"[a-zA-Z][\w+.-]*://")
_SITES_AT_ONCE = 8
_GONE = "the source has changed, and does not hold this quotation"


@dataclass(frozen=True)
class FootnoteCheck:
    footnote: str
    status: Status
    reason: str = ""
    source: str = ""
    quote: str = ""

    @property
    def lost(self) -> bool:
        """Whether the source was read, and does not hold the quotation where the footnote says."""
        return self.status == "edited" or self.reason == _GONE


def verify(report: Path, sources: Sequence[str], settings: Settings, working_folder: Path) -> list[FootnoteCheck]:
    """One finding for each footnote. `sources` are further folders to look in, and URLs whose hosts may be private."""
    footnotes, broken = read_footnotes(report)
    named = Selection.parse(sources, working_folder) if sources else Selection()
    originals = _Originals(report, named, settings, working_folder)
    originals.fetch({it.source for it in footnotes if _URL.match(it.source)})
    findings = [FootnoteCheck(it.label, *originals.compare(it), it.source, it.quote) for it in footnotes]
    findings += [FootnoteCheck(label, "malformed", reason) for label, reason in broken.items()]
    return sorted(findings, key=lambda it: (len(it.footnote), it.footnote))


class _Originals:
    """The cited documents as they are today. Each is read once."""

    def __init__(self, report: Path, named: Selection, settings: Settings, working_folder: Path) -> None:
        self._named, self._settings, self._mask = named, settings, Masker(settings.secrets)
        self._bases = [working_folder, *report.resolve().parents]
        self._documents: dict[tuple[str, str], Document | tuple[Status, str]] = {}
        self._pages: dict[str, Document | tuple[Status, str]] = {}

    def compare(self, footnote: Footnote) -> tuple[Status, str]:
        key = (footnote.source, footnote.sha256)
        if key not in self._documents:
            self._documents[key] = self._pages.get(footnote.source) or self._file(*key)
        if not isinstance(document := self._documents[key], Document):
            return document
        pages = [it.page for it in document.passages if quotes(footnote.quote, self._mask(it.text))]
        if document.doc == footnote.sha256:
            if not pages:
                return "edited", "the source is unchanged, and does not hold this quotation"
            if footnote.page and footnote.page not in pages:
                return "edited", f"the quotation is not on page {footnote.page}"
            return "ok", ""
        if not pages:
            return "changed", _GONE
        # Few web pages are served twice with the same bytes, so there the quotation alone decides.
        status: Status = "ok" if footnote.source in self._pages else "changed"
        return status, "the source has changed, but still holds this quotation"

    def fetch(self, urls: set[str]) -> None:
        """Sites are visited side by side, and each site's pages one at a time."""
        sites: dict[str, list[str]] = {}
        for url in sorted(urls):
            sites.setdefault(url.split("/")[2], []).append(url)
        with ThreadPoolExecutor(_SITES_AT_ONCE) as pool:
            for pages in pool.map(self._site, sites.values()):
                self._pages |= pages

    def _site(self, urls: list[str]) -> dict[str, Document | tuple[Status, str]]:
        from magallanes.sources.revisit import Revisitor  # a report on local files skips these imports

        revisitor = Revisitor(self._named.hosts(), self._settings)
        pages: dict[str, Document | tuple[Status, str]] = {}
        for url in urls:
            try:
                pages[url] = revisitor.read(url)
            except UnreadableError as error:
                pages[url] = "unreadable", self._mask(f"the page cannot be read: {error}")
        return pages

    def _file(self, source: str, sha256: str) -> Document | tuple[Status, str]:
        """The very file that was read if it can be found, or else the first that has its name."""
        found = list(self._candidates(source))
        same = next((it for it in found if _hash(it) == sha256), None) or self._by_hash.get(sha256)
        if not (file := same or next(iter(found), None)):
            return "missing", "the file was not found"
        try:
            return read(file.name, _content(file))
        except (UnreadableError, OSError) as error:
            return "unreadable", f"the file cannot be read: {getattr(error, 'strerror', error)}"

    def _candidates(self, source: str) -> Iterator[Path]:
        path = Path(source)
        with suppress(RuntimeError):  # "~name", and nobody has that name
            path = path.expanduser()
        tails = [Path(*path.parts[start:]) for start in range(bool(path.anchor), len(path.parts))]
        places = [folder.root / tail for folder in self._named.local() for tail in tails]
        for place in dict.fromkeys(places + [base / path for base in self._bases]):
            with suppress(OSError, ValueError):
                # A footnote tidies the spaces and accents of a name.
                files = [place] if place.exists() else sorted(place.parent.iterdir())
                yield from (it for it in files if _tidy(it.name) == _tidy(place.name) and it.is_file())

    @cached_property
    def _by_hash(self) -> dict[str | None, Path]:
        return {_hash(file): file for folder in self._named.local() for file in folder.files()}


def quotes(quotation: str, text: str) -> bool:
    """Whether a text holds these whole words, whatever their spacing. A masked key stands for any long word."""
    first, *rest = parts = _tidy(quotation).split(MASK)
    if not "".join(parts).strip() or first not in (text := one_line(text)):
        return False
    *middle, last = [re.escape(first), *(rf"\S{{8,}}?{re.escape(part)}" for part in rest)]
    start = r"(?<!\w)(?<!\d[.,](?=\d))" if first[:1].isalnum() else ""
    end = r"(?!\w|(?<=\d)[.,]\d)" if parts[-1][-1:].isalnum() else ""
    return bool(re.search(start + "".join(f"(?>{part})" for part in middle) + last + end, text))


def _tidy(text: str) -> str:
    return one_line(clean(text))


def _content(file: Path) -> bytes:
    check(file.name, file.stat().st_size)
    return file.read_bytes()


def _hash(file: Path) -> str | None:
    try:
        return content_id(_content(file))
    except (UnreadableError, OSError):
        return None
