"""Answer recall of keyless reports on XQuAD, beside the usual ways of picking sentences.

python -m benchmarks.recall --data DIR
"""

import argparse
import json
import re
import sys
import tempfile
from functools import cache
from pathlib import Path

import bm25s
import numpy as np
import Stemmer

import magallanes
from magallanes.search.encoders import local_embeddings, reranker
from magallanes.search.passages import sentences

WORDS = 80  # for each question
ROWS = ["en:en", "es:es", "es:en"]  # the brief's language, then that of the sources and answers
_RRF = 60
_RERANKED = 20


def recall(text: str, answers: list[str]) -> float:
    counted = " ".join(text.split()[: WORDS * len(answers)]).lower()
    return sum(answer.lower() in counted for answer in answers) / len(answers)


def body(report: str) -> str:
    """A report without its headings and footnote definitions."""
    return "\n".join(line for line in report.splitlines() if not re.match(r"#|\[\^\d+\]:", line))


def ours(brief: str, folder: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        magallanes.research(brief, [folder], out=(out := Path(scratch, "report.md")), model="extractive", fresh=True)
        return body(out.read_text())


class Peers:
    """Each ranks every sentence of the sources, and gives the first 80 words of its best ones."""

    def __init__(self, folder: Path, language: str) -> None:
        lines = [line for path in sorted(folder.glob("*.md")) for line in path.read_text().splitlines()]
        self.texts = [it for line in lines if not line.startswith("#") for it in sentences(line, language)]
        self.options = {"stopwords": language, "stemmer": Stemmer.Stemmer(language), "show_progress": False}
        self.bm25 = bm25s.BM25()
        self.bm25.index(bm25s.tokenize(self.texts, **self.options), show_progress=False)
        self.vectors = np.array(local_embeddings().embed_documents(self.texts))

    def answers(self, question: str, rerank: bool) -> dict[str, str]:
        [terms] = bm25s.tokenize(question, return_ids=False, **self.options)
        keywords = np.argsort(-self.bm25.get_scores(terms or [""]), kind="stable")
        vectors = np.argsort(-self.vectors @ local_embeddings().embed_query(question), kind="stable")
        fused = np.argsort(-sum(1 / (_RRF + 1 + np.argsort(order)) for order in (keywords, vectors)), kind="stable")
        orders = {"bm25s": keywords, "MiniLM": vectors, "RRF": fused}
        if rerank:
            scores = reranker().score(question, [self.texts[at] for at in fused[:_RERANKED]])
            orders["RRF, reranked"] = fused[np.argsort(-np.array(scores), kind="stable")]
        return {
            name: " ".join(" ".join(self.texts[at] for at in order[:_RERANKED]).split()[:WORDS])
            for name, order in orders.items()
        }


def measure(data: Path, row: str, chosen: slice, peers: Peers | None) -> dict[str, list[float]]:
    """Each system's recall on each brief."""
    asked, written = row.split(":")
    briefs = {
        it: list(map(json.loads, (data / f"briefs.{it}.jsonl").read_text().splitlines())) for it in (asked, written)
    }
    scores: dict[str, list[float]] = {}
    for brief, gold in list(zip(briefs[asked], briefs[written], strict=True))[chosen]:
        texts = {"Magallanes": ours(brief["brief"], data / written)}
        for question in brief["questions"] if peers else []:
            for name, text in peers.answers(question["question"], rerank=row == "en:en").items():
                texts[name] = f"{texts.get(name, '')} {text}"
        for name, text in texts.items():
            scores.setdefault(name, []).append(recall(text, [it["answer"] for it in gold["questions"]]))
        print(f"{row}  {scores['Magallanes'][-1]:.2f} on brief {len(scores['Magallanes'])}", file=sys.stderr)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds xquad/")
    parser.add_argument("--rows", nargs="+", default=ROWS, metavar="BRIEF:SOURCES", help="pairs of languages")
    parser.add_argument("--briefs", type=int, help="only the first so many")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    data, peers = args.data / "xquad", cache(Peers)
    for row in args.rows:
        language = row.partition(":")[2]
        rivals = None if args.no_peers else peers(data / language, language)
        for name, scores in measure(data, row, slice(args.briefs), rivals).items():
            print(
                f"{row}  {name:14} {np.mean(scores):.3f}  by brief: {' '.join(f'{it:.2f}' for it in scores)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
