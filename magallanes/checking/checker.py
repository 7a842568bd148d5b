"""The keyless check on its own, outside any run."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from magallanes.checking.rules import check
from magallanes.progress import Progress
from magallanes.search.ranking import Ranker
from magallanes.settings import Settings

if TYPE_CHECKING:
    from magallanes.search.encoders import Inference

_installed: dict[str, bool] = {}  # by name, the models that this process has tried to fetch


def supports(claim: str, evidence: str | Sequence[str], settings: Settings, progress: Progress) -> bool:
    """Whether `evidence`, a text or a list of texts, supports `claim`."""
    ranker = Ranker() if settings.embeddings == "none" else LocalRanker(progress)
    return check(claim, evidence, ranker, "decide").supported


class LocalRanker(Ranker):
    """Measures meaning with the models on this machine, and no database. Without them it knows only words."""

    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self._progress = progress

    def similarity(self, query: str, texts: list[str]) -> list[float] | None:
        from magallanes.search.encoders import local_embeddings

        model = local_embeddings()
        if not self._is_installed(model.name, model.fetch):
            return None
        query_vector, *vectors = model.embed_documents([query, *texts])
        return [sum(a * b for a, b in zip(query_vector, vector, strict=True)) for vector in vectors]

    def alignment(self, query: str, texts: list[str]) -> NDArray[np.float64] | None:
        from magallanes.search.encoders import local_embeddings

        model = local_embeddings()
        return model.align(query, texts) if self._is_installed(model.name, model.fetch) else None

    def inference(self, premise: str, claim: str) -> "Inference | None":
        from magallanes.search.encoders import entailer

        model = entailer()
        return model.infer(premise, claim) if self._is_installed(model.name, model.fetch) else None

    def _is_installed(self, name: str, fetch: Callable[[Progress], None]) -> bool:
        """Whether a model is on this machine, after one try at downloading it."""
        from magallanes.search.model_files import ModelUnavailableError

        if name not in _installed:
            try:
                fetch(self._progress)
                _installed[name] = True
            except ModelUnavailableError as error:
                self._progress.notice(f"{error}, so claims are checked without it.")
                _installed[name] = False
        return _installed[name]
