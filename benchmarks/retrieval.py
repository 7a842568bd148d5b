"""nDCG@10 on Cranfield: the hybrid index beside bm25s, vectors alone, and plain fusion of the two."""

import argparse
import json
import math
import tempfile
from collections import Counter
from pathlib import Path
from statistics import mean

import bm25s
import Stemmer

from magallanes.progress import Progress
from magallanes.search.index import Index
from magallanes.search.passages import Document, Passage
from magallanes.settings import load_settings
from magallanes.storage.database import Database
from magallanes.storage.server.launcher import EmbeddedServer

COLLECTIONS = ["cranfield"]
DEPTH = 100


def ndcg(ranking: list[str], relevant: list[str]) -> float:
    gains = [1 / math.log2(rank + 2) for rank in range(10)]
    found = zip(gains, dict.fromkeys(ranking), strict=False)
    return sum(gain for gain, doc in found if doc in relevant) / sum(gains[: len(relevant)])


def plain_rrf(*rankings: list[str]) -> list[str]:
    scores: Counter[str] = Counter()
    for ranking in rankings:
        scores.update({doc: 1 / (60 + rank) for rank, doc in enumerate(dict.fromkeys(ranking), 1)})
    return [doc for doc, _ in scores.most_common()]


def measure(db: Database, docs: list[dict], queries: list[dict]) -> dict[str, list[float]]:
    def tokenize(texts: list[str]) -> list[list[str]]:
        stemmer = Stemmer.Stemmer("english")
        return bm25s.tokenize(texts, stopwords="en", stemmer=stemmer, return_ids=False, show_progress=False)

    peer = bm25s.BM25()
    peer.index(tokenize([doc["text"] for doc in docs]), show_progress=False)
    hybrid, keywords = Index.open(db, load_settings(embeddings="local"), Progress()), Index(db)
    hybrid.add(*COLLECTIONS, [Document.of(it["id"], "", [Passage(it["text"])]) for it in docs if it["text"].strip()])
    if not hybrid.embed_all(COLLECTIONS, Progress()):
        raise SystemExit("The local models are not available.")
    scores: dict[str, list[float]] = {}
    for row in queries:
        query = row["query"]
        [places], _ = peer.retrieve(tokenize([query]), k=DEPTH, show_progress=False)
        by_words = [docs[place]["id"] for place in places]
        by_meaning = [doc for doc, _ in hybrid.ranker.semantics.vectors.nearest(COLLECTIONS, query, DEPTH)]
        rankings = {
            "bm25s, stemmed": by_words,
            "Vectors alone": by_meaning,
            "bm25s and vectors, plain RRF": plain_rrf(by_words, by_meaning),
            "Magallanes, keywords only": [hit.doc for hit in keywords.search(COLLECTIONS, query, 50)],
            "Magallanes": [hit.doc for hit in hybrid.search(COLLECTIONS, query, 50)],
        }
        for name, ranking in rankings.items():
            scores.setdefault(name, []).append(ndcg(ranking, row["relevant"]))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds cranfield/")
    folder = parser.parse_args().data / "cranfield"
    docs, queries = (
        [json.loads(line) for line in (folder / f"{name}.jsonl").read_text().splitlines()]
        for name in ("docs", "queries")
    )
    with (
        tempfile.TemporaryDirectory() as home,
        EmbeddedServer(Path(home)) as server,
        Database(server.url(), "benchmark", "benchmark") as db,
    ):
        scores = measure(db, docs, queries)
    print(f"| nDCG@10 | All {len(queries)} queries | Odd | Even |\n|---|---|---|---|")
    for name, values in scores.items():
        print(f"| {name} | {mean(values):.3f} | {mean(values[::2]):.3f} | {mean(values[1::2]):.3f} |")


if __name__ == "__main__":
    main()
