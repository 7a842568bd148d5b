"""Which models search uses, and how far. Nothing is fetched or decided until a search needs it."""

import threading
from functools import cached_property

from magallanes.calls.stop import in_background
from magallanes.progress import Progress
from magallanes.search import encoders
from magallanes.search.embedder import Embedder
from magallanes.search.model_files import ModelUnavailableError
from magallanes.search.vectors import pgvector_problem
from magallanes.settings import Settings
from magallanes.storage.database import Database

# Passages that are embedded before the first search: under a minute of work either way.
SMALL_LOCALLY = 500
SMALL_AT_AN_ENDPOINT = 5000
_ALL_COLLECTIONS = ""  # the name under which the decision to use vectors at all is stored
_KEY = "assignment, embedder, collection"  # of a stored decision


class Semantics:
    """Decides whether search uses vectors, and which collections are embedded whole.

    Each decision is stored with the assignment, so that a resumed run searches as it began.
    """

    def __init__(self, db: Database, settings: Settings, progress: Progress, assignment: str | None) -> None:
        self.db, self.progress, self.assignment = db, progress, assignment
        self._local = settings.embeddings == "local"
        if self._local:
            self._embedder = Embedder(db, encoders.local_embeddings(), encoders.local_embeddings().name)
        else:
            from magallanes.search.endpoint import EndpointEmbeddings

            endpoint = EndpointEmbeddings(settings)
            self._embedder = Embedder(db, endpoint, endpoint.name)
        self._lock = threading.RLock()
        self._is_warm = False
        self._whole: dict[str, bool] = {}
        self._completed: dict[str, list[str] | None] = {}  # by collection, the `docs` that it was last embedded for

    @property
    def vectors(self) -> Embedder | None:
        with self._lock:
            return self._embedder if self._enabled else None

    @property
    def reranker(self) -> encoders.Reranker | None:
        return encoders.reranker() if self._local and self.vectors else None

    @property
    def multilingual_reranker(self) -> encoders.Reranker | None:
        """It is downloaded when a run first meets another language than English."""
        with self._lock:
            return encoders.multilingual_reranker() if self.reranker and self._reranks_any_language else None

    @property
    def aligner(self) -> encoders.LocalEmbeddings | None:
        return encoders.local_embeddings() if self._local and self.vectors else None

    @property
    def entailer(self) -> encoders.Entailer | None:
        with self._lock:
            return encoders.entailer() if self._local and self.vectors and self._entails else None

    def warm_up(self) -> None:
        """Load on another thread the models that every search needs. It fetches and decides nothing."""
        if self._local and not self._is_warm:
            self._is_warm = True
            in_background(encoders.load_if_installed)

    def embed_whole(self, collections: list[str], docs: list[str] | None) -> list[str]:
        """Embed the collections that are searched by all their vectors, or these `docs` of them, and return them."""
        with self._lock:
            for collection in collections:
                if collection not in self._whole:
                    self._whole[collection] = self._should_embed_whole(collection, docs)
                may_have_grown = docs is None or docs != self._completed.get(collection)
                if self._whole[collection] and may_have_grown:
                    self._embedder.complete(collection, docs, self.progress)
                    self._completed[collection] = docs
            return [collection for collection in collections if self._whole[collection]]

    @cached_property
    def _enabled(self) -> bool:
        """Whether search uses vectors. If not, the person is told why, once."""
        problem = self._problem()
        if not self._first_decision(_ALL_COLLECTIONS, not problem):
            problem = problem or "This run began without vectors"
        if problem:
            self.progress.notice(f"{problem}, so search uses keywords only.")
        return not problem

    @cached_property
    def _entails(self) -> bool:
        return self._can_use(encoders.entailer(), "citations are checked by figures, names and words only")

    @cached_property
    def _reranks_any_language(self) -> bool:
        return self._can_use(encoders.multilingual_reranker(), "quotations are chosen by words and meaning only")

    def _can_use(self, model: encoders.Entailer | encoders.Reranker, otherwise: str) -> bool:
        """Whether a run uses a model that is fetched on first need. If not, the person is told why, once."""
        problem = None
        if self._decision(model.name) is not False:
            try:
                model.fetch(self.progress)
            except ModelUnavailableError as error:
                problem = str(error)
        if not self._first_decision(model.name, not problem):
            problem = problem or f"This run began without the model {model.name}"
        if problem:
            self.progress.notice(f"{problem}, so {otherwise}.")
        return not problem

    def _problem(self) -> str | None:
        """Why vectors cannot be used here, if there is a reason. Downloads the local models if need be."""
        if problem := pgvector_problem(self.db):
            return problem
        if self._local:
            try:
                encoders.local_embeddings().fetch(self.progress)
                encoders.reranker().fetch(self.progress)
            except ModelUnavailableError as error:
                return str(error)
        return None

    def _should_embed_whole(self, collection: str, docs: list[str] | None) -> bool:
        """Whether few enough passages lack a vector to embed them all now. If not, the person is told."""
        missing = self._embedder.stored.count_missing(collection, docs)
        most = SMALL_LOCALLY if self._local else SMALL_AT_AN_ENDPOINT
        whole = self._first_decision(collection, missing <= most)
        if missing and not whole:
            self.progress.notice(
                f"{missing:,} passages have no vector yet, so search starts from keywords.", "passages_unembedded"
            )
        return whole

    def _first_decision(self, collection: str, proposal: bool) -> bool:
        """The decision stored for this assignment. If there is none yet, the proposal becomes it."""
        if self.assignment is None:
            return proposal
        if (stored := self._decision(collection)) is not None:
            return stored
        self.db.execute(
            f"INSERT INTO search_modes ({_KEY}, enabled) VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING",
            *(self.assignment, self._embedder.name, collection, proposal),
        )
        return bool(self._decision(collection))

    def _decision(self, collection: str) -> bool | None:
        """The decision stored for this assignment, if there is one. One about a model is stored under its name."""
        key = self.assignment, self._embedder.name, collection
        stored: bool | None = self.db.value(f"SELECT enabled FROM search_modes WHERE ({_KEY}) = (%s, %s, %s)", *key)
        return stored
