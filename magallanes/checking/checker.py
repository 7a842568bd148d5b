"""The keyless check on its own, outside any run."""

from collections.abc import Sequence
from functools import cache

from magallanes.checking.rules import check
from magallanes.progress import Progress
from magallanes.search.ranking import Ranker
from magallanes.settings import Settings


def supports(claim: str, evidence: str | Sequence[str], settings: Settings) -> bool:
    """Whether `evidence`, a text or a list of texts, supports `claim`."""
    return check(claim, evidence, Ranker() if settings.embeddings == "none" else LocalRanker()).supported


class LocalRanker(Ranker):
    """Measures meaning with the model on this machine, and no database. Without the model it knows only words."""

    def similarity(self, query: str, texts: list[str]) -> list[float] | None:
        from magallanes.search.encoders import local_embeddings

        if not _model_is_installed():
            return None
        query_vector, *vectors = local_embeddings().embed_documents([query, *texts])
        return [sum(a * b for a, b in zip(query_vector, vector, strict=True)) for vector in vectors]


@cache
def _model_is_installed() -> bool:
    """Whether the embedder is on this machine, after one try at downloading it."""
    from magallanes.search.encoders import local_embeddings
    from magallanes.search.model_files import ModelUnavailableError

    try:
        local_embeddings().fetch(Progress())
    except ModelUnavailableError:
        return False
    return True
