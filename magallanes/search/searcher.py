"""One search of the index: candidates by keywords and by meaning, and their fusion."""

from dataclasses import replace

from magallanes.search.apparatus import is_beside_the_point, weighted
from magallanes.search.embedder import Embedder
from magallanes.search.fusion import Candidate, fuse
from magallanes.search.index import Index, RankedPassage, details_of, passage_of
from magallanes.search.keywords import Keywords, Match
from magallanes.search.ranking import likeness
from magallanes.search.rows import STEP
from magallanes.search.vectors import Key, labelled

_CANDIDATES = 50  # by keywords, and as many by meaning
_EMBEDDED_ON_DEMAND = 20  # of the keywords' candidates, where a collection is not embedded whole
_HEADINGS_COMPARED, _FIRST_DOCS = 300, 20  # there, with the query, starting with the documents that keywords find
_NEAREST_HEADINGS, _UNDER_A_HEADING = 3, 2  # and whose first passages become candidates


class Searcher:
    """Searches an index, and keeps the postings that it has fetched."""

    def __init__(self, index: Index) -> None:
        self.index, self.db, self.ranker = index, index.db, index.ranker
        self._keywords = Keywords(self.db, {})

    def search(self, collections: list[str], query: str, limit: int) -> list[RankedPassage]:
        """The best passages, best first. References and the like come last, unless they are asked for."""
        vectors = self.ranker.vectors
        if vectors:
            hits = self._hybrid_search(vectors, collections, query, limit)
        else:
            hits = self._load_passages(collections, self.keywords(collections).search(query, limit), [])
        hits.sort(key=lambda hit: is_beside_the_point(hit.passage.kind, query))
        return [replace(hit, relevance=weighted(hit.relevance, hit.passage, query, hit.title)) for hit in hits[:limit]]

    def keywords(self, collections: list[str]) -> Keywords:
        segments = self._segments(collections)
        keywords = self._keywords  # another thread may replace it
        if keywords.segments != segments:
            keywords = self._keywords = Keywords(self.db, segments)
        return keywords

    def _segments(self, collections: list[str]) -> dict[int, frozenset[str]]:
        """The segments to search, each with the documents to leave out."""
        segments: dict[int, frozenset[str]] = {}
        for collection in collections:
            if pin := self.index.pins.get(collection):
                segments |= pin.segments
            else:
                ids = self.db.column("SELECT id FROM segments WHERE collection = %s", collection)
                segments |= dict.fromkeys(ids, frozenset())
        return segments

    def _hybrid_search(self, vectors: Embedder, collections: list[str], query: str, limit: int) -> list[RankedPassage]:
        """Gather candidates by keywords and by meaning, and fuse the two rankings."""
        embedded_whole = self.index.prepare(collections)
        depth = max(limit, _CANDIDATES)
        matches = self.keywords(collections).search(query, depth)
        docs = self.index.pinned_docs(collections)
        nearest = vectors.nearest(embedded_whole, query, depth, docs) if embedded_whole else []
        if len(embedded_whole) != len(collections):
            nearest += self._under_nearest_headings(collections, query, matches)
        hits = self._load_passages(collections, matches, nearest)
        texts = [labelled(hit.title, hit.passage) for hit in hits]

        # Which passages get a cosine depends on their rank alone, never on which vectors happen to be stored.
        measured = list(range(len(hits)))
        if len(embedded_whole) != len(collections):
            del measured[min(_EMBEDDED_ON_DEMAND, max(limit * 2 // 5, 4)) : len(matches)]
            measured += [
                at for at in range(len(matches)) if at not in measured and (hits[at].doc, hits[at].number) in nearest
            ]
        cosines = dict(zip(measured, vectors.affinities(query, [texts[at] for at in measured]), strict=True))

        matched = {(match.doc, match.number): match for match in matches}
        candidates = [
            Candidate(texts[at], matched.get((hit.doc, hit.number)), cosines.get(at)) for at, hit in enumerate(hits)
        ]
        return [
            replace(hits[at], relevance=max(hits[at].relevance, likeness(cosines.get(at, 0))))
            for at in fuse(query, candidates, self.ranker)
        ]

    def _under_nearest_headings(self, collections: list[str], query: str, matches: list[Match]) -> list[Key]:
        """The first passages under those headings of the leading documents that mean most nearly what the query does.

        Headings are few and short, so "workforce" finds "Employees" in a folder that is too large to embed.
        """
        semantics = self.ranker.semantics
        if not (semantics and semantics.aligner):  # an endpoint would be paid for them at every search
            return []
        docs = list(dict.fromkeys([*(match.doc for match in matches), *self._first_docs(collections)]))
        sql = """SELECT doc, heading, (array_agg(DISTINCT number))[:%s] AS numbers FROM passages
                 WHERE collection = ANY(%s) AND doc = ANY(%s) AND heading <> ''
                   AND kind IN ('paragraph', 'list', 'table')
                 GROUP BY doc, heading ORDER BY array_position(%s, doc), min(number) LIMIT %s"""
        rows = self.db.rows(sql, _UNDER_A_HEADING, collections, docs, docs, _HEADINGS_COMPARED)
        cosines = self.ranker.similarity(query, [row["heading"].rpartition(STEP)[2] for row in rows]) if rows else []
        best = sorted(zip(cosines or [], rows, strict=True), key=lambda scored: -scored[0])[:_NEAREST_HEADINGS]
        return [(row["doc"], number) for _, row in best for number in row["numbers"]]

    def _first_docs(self, collections: list[str]) -> list[str]:
        """A few documents, for a query that has no word of any."""
        if (pinned := self.index.pinned_docs(collections)) is not None:
            return sorted(pinned)[:_FIRST_DOCS]
        sql = "SELECT doc FROM documents WHERE collection = ANY(%s) ORDER BY doc LIMIT %s"
        return [row["doc"] for row in self.db.rows(sql, collections, _FIRST_DOCS)]

    def _load_passages(self, collections: list[str], matches: list[Match], others: list[Key]) -> list[RankedPassage]:
        """The passages of the matches and then of the `others`, each once, with its coverage as its relevance."""
        coverage = {(match.doc, match.number): match.coverage for match in matches}
        keys = list(dict.fromkeys([*coverage, *others]))
        rows = self.db.rows(
            """SELECT found.*
               FROM unnest(string_to_array(%s, ' '), string_to_array(%s, ' ')::int[]) WITH ORDINALITY
                    AS wanted (doc, number, rank),
               LATERAL (  -- one lookup a hit, even before Postgres has statistics
                   SELECT doc, number, title, details, text, heading, page, place, kind, ocr
                   FROM passages JOIN documents USING (collection, doc)
                   WHERE collection = ANY(%s) AND doc = wanted.doc AND number = wanted.number LIMIT 1
               ) AS found ORDER BY rank""",
            " ".join(doc for doc, _ in keys),
            " ".join(str(number) for _, number in keys),
            collections,
        )
        return [
            RankedPassage(
                row["doc"],
                row["title"],
                row["number"],
                passage_of(row),
                coverage.get((row["doc"], row["number"]), 0.0),
                details_of(row),
            )
            for row in rows
        ]
