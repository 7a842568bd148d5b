"""The extractive model's prose: the sentences that best answer a section, word for word."""

from magallanes.search.language import detect
from magallanes.search.passages import sentences
from magallanes.search.ranking import Ranker
from magallanes.text import Json

_WORDS = {True: 78, False: 130}  # for a question, and for a topic
_KEEP = 0.6  # a sentence must score this share of the best one's


def quotations(section: Json, passages: list[Json], ranker: Ranker) -> str:
    candidates = {
        sentence: passage
        for passage in reversed(passages)
        for sentence in sentences(passage["text"], detect(passage["text"]))
        if not sentence.endswith("…")
    }
    if not candidates:
        return "GAP:"
    relevance = ranker.relevance(section["goal"], list(candidates))
    scores = {text: own + candidates[text]["relevance"] for text, own in zip(candidates, relevance, strict=True)}
    ranked = sorted(scores, key=lambda text: -scores[text])
    question = section["goal"].endswith(("?", "？", "؟"))
    chosen, room = ranked[:1], _WORDS[question] - len(ranked[0].split())
    for text in ranked[1:]:
        if scores[text] >= _KEEP * scores[ranked[0]] and len(text.split()) <= room:
            chosen.append(text)
            room -= len(text.split())
    if not question:
        chosen.sort(key=lambda text: (*_place(candidates[text]["id"]), candidates[text]["text"].find(text)))
    return "\n".join(f"{text} [{candidates[text]['id']}]" for text in chosen)


def _place(passage_id: str) -> tuple[str, int]:
    doc, _, number = passage_id.partition("#")
    return doc, int(number)
