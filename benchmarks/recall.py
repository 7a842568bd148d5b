"""Answer recall of keyless reports on XQuAD, beside the usual ways of picking sentences.

python -m benchmarks.recall --data DIR [--held-out]
"""

import argparse
import hashlib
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
_HELD_OUT, _QUESTIONS = 240, 12  # questions that nothing is tuned on, and how many make a brief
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


def rows(file: Path) -> list[dict]:
    return list(map(json.loads, file.read_text().splitlines()))


def briefs(data: Path, language: str, held_out: bool) -> list[dict]:
    """The ten given briefs, or briefs of the other questions whose English text has the lowest hashes."""
    given = rows(data / f"briefs.{language}.jsonl")
    if not held_out:
        return given
    used = {it["question"] for brief in rows(data / "briefs.en.jsonl") for it in brief["questions"]}
    english = [it["question"] for it in rows(data / "questions.en.jsonl")]
    unused = [
        pair for pair in zip(english, rows(data / f"questions.{language}.jsonl"), strict=True) if pair[0] not in used
    ]
    questions = [it for _, it in sorted(unused, key=lambda pair: hashlib.sha256(pair[0].encode()).digest())]
    made = []
    for start in range(0, _HELD_OUT, _QUESTIONS):
        asked = questions[start : start + _QUESTIONS]
        lines = [given[0]["brief"].splitlines()[0], *(f"{n}. {it['question']}" for n, it in enumerate(asked, 1))]
        made.append({"brief": "\n".join(lines), "questions": asked})
    return made


def measure(brief: dict, answers: list[str], folder: Path, peers: Peers | None, rerank: bool) -> dict[str, float]:
    """Each system's recall on one brief, and the length of our report."""
    texts = {"Magallanes": ours(brief["brief"], folder)}
    for question in brief["questions"] if peers else []:
        for name, text in peers.answers(question["question"], rerank).items():
            texts[name] = f"{texts.get(name, '')} {text}"
    length = len(texts["Magallanes"].split()) / len(answers)
    return {"Our words a question": length} | {name: recall(text, answers) for name, text in texts.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds xquad/")
    parser.add_argument("--rows", nargs="+", default=ROWS, metavar="BRIEF:SOURCES", help="pairs of languages")
    parser.add_argument("--held-out", action="store_true", help="twenty briefs of questions that nothing is tuned on")
    parser.add_argument("--briefs", type=int, help="only the first so many")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    data, peers = args.data / "xquad", cache(Peers)
    for row in args.rows:
        asked, written = row.split(":")
        rivals = None if args.no_peers else peers(data / written, written)
        scores = []
        for brief, gold in list(zip(*(briefs(data, it, args.held_out) for it in (asked, written)), strict=True))[
            : args.briefs
        ]:
            answers = [it["answer"] for it in gold["questions"]]
            scores.append(measure(brief, answers, data / written, rivals, rerank=row == "en:en"))
            print(f"{row}  {scores[-1]['Magallanes']:.2f} on brief {len(scores)}", file=sys.stderr)
        for name in scores[0]:
            values = [it[name] for it in scores]
            print(
                f"{row}  {name:20} {np.mean(values):.3f}  by brief: {' '.join(f'{it:.2f}' for it in values)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
