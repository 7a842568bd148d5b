"""The simple methods that keyless reports are held against. None of them is tuned."""

import time
from collections import Counter
from pathlib import Path

import bm25s
import Stemmer

from benchmarks.keyless import Quotation, Written
from magallanes.search import encoders
from magallanes.sources import readers

_RERANKED = 20


class Passages:
    """The passages of a file or a folder, as our readers cut them, under stemmed BM25."""

    def __init__(self, source: Path) -> None:
        self._quotations: list[Quotation] = []
        self._texts: list[str] = []  # with their titles and headings
        languages: Counter[str] = Counter()
        for file in sorted(source.iterdir()) if source.is_dir() else [source]:
            document = readers.read(file.name, file.read_bytes())
            languages[document.language] += 1
            for passage in document.passages:
                self._quotations.append(Quotation(file.name, passage.page, passage.text))
                self._texts.append(f"{document.title}. {passage.heading} {passage.text}")
        [(language, _)] = languages.most_common(1)
        self._options = {"stopwords": language, "stemmer": Stemmer.Stemmer(language), "show_progress": False}
        self._bm25 = bm25s.BM25()
        self._bm25.index(bm25s.tokenize(self._texts, **self._options), show_progress=False)

    def best(self, brief: str) -> Written:
        """BM25's best passages, whole, in the order of the multilingual cross-encoder."""
        started = time.process_time()
        scores = self._search(brief, _RERANKED, encoders.multilingual_reranker())
        return _printed([self._quotations[position] for position in scores], started)

    def _search(self, query: str, count: int, reranker: encoders.Reranker) -> dict[int, float]:
        """The positions of BM25's best passages, with the reranker's scores and in its order."""
        [terms] = bm25s.tokenize(query, return_ids=False, **self._options)
        positions = (-self._bm25.get_scores(terms or [""])).argsort(kind="stable")[:count].tolist()
        scores = reranker.score(query, [self._texts[position] for position in positions])
        return dict(sorted(zip(positions, scores, strict=True), key=lambda pair: -pair[1]))


def _printed(quotations: list[Quotation], started: float) -> Written:
    """Each on a line. The mark stands first, so a passage counts as cited once any of it is shown."""
    footnotes = dict(enumerate(quotations, 1))
    lines = [f"[^{number}]{' '.join(quotation.text.lstrip(':').split())}" for number, quotation in footnotes.items()]
    return Written("\n\n".join(lines), footnotes, time.process_time() - started)
