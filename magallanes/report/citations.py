"""From a cited passage to the exact words that a footnote quotes."""

import re
from dataclasses import dataclass, field

from magallanes.checking.rules import Support, Use, check
from magallanes.report.model import Citation
from magallanes.search.apparatus import NAMES, is_beside_the_point
from magallanes.search.language import detect
from magallanes.search.passages import sentences
from magallanes.search.ranking import Ranker
from magallanes.search.sentences import LIST_MARKER, without_ticks
from magallanes.search.terms import terms
from magallanes.sources.results import Reading, file_name
from magallanes.text import one_line


@dataclass(frozen=True)
class Examination:
    """A sentence beside the passages it cites."""

    citations: list[Citation]
    passages: list[str]  # in full, as they were checked
    support: Support
    verbatim: bool = False


@dataclass(frozen=True)
class Evidence:
    """The passages that have been read, by id. Nothing else can be cited."""

    passages: dict[str, Citation]
    ranker: Ranker
    entailment: Use = "none"
    _examined: dict[tuple[str, ...], Examination] = field(default_factory=dict)

    @classmethod
    def from_readings(cls, readings: list[Reading], ranker: Ranker) -> "Evidence":
        passages = {}
        for reading in readings:
            for passage in reading.passages:
                passages[passage.id] = Citation(
                    passage=passage.id,
                    source=reading.source,
                    title=reading.title,
                    heading=passage.heading or "",
                    page=passage.page,
                    place=passage.place or "",
                    kind=passage.kind or "paragraph",
                    ocr=bool(passage.ocr),
                    quote=passage.text,
                    sha256=reading.sha256,
                    retrieved=reading.retrieved,
                    **(reading.about.model_dump() if reading.about else {}),
                )
        return cls(passages, ranker)

    def resolve(self, claim: str, cited: str) -> Citation | None:
        """The passage with this id or, given a document's id, its passage that is closest to the claim."""
        if cited in self.passages:
            return self.passages[cited]
        passages = [passage for passage in self.passages.values() if passage.doc_id == cited]
        return passages[self._closest(claim, [passage.quote for passage in passages])] if passages else None

    def quoting(self, code: str) -> Citation | None:
        """The first passage that holds this code's words and signs. Its layout is free."""
        wanted = _spaced(code)
        return next((passage for passage in self.passages.values() if wanted in _spaced(passage.quote)), None)

    def examine(self, claim: str, passages: list[Citation]) -> Examination:
        """Check a claim without a judge, and quote as much of each passage as it rests on."""
        key = (claim, *(passage.passage for passage in passages))
        if key not in self._examined:
            self._examined[key] = self._examine(claim, passages)
        return self._examined[key]

    def _examine(self, claim: str, passages: list[Citation]) -> Examination:
        quotes = [self._narrow(claim, passage) for passage in passages]
        whole = [in_context(passage, claim) for passage in passages]
        # Only a whole sentence is a quotation, since a part may say the opposite.
        if any(claim in (said, f"“{said}”") for quote in quotes for said in _spellings(quote.quote)):
            return Examination(quotes, whole, Support(True), verbatim=True)
        evidence = [passage for passage in passages if _is_evidence(passage, claim)]
        if passages and not evidence:
            reason = f"the passage is {NAMES[passages[0].kind]}, and no evidence for a claim"
            return Examination(quotes, whole, Support(False, doubtful=passages[0].kind == "notice", reason=reason))
        if evidence != passages:
            return self._examine(claim, evidence)
        support = check(claim, [in_context(quote, claim) for quote in quotes], self.ranker, self.entailment)
        if quotes != passages and (support.doubtful or not support.supported):
            quotes, support = passages, check(claim, whole, self.ranker, self.entailment)
        return Examination(quotes, whole, support)

    def _narrow(self, claim: str, passage: Citation) -> Citation:
        """The closest sentence, widened to the nearest ones that hold the claim's other words."""
        text, language = passage.quote, detect(passage.quote)
        parts = sentences(text, language, passage.kind) or [text]
        first = last = best = self._closest(claim, parts)
        missing = set(terms(claim, language))
        for at in sorted(range(len(parts)), key=lambda at: abs(at - best)):
            if found := missing.intersection(terms(parts[at], language)):
                first, last, missing = min(first, at), max(last, at), missing - found
        spans, end = [], 0
        for part in parts:
            start = text.index(part, end)
            end = start + len(part)
            spans.append((start, end))
        return passage.model_copy(update={"quote": text[spans[first][0] : spans[last][1]]})

    def _closest(self, claim: str, texts: list[str]) -> int:
        """The position of the shortest text that holds the claim, or else of the most relevant."""
        if holding := [at for at, text in enumerate(texts) if any(claim in said for said in _spellings(text))]:
            return min(holding, key=lambda at: len(texts[at]))
        scores = self.ranker.relevance(claim, texts) if len(texts) > 1 else [1.0]
        return scores.index(max(scores))


def in_context(passage: Citation, claim: str = "") -> str:
    """A passage under its document's title and origin and its heading, to which it often leaves its subject.

    Its place is given as far as the claim names it. Otherwise "row 7" would vouch for any 7.
    """
    places = [*passage.place.split(", "), *([f"page {passage.page}", f"p. {passage.page}"] if passage.page else [])]
    named = [place for place in places if place and re.search(rf"(?i)\b{re.escape(place)}\b", claim)]
    retracted = "retracted" if passage.retracted else ""
    warning = f"(This is {NAMES[passage.kind]}.)" if passage.kind in NAMES else ""
    origin = ", ".join(filter(None, [file_name(passage.source), *named, passage.authors, passage.date, retracted]))
    return "\n".join(filter(None, [f"{passage.title} ({origin})", passage.heading, warning, passage.quote]))


def _is_evidence(passage: Citation, claim: str) -> bool:
    """Whether a passage can support a claim. The title of a cited work shows only that it is cited."""
    return passage.kind == "authors" or not is_beside_the_point(passage.kind, claim)


def _spellings(text: str) -> list[str]:
    """A text on one line, with and without the backticks around its code, and the number of its item."""
    marker = LIST_MARKER.match(text)
    texts = [text, text[marker.end() :]] if marker else [text]
    return [one_line(spelling) for whole in texts for spelling in (whole, without_ticks(whole))]


def _spaced(code: str) -> str:
    """Code with one space around each word and each sign."""
    return " ".join(["", *re.findall(r"\w+|\S", code), ""])
