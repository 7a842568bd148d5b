"""How well the keyless check tells supported claims from others: python -m benchmarks.support --data DIR

DIR holds ragtruth/claims.jsonl, wice/claims.jsonl, and xquad/en and xquad/es with the same articles in each language.
"""

import argparse
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import mean

from sentencex import segment

from benchmarks import entailment
from magallanes.checking.checker import LocalRanker
from magallanes.checking.rules import check
from magallanes.progress import Progress
from magallanes.search.ranking import Ranker

MONTHS = {
    "en": "January February March April June July August September October November December",
    "es": "enero febrero marzo abril junio julio agosto septiembre octubre noviembre diciembre",
}
# The check would drop "according to the article", and be left with a copy.
FRAMES = {"en": "{}, according to this account.", "es": "{}, según este relato."}
VERBS = {"en": (r"\b(is|was|are|were) (?!not)", r"\1 not "), "es": (r"(?<!no) (es|fue|son|era) ", r" no \1 ")}
NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{3,}\b")
# Model-written. The rules were made on other places and sentences.
PLACES = [
    ("Poland", "Polonia"),
    ("Belgium", "Bélgica"),
    ("Denmark", "Dinamarca"),
    ("Morocco", "Marruecos"),
    ("Turkey", "Turquía"),
    ("Scotland", "Escocia"),
    ("South Africa", "Sudáfrica"),
    ("New Zealand", "Nueva Zelanda"),
    ("Antwerp", "Amberes"),
    ("Cologne", "Colonia"),
]
ABOUT_A_PLACE = [
    ("The bank closed its offices in {} after the merger.", "El banco cerró sus oficinas en {} tras la fusión."),
    ("Most of the cargo went to {}.", "Aunque el puerto seguía en obras, la mayor parte de la carga fue a {} por mar."),
]


def paragraphs(file: Path) -> list[str]:
    return [part for part in file.read_text().split("\n\n")[1:] if part.strip()]


def alterations(
    claim: str, language: str, both: str, names: list[str], rng: random.Random
) -> Iterator[tuple[str, str]]:
    """One change of each kind. A name is a capitalised word that the articles never have in lower case."""

    def replaced(matches: list[re.Match[str]], new: object) -> str:
        match = rng.choice(matches)
        return claim[: match.start()] + str(new(match[0]) if callable(new) else new) + claim[match.end() :]

    numbers = list(re.finditer(r"\d+", claim))
    years = [it for it in numbers if re.fullmatch(r"1\d{3}|20\d\d", it[0])]
    if others := [it for it in numbers if it not in years]:
        yield "number", replaced(others, lambda old: str(int(old) + rng.randint(1, 9)).zfill(len(old)))
    if years:
        yield "date", replaced(years, lambda old: int(old) + rng.choice([-10, -3, -1, 1, 2, 5]))
    months = MONTHS[language].split()
    if found := list(re.finditer(rf"\b({'|'.join(months)})\b", claim)):
        yield "date", replaced(found, lambda old: rng.choice([it for it in months if it != old]))
    if found := [it for it in NAME.finditer(claim) if it[0] in names]:
        yield "name", replaced(found, rng.choice([it for it in names if it not in both]))
    if (negated := re.sub(*VERBS[language], claim, count=1)) != claim:
        yield "negation", negated


def altered(data: Path, ranker: Ranker, articles: slice) -> None:
    files = sorted(file.name for file in (data / "xquad/en").glob("*.md"))
    print("XQuAD sentences against their paragraph: share flagged (cases)")
    for ours, theirs in (("en", "en"), ("es", "es"), ("en", "es"), ("es", "en")):
        corpus = " ".join((data / "xquad" / ours / name).read_text() for name in files)
        lower = set(re.findall(r"\w+", corpus)) | set(MONTHS["en"].lower().split())
        names = sorted({it for it in NAME.findall(corpus) if it.lower() not in lower})
        flagged, rng = defaultdict(list), random.Random(0)
        for name in files[articles]:
            sides = (paragraphs(data / "xquad" / language / name) for language in (ours, theirs))
            for source, evidence in zip(*sides, strict=True):
                sentences = [it.strip() for it in segment(ours, source) if len(it.split()) > 5]
                for claim in rng.sample(sentences, min(2, len(sentences))):
                    if ours == theirs:  # a copy would prove nothing
                        claim = FRAMES[ours].format(re.sub(r" \([^)]*\)", "", claim).rstrip("."))
                        claim = re.sub(r"(?<=\d)[, ](?=\d{3}\b)", ".", claim)
                    for kind, text in (("faithful", claim), *alterations(claim, ours, source + evidence, names, rng)):
                        flagged[kind].append(not check(text, evidence, ranker, "decide").supported)
        print(f"  {ours} from {theirs}:", *shares(flagged))


def places(ranker: Ranker) -> None:
    """The hardest change across languages is a name for another of its kind."""
    flagged = defaultdict(list)
    for sentences, ours, theirs in product(ABOUT_A_PLACE, PLACES, PLACES):
        for side in (0, 1):
            claim, evidence = sentences[side].format(ours[side]), sentences[1 - side].format(theirs[1 - side])
            kind = "faithful" if ours == theirs else "name"
            flagged[kind].append(not check(claim, evidence, ranker, "decide").supported)
    print("One place for another, English and Spanish:", *shares(flagged))


def shares(flagged: dict[str, list[bool]]) -> list[str]:
    return [f"{kind} {mean(cases):.1%} ({len(cases)})" for kind, cases in sorted(flagged.items())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--keywords", action="store_true", help="use no model")
    mode.add_argument("--fit", action="store_true", help="fit the check's weights and write them into the package")
    parser.add_argument("--tuning", action="store_true", help="the half of the articles that the rules were made on")
    options = parser.parse_args()
    ranker = Ranker() if options.keywords else LocalRanker(Progress())
    if options.fit:
        entailment.fit(options.data, ranker)
        return
    entailment.measure(options.data, ranker, has_models=not options.keywords)
    altered(options.data, ranker, slice(0 if options.tuning else 1, None, 2))
    places(ranker)


if __name__ == "__main__":
    main()
