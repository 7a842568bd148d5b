"""Whether a text supports a claim, decided without a key: facts must agree, and then wording or meaning."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import product

import regex
from sentencex import segment

from magallanes.checking.contradictions import conflict, displaced, instead, mistranslation
from magallanes.checking.facts import TITLES, Token, figures, names, opens, tokenize
from magallanes.search.language import STOPWORDS, detect
from magallanes.search.ranking import Ranker
from magallanes.search.terms import fold, terms
from magallanes.text import clean, one_line

ENOUGH = 0.45  # the share of a claim's words that its evidence must exceed
_SHORT, _MOST_MISSING = 6, 7  # words
_SURE, _WHOLE, _RESTATED = 0.9, 0.75, 0.6  # shares of its words in one sentence
_COGNATE = 0.72  # likeness of two spellings
_MOST_COMPARED = 60
_SYNONYM, _PARAPHRASE, _CLOSE, _TRANSLATION = 0.95, 0.85, 0.7, 0.6  # cosines
_NOISE = 0.01  # two spellings of one name move a sentence's cosine by less
_CREDIT = 0.03  # how much a close twin makes up for a word that adds nothing


@dataclass(frozen=True)
class Support:
    supported: bool
    doubtful: bool = False  # a judge could well decide otherwise
    reason: str = ""


def check(claim: str, evidence: str | Sequence[str], ranker: Ranker | None = None, enough: float = ENOUGH) -> Support:
    claim, text = one_line(clean(claim)), clean(evidence if isinstance(evidence, str) else "\n".join(evidence))
    if not (tokenize(claim) and text.strip()):
        return Support(False, reason="there is nothing to compare")
    pair = _Pair(claim, text, ranker or Ranker())
    if any(claim.rstrip(".") == sentence.rstrip(".") for sentence in pair.sentences):
        return Support(True)
    if figure := pair.missing_figure():
        return Support(False, reason=f"the passage does not say “{figure}”")
    if problem := pair.namesake():
        return Support(False, reason=problem)
    if problem := pair.missing_name() or pair.contradiction():
        return Support(False, True, problem)
    share, size = pair.overlap(text), len(pair.terms)
    worded = share > (max(enough, 0.5) if size <= _SHORT else enough) and round(size * (1 - share)) <= _MOST_MISSING
    if worded or pair.closest[0] >= (_TRANSLATION if pair.translated else _PARAPHRASE):
        return Support(True, share < 1 or pair.overlap(pair.nearest) < _SURE)
    return Support(False, True, "the passage does not say this, or says only part of it")


class _Pair:
    def __init__(self, claim: str, text: str, ranker: Ranker) -> None:
        self.claim, self.text, self.ranker = claim, text, ranker
        self.language, self.theirs = detect(claim), detect(text)
        self.tokens, self.their_tokens = tokenize(claim), tokenize(text)
        self.keys = {token.key for token in self.their_tokens}
        self.spellings = {token.text for token in (*self.tokens, *self.their_tokens)}
        self.places = {id(token): at for at, token in enumerate(self.their_tokens)}
        self.their_names = names(self.their_tokens, self.theirs)
        self._stemmed: dict[str, set[str]] = {}
        self.figures = figures(claim, self.language)
        self.terms = set(terms(claim, self.language))
        lines = text.splitlines()
        self.sentences = [one_line(it) for line in lines for it in segment(self.theirs, line) if it.strip()]
        self.nearest = max(self.sentences, key=self.overlap)
        self.translated = self.language != self.theirs and self.overlap(text) < _SURE

    def overlap(self, text: str) -> float:
        return len(self.terms & self._terms(text)) / (len(self.terms) or 1)

    @cached_property
    def closest(self) -> tuple[float, str]:
        """The sentence nearest in meaning, after its cosine."""
        texts = sorted(self.sentences, key=self.overlap, reverse=True)[: 40 if self.translated else 2]
        return self._likest(self.claim, texts)

    def missing_figure(self) -> str | None:
        known = {value for figure in figures(self.text, self.theirs) for value in figure.values}
        return next((it.text for it in self.figures if it.asserted and known.isdisjoint(it.values)), None)

    def namesake(self) -> str | None:
        """A sentence restated with another first name: Eva Ruiz for Ana Ruiz. No judge may pass it."""
        if self.translated or self.overlap(self.nearest) < _RESTATED:
            return None
        ours = {token.key for token in self.tokens}
        for said, read in product(names(self.tokens, self.language), names(tokenize(self.nearest), self.theirs)):
            surname = [it.key for it in said[1:]]
            if not surname or surname != [it.key for it in read[1:]] or self._has(said[0]) or read[0].key in ours:
                continue
            if all(it.text.istitle() and it.key not in TITLES and not self._ordinary(it) for it in (said[0], read[0])):
                return instead(*(" ".join(it.text for it in name) for name in (read, said)))
        return None

    def missing_name(self) -> str | None:
        for name in names(self.tokens, self.language):
            absent = [token for token in name if not self._has(token)]
            if not absent or self._abbreviated(name):
                continue
            if opens(name[0]) and absent == name[:1] and not (self._rival(name, absent) or self._usurps(name)):
                continue
            if len(absent) < len(name) and not self.translated and not self._rival(name, absent):
                continue  # a fuller form of a name that the passage has
            if not (self.translated and all(self._translates(token) for token in absent)):
                return f"the passage does not name “{' '.join(token.text for token in name)}”"
        return None

    def contradiction(self) -> str | None:
        if self.translated:
            cosine, sentence = self.closest
            return self._displaced(sentence) or mistranslation(self.claim, sentence) if cosine >= _CLOSE else None
        if self.overlap(self.nearest) < _RESTATED:
            return None
        best = [it for it in self.sentences if self.overlap(it) == self.overlap(self.nearest)]
        whole = self.overlap(self.nearest) >= _WHOLE  # otherwise the claim may join two sentences
        problems = [conflict(self.claim, it, self.language) or (self._displaced(it) if whole else None) for it in best]
        return problems[0] if all(problems) else None

    def _terms(self, text: str) -> set[str]:
        """Its words, and the claim's spelling of each figure that they share."""
        if text not in self._stemmed:
            known = {value for figure in figures(text, self.theirs) for value in figure.values}
            shared = [it.text for it in self.figures if not known.isdisjoint(it.values)]
            self._stemmed[text] = set(terms(" ; ".join([text, *shared]), self.language))
        return self._stemmed[text]

    def _displaced(self, sentence: str) -> str | None:
        return displaced(self.figures, figures(sentence, self.theirs))

    def _has(self, token: Token) -> bool:
        """In this spelling or a near one: Korean for Korea, and across languages Egipto for Egypt."""
        if token.key in self.keys or token.key.removesuffix("s") in self.keys:
            return True
        near = get_close_matches(token.key, self.keys, 5, _COGNATE)
        if self.translated:
            return any(len(it) > 5 or it.title() in self.spellings for it in near)  # Peru is not "pero"
        return any(len(it) > 3 and (it.startswith(token.key[:-1]) or token.key.startswith(it[:-1])) for it in near)

    def _abbreviated(self, name: list[Token]) -> bool:
        short = {"".join(token.key[0] for token in run) for run in self.their_names if len(run) > 1}
        capitals = {it.key for it in self.their_tokens if it.text.isupper() and len(it.key) > 1}
        if self.translated and (letters := name[0].text.removesuffix("s")).isupper() and len(name) == 1:
            spelled = (it.text.removesuffix("s") for it in self.their_tokens)
            if sorted(letters) in map(sorted, spelled):  # OTAN for NATO
                return True
        return name[0].key in short or "".join(token.key[0] for token in name) in capitals

    def _rival(self, name: list[Token], absent: list[Token]) -> bool:
        """Whether the passage has another name where the claim has this one: Ana Ruiz for Eva Ruiz."""
        ours = {token.key for token in self.tokens}
        for token in absent:
            at = next(at for at, it in enumerate(self.tokens) if it is token)
            for run in self.their_names:
                for rival in (it for it in run if it.key not in ours):
                    place = self.places[id(rival)]
                    for step in (-1, 1):
                        width = 1 if 0 <= at + step < len(self.tokens) and self.tokens[at + step] in name else 2
                        here, there = (
                            [it.key for it in tokens[start::step][1 : width + 1]]
                            for tokens, start in ((self.tokens, at), (self.their_tokens, place))
                        )
                        if here and here == there and not (opens(rival) and self._ordinary(token, rival)):
                            return True
        return False

    def _usurps(self, name: list[Token]) -> bool:
        """Whether the first word is all that is new, while the matching sentence has a name left over."""
        [token, *rest] = name
        if rest or self.language != "en" or token.key.endswith(("s", "ed", "ing")) or self._ordinary(token):
            return False
        ours = {it.key for it in self.tokens}
        theirs = names(tokenize(self.nearest), self.theirs)
        spare = any(not opens(run[-1]) and ours.isdisjoint(it.key for it in run) for run in theirs)
        return spare and len(self.terms - self._terms(self.nearest)) == 1

    def _ordinary(self, *tokens: Token) -> bool:
        """Whether a word that opens a sentence is seen in lower case, or is an adverb."""
        return any(it.text.lower() in self.spellings or it.key.endswith(("ly", "mente")) for it in tokens)

    def _translates(self, token: Token) -> bool:
        """Whether the passage has this word in another language.

        Alone, rare names all look alike to the model, so the word is judged in its place. It must bring the
        claim closer to the matching sentence, and about as close as its likeliest twin there does: beside a sentence
        about Alemania, Japan is better than no country, but worse than Alemania.
        """
        named = dict.fromkeys(it.text for run in self.their_names for it in run if it.text not in self.claim)
        if named and self._likest(token.text, [*named][:_MOST_COMPARED])[0] >= _SYNONYM:
            return True  # perhaps in the title, or in another sentence
        cosine, sentence = self.closest
        known = {it.key for it in self.tokens} | {fold(it) for it in STOPWORDS.get(self.theirs, ())}
        spare = {it.text.lower() if opens(it) else it.text for it in tokenize(sentence) if it.key not in known}
        others = sorted(it for it in spare if len(it) > 2)[:_MOST_COMPARED]
        if not (others and cosine):
            return False
        likeness, twin = max(
            self._likest(token.text, others),
            self._likest(token.text.lower(), [it.lower() for it in others]),
        )
        if likeness >= _SYNONYM:
            return True
        twin = next(it for it in others if twin in (it, it.lower()))
        place = regex.compile(rf"(?<!\w){regex.escape(token.text)}(?!\w)")
        without, replaced = (self._likest(sentence, [one_line(place.sub(it, self.claim))])[0] for it in ("", twin))
        return cosine - without > _CREDIT * (_TRANSLATION - likeness) and replaced - cosine < _NOISE

    def _likest(self, text: str, others: list[str]) -> tuple[float, str]:
        return max(zip(self.ranker.similarity(text, others) or [0.0], others, strict=False))
