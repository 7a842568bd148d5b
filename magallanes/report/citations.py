"""From a cited passage to the exact words that a footnote quotes."""

from dataclasses import dataclass

from magallanes.report.model import Citation
from magallanes.search.language import detect
from magallanes.search.passages import sentences
from magallanes.search.ranking import Ranker
from magallanes.text import Json


@dataclass(frozen=True)
class Evidence:
    """The passages that have been read, by id. Nothing else can be cited."""

    passages: dict[str, Citation]
    ranker: Ranker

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

    def cite(self, claim: str, cited: str) -> Citation | None:
        """Quote the sentence of a passage, or of any passage of a document, that is closest to a claim."""
        passages = [passage for key, passage in self.passages.items() if cited in (key, key.partition("#")[0])]
        quotes = [(it, quote) for it in passages for quote in sentences(it.quote, detect(it.quote))]
        if not quotes:
            return None
        scores = self.ranker.relevance(claim, [quote for _, quote in quotes])
        _, (passage, quote) = max(zip(scores, quotes, strict=True), key=lambda pair: (pair[1][1] == claim, pair[0]))
        return passage.model_copy(update={"quote": quote})
