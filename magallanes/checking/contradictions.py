"""Claims that reuse a sentence's words and still say something else."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

import regex

from magallanes.checking.facts import Figure, Token, figure_values, names, opens_sentence, spelled, tokenize
from magallanes.search.language import STOPWORDS
from magallanes.search.terms import stem

_NEGATIONS = """not no never neither nor none nobody nothing cannot without unable failed fails nunca jamas ni ningun
    ninguno ninguna nadie nada tampoco sin nicht kein keine nie pas jamais nao"""
_SPELLINGS = """km/kilometres/kilometers/kilometros miles/millas metres/meters/metros feet/ft/pies
    euros/eur dollars/dolares/usd"""
_UNITS = {spelling: unit for unit in _SPELLINGS.split() for spelling in unit.split("/")}
_SYMMETRIC = "and or nor with versus vs y e o u ni con"
_PASSIVE = regex.compile(r"(?:(?:is|are|was|were|has been|have been|had been) )?(.+ed) by")
_DENIED = "the sentence and the passage differ by a negation"
_REACH = 3  # words after a negation that it may deny
_MOST_ALIGNED = 300  # tokens of each side
_LEAST_CONTEXT = 4  # equal tokens around a replacement
_LONGEST_REPLACEMENT = 2  # tokens
_PHRASE = 2  # tokens on each side of a replaced word. In a whole sentence, one word hardly moves the meaning.


@dataclass(frozen=True)
class Replacement:
    """A sentence's word and the claim's word in its place, alone and among the claim's words around it."""

    read: str
    said: str
    phrase_read: str
    phrase_said: str


def conflict(claim: str, sentence: str, language: str) -> str | None:
    """The name or figure that `claim` moves or replaces in a sentence of its own language."""
    ours, theirs = tokenize(claim), tokenize(sentence)
    return _swapped_names(ours, theirs, language) or _replaced_fact(ours, theirs, language)


def negation(claim: str, sentence: str, language: str) -> str | None:
    """The reason to refuse a claim that adds a negation to a sentence of its own language, or drops one."""
    ours, theirs = tokenize(claim), tokenize(sentence)
    return _DENIED if _denies(ours, theirs, language) or _denies(theirs, ours, language) else None


def replaced_word(claim: str, sentence: str, language: str) -> Replacement | None:
    """A word of a sentence, and the claim's one new word if that stands in its place: rose and fell."""
    ours, theirs = tokenize(claim), tokenize(sentence)
    new = _words_apart(ours, theirs, language)
    if len(new) != 1:
        return None
    [said] = new
    stopwords = STOPWORDS.get(language, frozenset())
    for read in _words_apart(theirs, ours, language):
        following = {_key(ours, said + 1), _key(theirs, read + 1)}
        goes_on_alike = len(following) == 1 or following <= stopwords or said == len(ours) - 1
        if _key(ours, said - 1) == _key(theirs, read - 1) and goes_on_alike:
            left, right = ours[max(said - _PHRASE, 0) : said], ours[said + 1 : said + 1 + _PHRASE]
            phrases = (spelled([*left, word, *right]) for word in (theirs[read], ours[said]))
            return Replacement(theirs[read].text, ours[said].text, *phrases)
    return None


def exchanges_words(claim: str, sentence: str, language: str) -> bool:
    """Whether two words of a sentence have changed sides around a third, as when the doer becomes the done-to.

    A phrase that only moves to the front or the end does not do that.
    """
    ours, theirs = (_unrepeated_stems(tokenize(text), language) for text in (claim, sentence))
    places = [theirs.index(word) for word in ours if word in theirs]
    return any(max(places[:at]) > places[at] > min(places[at + 1 :]) for at in range(1, len(places) - 1))


def changes_voice(claim: str, sentence: str) -> bool:
    """Whether only one of the two says by whom a thing was done, so that their order of words proves nothing."""
    ours, theirs = (any(token.key in ("by", "por") for token in tokenize(text)) for text in (claim, sentence))
    return ours != theirs


def _unrepeated_stems(tokens: list[Token], language: str) -> list[str]:
    """The stems that carry meaning and come once, in order. Figures have rules of their own."""
    words = [token.text.lower() for token in tokens[:_MOST_ALIGNED] if token.text.isalpha()]
    stems = [stem(word, language) for word in words if word not in STOPWORDS.get(language, ())]
    return [word for word in stems if stems.count(word) == 1]


def mistranslation(claim: str, sentence: str) -> str | None:
    """What `claim` changes in a sentence of another language.

    Across languages words cannot be aligned, so only a plain negation on one side alone counts.
    """
    ours, theirs = tokenize(claim), tokenize(sentence)
    for one, other in ((ours, theirs), (theirs, ours)):
        negative = _negations(other) or any(token.key.startswith("non") for token in other)  # as in nonviolent
        if not negative and any(one[at].key in ("not", "no", "never", "nunca") for at in _negations(one)):
            return _DENIED
    return None


def changed_figure(ours: list[Figure], theirs: list[Figure]) -> str | None:
    """A figure that the matching sentence lacks, where that sentence has a spare one of the same kind."""
    for said in _unmatched(ours, theirs):
        for read in _unmatched(theirs, ours):
            if read.kind == said.kind:
                return instead(read.text, said.text)
    return None


def changed_unit(ours: list[Figure], theirs: list[Figure]) -> str | None:
    """A figure that the evidence gives only in another unit. The entailment model takes miles for km."""
    for said in ours:
        units = [read.next_word for read in theirs if read.values & said.values]
        meanings = {_UNITS.get(unit) for unit in units}
        if said.next_word in _UNITS and meanings and meanings.isdisjoint({None, _UNITS[said.next_word]}):
            return instead(units[0], said.next_word)
    return None


def _unmatched(these: list[Figure], others: list[Figure]) -> list[Figure]:
    """The asserted figures that share no value with any of the others."""
    known = {value for figure in others for value in figure.values}
    return [figure for figure in these if figure.asserted and known.isdisjoint(figure.values)]


def _negations(tokens: list[Token]) -> list[int]:
    """The positions of the words that negate."""
    words, keys = _NEGATIONS.split(), [*(token.key for token in tokens), ""]
    return [
        at
        for at, key in enumerate(keys)
        if (key in words or key.endswith("n't"))
        and keys[at + 1] not in ("only", "just", "solo", "obstante", "embargo")
        and not keys[at + 1].isdigit()  # No. 1
    ]


def _denies(one: list[Token], other: list[Token], language: str) -> bool:
    """Whether `one` negates words that `other` has with no negation before them."""
    stems, negations = [stem(token.text.lower(), language) for token in other], _negations(other)
    if len(negations) >= len(_negations(one)):
        return False
    for at in _negations(one):
        following = (token.text.lower() for token in one[at + 1 : at + 2 + _REACH])
        denied = next((stem(word, language) for word in following if word not in STOPWORDS.get(language, ())), None)
        places = [place for place, other_stem in enumerate(stems) if other_stem == denied]
        if places and not any(0 < place - negation <= 2 * _REACH for place in places for negation in negations):
            return True
    return False


def _words_apart(one: list[Token], other: list[Token], language: str) -> list[int]:
    """The positions of the words that carry meaning, are no names or figures, and that `other` lacks."""
    stems = {stem(token.text.lower(), language) for token in other}
    stopwords = STOPWORDS.get(language, ())
    return [
        at
        for at, word in enumerate(token.text for token in one[:_MOST_ALIGNED])
        if word.islower() and not (word in stopwords or stem(word, language) in stems or figure_values(word, language))
    ]


def _key(tokens: list[Token], position: int) -> str:
    return tokens[position].key if 0 <= position < len(tokens) else ""


def _swapped_names(ours: list[Token], theirs: list[Token], language: str) -> str | None:
    """Two names that have changed places around the same words."""
    said, read = _relations(ours, language), _relations(theirs, language)
    for first, between, second in sorted(said - read):
        if (second, between, first) in read:
            return "the passage has these names the other way round"
    return None


def _relations(tokens: list[Token], language: str) -> set[tuple[str, str, str]]:
    """Each name, the next one, and the words between them. An English passive is turned round."""
    places = {id(token): at for at, token in enumerate(tokens)}
    found = set()
    for first, second in pairwise(names(tokens, language)):
        between = [token.key for token in tokens[places[id(first[-1])] + 1 : places[id(second[0])]]]
        if between and between[0] not in _SYMMETRIC.split() and set(between) - STOPWORDS.get(language, frozenset()):
            one, relation, other = first[-1].key, " ".join(between), second[-1].key
            passive = _PASSIVE.fullmatch(relation)
            found.add((other, passive[1], one) if passive else (one, relation, other))
    return found


def _replaced_fact(ours: list[Token], theirs: list[Token], language: str) -> str | None:
    """A number or a name in the place of another, even if the passage has it somewhere else."""
    our_keys = [token.key for token in ours[:_MOST_ALIGNED]]
    their_keys = [token.key for token in theirs[:_MOST_ALIGNED]]
    steps = SequenceMatcher(None, our_keys, their_keys, autojunk=False).get_opcodes()
    for at, (kind, start, end, their_start, their_end) in enumerate(steps):
        context = sum(step[2] - step[1] for step in steps[max(at - 1, 0) : at + 2] if step[0] == "equal")
        said, read = ours[start:end], theirs[their_start:their_end]
        if kind != "replace" or context < _LEAST_CONTEXT or max(len(said), len(read)) > _LONGEST_REPLACEMENT:
            continue
        if _are_different_facts(said, read, language):
            return instead(spelled(read), spelled(said))
    return None


def _are_different_facts(said: list[Token], read: list[Token], language: str) -> bool:
    """Whether these are two different figures, or two different names."""
    our_values, their_values = figure_values(spelled(said), language), figure_values(spelled(read), language)
    if our_values and their_values:
        return our_values.isdisjoint(their_values)
    are_names = all(token.text.istitle() and not opens_sentence(token) for token in (*said, *read))
    return are_names and spelled(said)[:3] != spelled(read)[:3]


def instead(read: str, said: str) -> str:
    """The reason to give when the passage has one thing and the claim another."""
    return f"the passage says “{read}”, not “{said}”"
