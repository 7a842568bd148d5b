"""What texts mean: an embedding model, with the vectors that it has already given."""

import math
import re
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import tenacity
from numpy.typing import NDArray

from magallanes.errors import TransientError
from magallanes.progress import Progress
from magallanes.search.vectors import Key, Vectors, fingerprint
from magallanes.storage.database import Database

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

Floats = NDArray[np.float32]

_PART_BYTES = 560  # about what the local embedder reads
_BATCH = 32  # passages: the most work that a kill loses
_SENTENCE_END = re.compile(r"[.!?;]\s|[。！？।]")

# Indexing happens outside a run's ledger, which retries every other call.
_with_retries = tenacity.retry(
    retry=tenacity.retry_if_exception_type(TransientError),
    stop=tenacity.stop_after_attempt(5) | tenacity.stop_after_delay(60),
    wait=tenacity.wait_exponential(multiplier=0.5),
    reraise=True,
)


def parts(text: str) -> list[str]:
    """A text in even parts that are short enough to be read whole, cut between sentences if possible."""
    count = math.ceil(len(text.encode()) / _PART_BYTES)
    ends = [found.end() for found in _SENTENCE_END.finditer(text)] if count > 1 else []
    cuts = [0]
    for number in range(1, count):
        ideal = len(text) * number // count
        near = [end for end in ends if abs(end - ideal) < len(text) / count / 4]
        cuts.append(min(near, key=lambda end: abs(end - ideal), default=ideal))
    return [text[start:end].strip() for start, end in pairwise([*cuts, len(text)])]


class Embedder:
    """Gives texts their vectors, one for each part of a long text, and stores those of indexed passages."""

    def __init__(self, db: Database, embeddings: "Embeddings", name: str) -> None:
        self.embeddings, self.name = embeddings, name
        self.stored = Vectors(db, name)

    def cosines(self, query: str, texts: list[str]) -> list[float]:
        """For each text, the cosine of the query with its nearest part."""
        query_vector = self._query_vector(query)
        return [float(_best_cosine(rows, query_vector)) for rows in self.of(texts)]

    def affinities(self, query: str, texts: list[str]) -> list[float]:
        """For each text, the mean of its nearest part's cosine and the whole text's. It ranks better than `cosines`."""
        query_vector = self._query_vector(query)
        affinities = []
        for rows in self.of(texts):
            whole_text = _unit([rows.mean(axis=0)])
            affinities.append(float(_best_cosine(rows, query_vector) + (whole_text * query_vector).sum()) / 2)
        return affinities

    def of(self, texts: list[str]) -> list[Floats]:
        """Each text's vectors, a row for each part. Those not stored are computed, and kept if the text is indexed."""
        hashes = [fingerprint(text) for text in texts]
        known = {key: np.array(rows, np.float32) for key, rows in self.stored.get(hashes).items()}
        unknown = {key: text for key, text in zip(hashes, texts, strict=True) if key not in known}
        if unknown:
            computed = dict(zip(unknown, self._embed(list(unknown.values())), strict=True))
            self.stored.put({key: rows.tolist() for key, rows in computed.items()})
            known |= computed
        return [known[key] for key in hashes]

    def complete(self, collection: str, docs: list[str] | None, progress: Progress) -> int:
        """Embed the passages that have no vector yet, and return how many they were."""
        keys = self.stored.missing(collection, docs)
        for start in range(0, len(keys), _BATCH):
            progress.advance("Embedding passages", start, len(keys))
            _with_retries(self.of)(self.stored.texts(collection, keys[start : start + _BATCH]))
        if keys:
            progress.advance("Embedding passages", len(keys), len(keys))
        return len(keys)

    def nearest(self, collections: list[str], query: str, limit: int, docs: list[str] | None = None) -> list[Key]:
        """The embedded passages that are nearest to a query, nearest first."""
        return self.stored.nearest(collections, self._query_vector(query).tolist(), limit, docs)

    def _query_vector(self, query: str) -> Floats:
        return _unit([self.embeddings.embed_query(query)]).ravel()

    def _embed(self, texts: list[str]) -> list[Floats]:
        """Compute each text's vectors, with one call to the embedder for all their parts."""
        parts_by_text = [parts(text) for text in texts]
        rows = _unit(self.embeddings.embed_documents([part for text_parts in parts_by_text for part in text_parts]))
        ends = np.cumsum([len(text_parts) for text_parts in parts_by_text])
        return np.split(rows, ends[:-1])


def _best_cosine(rows: Floats, query_vector: Floats) -> np.float32:
    best: np.float32 = (rows * query_vector).sum(axis=1).max()  # not a matrix product: BLAS sums vary with threads
    return best


def _unit(vectors: list[list[float]] | list[Floats]) -> Floats:
    """The vectors as rows of length 1."""
    rows = np.array(vectors, np.float32)
    return rows / np.maximum(np.sqrt((rows * rows).sum(axis=1, keepdims=True)), 1e-12)  # type: ignore[no-any-return]
