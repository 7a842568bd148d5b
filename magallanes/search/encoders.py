"""The small models that run on this machine: one embeds, the others read two texts together.

Each text goes through a model on one thread and without padding, so its result never depends on its
neighbours in a batch or on the number of cores. The cores work on different batches instead.
"""

import math
import os
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, TypeVar

import numpy as np
from langchain_core.embeddings import Embeddings
from numpy.typing import NDArray

from magallanes.progress import Progress
from magallanes.search.model_files import folder_of, installed

Floats = NDArray[np.float32]
S = TypeVar("S")
T = TypeVar("T")

_CORES = min(os.cpu_count() or 1, 8)
_CACHED_RESULTS = 20_000  # vectors, and as many logits
_CACHED_STATES = 300  # texts whose every token is kept, at 1.5 kB a token
_BATCH_TOKENS = 256  # beyond these, a batch saves nothing
_MEAN_REMOVED = 0.75  # how much of its text's mean is taken out of a token
_CHARACTERS_PER_TOKEN = 20  # more than any text has: spares tokenizing what would be cut off


class _Encoder:
    """A model that is loaded on first use, and reads at most a given number of tokens."""

    def __init__(self, repo: str, revision: str, tokens: int) -> None:
        self.name, self._revision, self._tokens = repo, revision, tokens
        self._lock = threading.Lock()
        self._model: Any = None

    def fetch(self, progress: Progress) -> None:
        """Download the model if this machine lacks it, or raise ModelUnavailableError."""
        installed(self.name, self._revision, progress)

    def load(self) -> None:
        with self._lock:
            if self._model is None:
                _off_this_thread(self._load)

    def _encode(self, *parts: str) -> Any:
        """The tokens of one text, or of a pair of texts."""
        self.load()
        texts = [part[: self._tokens * _CHARACTERS_PER_TOKEN] for part in parts]
        return self._tokenizer.encode(
            texts if len(texts) > 1 else texts[0], encode_special_tokens=True, padding=None, truncation=self._truncation
        )

    def _forward(self, batch: list[Any]) -> Any:
        """Run the model on encodings that are all equally long."""
        types = [encoding.type_ids for encoding in batch]
        return self._model.forward_batch([encoding.ids for encoding in batch], token_type_ids=types)

    def _load(self) -> None:
        import ctranslate2
        from tokenizers import Tokenizer, Truncation

        self._folder = installed(self.name, self._revision, Progress())
        self._tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json")).compile()
        self._truncation = Truncation(self._tokens)
        self._model = ctranslate2.Encoder(str(self._folder), inter_threads=_CORES, intra_threads=1)


class LocalEmbeddings(_Encoder, Embeddings):
    """Unit vectors that are comparable across fifty languages."""

    def __init__(self) -> None:
        repo = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
        super().__init__(repo, "e8f8c211226b894fcb81acc59f3b34ba3efd5f42", tokens=128)
        self._vectors: OrderedDict[str, Floats] = OrderedDict()  # the latest
        self._states = lru_cache(_CACHED_STATES)(self._hidden_states)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        vectors = {text: vector for text in texts if (vector := self._vectors.get(text)) is not None}
        encodings = {text: self._encode(text) for text in texts if text not in vectors}
        for computed in _in_parallel(self._embed, _batches(encodings)):
            vectors |= computed
            self._remember(computed)
        return [vectors[text].tolist() for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]

    def align(self, query: str, texts: list[str]) -> NDArray[np.float64]:
        """For each text, the cosine of each of the query's tokens with the token nearest to it."""
        distinct = list(dict.fromkeys([query, *texts]))
        tokens = dict(zip(distinct, map(_token_vectors, _in_parallel(self._states, distinct)), strict=True))
        # einsum, because the sums of BLAS vary with its threads
        return np.array([np.einsum("qd,td->qt", tokens[query], tokens[text]).max(axis=1) for text in texts], float)

    def _embed(self, batch: dict[str, Any]) -> dict[str, Floats]:
        means = [states.mean(axis=0) for states in np.array(self._forward(list(batch.values())).last_hidden_state)]
        return {text: mean / np.sqrt((mean * mean).sum()) for text, mean in zip(batch, means, strict=True)}

    def _remember(self, vectors: dict[str, Floats]) -> None:
        with self._lock:
            self._vectors.update(vectors)
            while len(self._vectors) > _CACHED_RESULTS:
                self._vectors.popitem(last=False)

    def _hidden_states(self, text: str) -> Floats:
        states: Floats = np.array(self._forward([self._encode(text)]).last_hidden_state)[0]
        return states


class _Classifier(_Encoder):
    """Reads two texts together, and gives a logit for each of its classes."""

    def __init__(self, repo: str, revision: str, tokens: int) -> None:
        super().__init__(repo, revision, tokens)
        self._logits = lru_cache(_CACHED_RESULTS)(self._classify)

    def _load(self) -> None:
        super()._load()
        self._head = np.atleast_2d(np.load(self._folder / "head.npy"))

    def _classify(self, first: str, second: str) -> tuple[float, ...]:
        pooled = np.array(self._forward([self._encode(first, second)]).pooler_output)[0]
        return tuple(float((pooled * row[:-1]).sum() + row[-1]) for row in self._head)


class Reranker(_Classifier):
    """Reads a query and a text together."""

    def score(self, query: str, texts: list[str]) -> list[float]:
        """A logit for each text: far below 0 for an unrelated one, and above 0 for one that answers."""
        return _in_parallel(lambda text: self._logits(query, text)[0], texts)


@dataclass(frozen=True)
class Inference:
    """How likely a premise is to entail a claim, and to contradict it. The rest is that it does neither."""

    entails: float
    contradicts: float


class Entailer(_Classifier):
    """Reads an English premise and a claim together."""

    def __init__(self) -> None:
        super().__init__("cross-encoder/nli-MiniLM2-L6-H768", "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d", tokens=384)

    def infer(self, premise: str, claim: str) -> Inference:
        contradicts, entails, neither = map(math.exp, _off_this_thread(lambda: self._logits(premise, claim)))
        total = contradicts + entails + neither
        return Inference(entails / total, contradicts / total)


# One of each for the process. They load when first used, and remember their latest results.
local_embeddings = cache(LocalEmbeddings)
entailer = cache(Entailer)


@cache
def reranker() -> Reranker:
    """The reranker for English."""
    return Reranker("cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a", tokens=320)


@cache
def multilingual_reranker() -> Reranker:
    """The reranker for other languages, and for a query and a text in different ones. It has twice the layers."""
    repo = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    return Reranker(repo, "1427fd652930e4ba29e8149678df786c240d8825", tokens=320)


def load_if_installed() -> None:
    """Load the two models that every search needs. A failure is left for that search to meet and to name."""
    for model in (local_embeddings(), reranker()):
        with suppress(Exception):
            if folder_of(model.name).exists():
                model.load()


def _batches(encodings: dict[str, Any]) -> list[dict[str, Any]]:
    """Texts of equal length together. A pass costs as much as a dozen more tokens would, and a heading has no more."""
    by_length: defaultdict[int, list[str]] = defaultdict(list)
    for text, encoding in encodings.items():
        by_length[len(encoding.ids)].append(text)
    batches = []
    for length, texts in sorted(by_length.items(), reverse=True):
        size = _BATCH_TOKENS // length
        batches += [{text: encodings[text] for text in texts[at : at + size]} for at in range(0, len(texts), size)]
    return batches


def _token_vectors(states: Floats) -> Floats:
    """A unit vector for each token between the opening and closing marks, less most of what they have in common."""
    tokens = (states[1:-1] if len(states) > 2 else states) - _MEAN_REMOVED * states.mean(axis=0)
    return tokens / np.sqrt((tokens * tokens).sum(axis=1, keepdims=True))  # type: ignore[no-any-return]


def _off_this_thread(work: Callable[[], T]) -> T:
    """Python waits for a pool's threads. It would abort if it ended with a stopped run's thread inside a model."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def _in_parallel(work: Callable[[S], T], inputs: Sequence[S]) -> list[T]:
    with ThreadPoolExecutor(_CORES) as pool:
        return list(pool.map(work, inputs))
