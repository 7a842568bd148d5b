"""Evidence recall@10 on LoCoMo, through `memory import` and `memory search`, beside bm25s."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

import bm25s
import Stemmer

from magallanes.storage.server.launcher import EmbeddedServer

LIMIT = 10


def by_magallanes(turns: list[dict], questions: list[str], folder: Path, **settings: str) -> list[list[str]]:
    def memory(*args: object) -> str:
        env = os.environ | {f"MAGALLANES_{name.upper()}": value for name, value in settings.items()}
        command = [sys.executable, "-m", "magallanes", "memory", *map(str, args), "--json"]
        return subprocess.run(command, env=env, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout

    (folder / "turns.jsonl").write_text("\n".join(map(json.dumps, turns)))
    (folder / "questions.txt").write_text("\n".join(questions))
    memory("import", "turns.jsonl")
    lines = memory("search", "--queries", "questions.txt", "--limit", LIMIT).splitlines()
    return [[hit["id"] for hit in json.loads(line)["hits"]] for line in lines]


def by_bm25s(turns: list[dict], questions: list[str]) -> list[list[str]]:
    def tokenize(texts: list[str]) -> list[list[str]]:
        stemmer = Stemmer.Stemmer("english")
        return bm25s.tokenize(texts, stopwords="en", stemmer=stemmer, return_ids=False, show_progress=False)

    peer = bm25s.BM25()
    peer.index(tokenize([turn["text"] for turn in turns]), show_progress=False)
    rankings, _ = peer.retrieve(tokenize(questions), k=LIMIT, show_progress=False)
    return [[turns[place]["id"] for place in places] for places in rankings]


def measure(file: Path, url: str, folder: Path, undated: bool) -> dict[str, list[float]]:
    conversation = json.loads(file.read_text())
    turns, asked = conversation["turns"], conversation["questions"]
    questions = [it["question"] for it in asked]
    given = [{"id": it["id"], "text": it["text"]} for it in turns] if undated else turns
    rankings = {"bm25s, stemmed": by_bm25s(turns, questions)}
    for name, embeddings in {"Magallanes, keywords only": "none", "Magallanes": "local"}.items():
        user = f"{file.stem}-{embeddings}"
        rankings[name] = by_magallanes(given, questions, folder, database_url=url, user=user, embeddings=embeddings)
    return {
        name: [mean(turn in hits for turn in it["evidence"]) for it, hits in zip(asked, found, strict=True)]
        for name, found in rankings.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds locomo/")
    parser.add_argument("--undated", action="store_true", help="import without `when`: no neighbours and no dates")
    args = parser.parse_args()
    if not (files := sorted((args.data / "locomo").glob("*.json"))):
        parser.error(f"{args.data} holds no locomo/*.json")
    with tempfile.TemporaryDirectory() as home, EmbeddedServer(Path(home)) as server:
        results = [measure(file, server.url(), Path(home), args.undated) for file in files]
    print(f"| Evidence recall@{LIMIT} | {' | '.join(file.stem for file in files)} | All |")
    print("|---" * (len(files) + 2) + "|")
    for name in results[0]:
        columns = [result[name] for result in results]
        columns.append([recall for column in columns for recall in column])
        print(f"| {name} | {' | '.join(f'{mean(column):.3f}' for column in columns)} |")
    print(f"\n{len(columns[-1])} questions.")


if __name__ == "__main__":
    main()
