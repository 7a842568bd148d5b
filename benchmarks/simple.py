"""The simple methods that keyless reports are held against. None of them is tuned."""

import re
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path

import Stemmer

from benchmarks.keyless import Quotation, Written
from magallanes.search import encoders
from magallanes.search.passages import sentences
from magallanes.sources import readers

_RERANKED, _RERANKED_FOR_A_NAME = 20, 3
_QUOTED = 10  # sentences, which is more than 200 words
_NAME = re.compile(r"[A-Z][\w'-]+(?: (?:of |de )?[A-Z][\w'-]+)*")
_WORD = re.compile(r"\w+")


class Passages:
    """The passages of a file or a folder, as our readers cut them, under stemmed BM25."""

    def __init__(self, source: Path) -> None:
        import bm25s  # only here, so that Magallanes can be measured without it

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
        stemmer = Stemmer.Stemmer(language)
        self._tokenize = partial(bm25s.tokenize, stopwords=language, stemmer=stemmer, show_progress=False)
        self._bm25 = bm25s.BM25()
        self._bm25.index(self._tokenize(self._texts), show_progress=False)

    def best(self, brief: str) -> Written:
        """BM25's best passages, whole, in the order of the multilingual cross-encoder."""
        started = time.process_time()
        scores = self._search(brief, _RERANKED, encoders.multilingual_reranker())
        return _printed([self._quotations[position] for position in scores], started)

    def two_hops(self, question: str) -> Written:
        """Search again for each name that the best passage adds, with the words of the question that it lacks.

        The best passage is followed by those of both hops in turn. Each gives the sentence that best fits its query.
        """
        started, reranker = time.process_time(), encoders.reranker()
        first_hop = list(self._search(question, _RERANKED, reranker))
        best = self._texts[first_hop[0]]
        matched = set(_WORD.findall(best.lower()))
        unmatched = " ".join(word for word in _WORD.findall(question) if word.lower() not in matched)
        second_hop = []
        for name in dict.fromkeys(_NAME.findall(self._quotations[first_hop[0]].text)):
            if name.lower() not in question.lower():
                query = f"{name} {unmatched}"
                scores = self._search(query, _RERANKED_FOR_A_NAME, reranker)
                second_hop += [(score, position, query) for position, score in scores.items()]
        hops = [(position, question) for position in first_hop], [hit[1:] for hit in sorted(second_hop, reverse=True)]
        queries: dict[int, str] = {}
        for position, query in filter(None, chain.from_iterable(zip_longest(*hops))):
            queries.setdefault(position, query)
        return _printed([self._best_sentence(*pair) for pair in list(queries.items())[:_QUOTED]], started)

    def _best_sentence(self, position: int, query: str) -> Quotation:
        texts = sentences(self._quotations[position].text, "en")
        scores = encoders.reranker().score(query, texts)
        return replace(self._quotations[position], text=texts[scores.index(max(scores))])

    def _search(self, query: str, count: int, reranker: encoders.Reranker) -> dict[int, float]:
        """The positions of BM25's best passages, with the reranker's scores and in its order."""
        [terms] = self._tokenize(query, return_ids=False)
        positions = (-self._bm25.get_scores(terms or [""])).argsort(kind="stable")[:count].tolist()
        scores = reranker.score(query, [self._texts[position] for position in positions])
        return dict(sorted(zip(positions, scores, strict=True), key=lambda pair: -pair[1]))


def _printed(quotations: list[Quotation], started: float) -> Written:
    """Each on a line. The mark stands first, so a passage counts as cited once any of it is shown."""
    footnotes = dict(enumerate(quotations, 1))
    lines = [f"[^{number}]{' '.join(quotation.text.lstrip(':').split())}" for number, quotation in footnotes.items()]
    return Written("\n\n".join(lines), footnotes, time.process_time() - started)
