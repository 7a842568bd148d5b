"""From a cited passage to the exact words that a footnote quotes."""

from dataclasses import dataclass, field

from magallanes.checking.rules import Support, check
from magallanes.report.model import Citation
from magallanes.search.language import detect
from magallanes.search.passages import sentences
from magallanes.search.ranking import Ranker
from magallanes.search.terms import terms
from magallanes.text import Json, one_line


@dataclass(frozen=True)
class Examination:
    """A sentence beside the passages it cites."""

    citations: list[Citation]
    passages: list[str]  # in full, as they were checked
    verdict: Support
    verbatim: bool = False


@dataclass(frozen=True)
class Evidence:
    """The passages that have been read, by id. Nothing else can be cited."""

    passages: dict[str, Citation]
    ranker: Ranker
    _findings: dict[tuple[str, ...], Examination] = field(default_factory=dict)

    @classmethod
    def from_readings(cls, readings: list[Json], ranker: Ranker) -> "Evidence":
        passages = {
            passage["id"]: Citation.model_validate(
                {**reading, **passage, "passage": passage["id"], "quote": passage["text"]}
            )
            for reading in readings
            for passage in reading["passages"]
        }
        return cls(passages, ranker)

    def resolve(self, claim: str, cited: str) -> Citation | None:
        """The passage with this id or, given a document's id, its passage that is closest to the claim."""
        passages = [passage for key, passage in self.passages.items() if cited in (key, key.partition("#")[0])]
        return passages[self._closest(claim, [it.quote for it in passages])] if passages else None

    def examine(self, claim: str, passages: list[Citation]) -> Examination:
        """Check a claim without a model, and quote as much of each passage as it rests on."""
        key = (claim, *(passage.passage for passage in passages))
        if key not in self._findings:
            self._findings[key] = self._examine(claim, passages)
        return self._findings[key]

    def _examine(self, claim: str, passages: list[Citation]) -> Examination:
        quotes, whole = [self._narrow(claim, passage) for passage in passages], _titled(passages)
        if any(one_line(it.quote) == claim for it in quotes):  # part of a sentence can say the opposite of the whole
            return Examination(quotes, whole, Support(True), verbatim=True)
        verdict = check(claim, _titled(quotes), self.ranker)
        if quotes != passages and (verdict.doubtful or not verdict.supported):
            quotes, verdict = passages, check(claim, whole, self.ranker)
        return Examination(quotes, whole, verdict)

    def _narrow(self, claim: str, passage: Citation) -> Citation:
        """The closest sentence, widened to the nearest ones that hold the claim's other words."""
        text, language = passage.quote, detect(passage.quote)
        parts = sentences(text, language) or [text]
        first = last = best = self._closest(claim, parts)
        missing = set(terms(claim, language))
        for at in sorted(range(len(parts)), key=lambda at: abs(at - best)):
            if found := missing.intersection(terms(parts[at], language)):
                first, last, missing = min(first, at), max(last, at), missing - found
        spans, end = [], 0
        for part in parts:
            start = text.index(part, end)
            spans.append((start, end := start + len(part)))
        return passage.model_copy(update={"quote": text[spans[first][0] : spans[last][1]]})

    def _closest(self, claim: str, texts: list[str]) -> int:
        if holding := [at for at, text in enumerate(texts) if claim in one_line(text)]:
            return min(holding, key=lambda at: len(texts[at]))
        scores = self.ranker.relevance(claim, texts) if len(texts) > 1 else [1.0]
        return scores.index(max(scores))


def _titled(passages: list[Citation]) -> list[str]:
    """A passage often leaves its subject to the document's title."""
    return [f"{passage.title}\n{passage.quote}" for passage in passages]
