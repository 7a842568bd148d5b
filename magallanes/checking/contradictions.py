"""Claims that reuse a sentence's words and still say something else."""

from difflib import SequenceMatcher
from itertools import pairwise

from magallanes.checking.facts import Figure, Token, figures, names, opens, tokenize
from magallanes.search.language import STOPWORDS
from magallanes.search.terms import stem

_NEGATIONS = """not no never neither nor none nobody nothing cannot without unable failed fails nunca jamas ni ningun
    ninguno ninguna nadie nada tampoco sin nicht kein keine nie pas jamais nao"""
# Each group is two opposite poles.
_OPPOSITES = """rose rise risen increase grew grow grown raise gain / fell fall fallen decrease decline drop reduce,
    more higher larger greater above / less fewer lower smaller below, highest largest most maximum / lowest smallest
    least minimum, before earlier / after later, won win / lost lose, approve accept allow / reject ban forbid prohibit,
    north northern / south southern, east eastern / west western, best better / worst worse, profit / loss,
    bought buy / sold sell, import / export, open / close, faster / slower, always / rarely seldom, safe / unsafe,
    aumentó subió creció incrementó / disminuyó bajó cayó redujo, más mayor máximo / menos menor mínimo,
    antes / después, ganó / perdió, aprobó aceptó permitió / rechazó prohibió, norte / sur, mejor / peor,
    hire / fire dismiss, compró / vendió, contrató / despidió, km kilometre kilometer kilómetros / mile millas,
    euro / dollar dólares, metre meter metros / feet pies"""
_SYMMETRIC = "and or nor with versus vs y e o u ni con"
_DENIED = "the sentence and the passage differ by a negation"
_REACH = 3  # words after a negation that it may deny


def conflict(claim: str, sentence: str, language: str) -> str | None:
    """What `claim` changes in a sentence of its own language, if that changes the meaning."""
    ours, theirs = tokenize(claim), tokenize(sentence)
    if _denies(ours, theirs, language) or _denies(theirs, ours, language):
        return _DENIED
    return _opposite(ours, theirs, language) or _swapped(ours, theirs, language) or _replaced(ours, theirs, language)


def mistranslation(claim: str, sentence: str) -> str | None:
    """Across languages words cannot be aligned, so only a plain negation on one side alone counts."""
    ours, theirs = tokenize(claim), tokenize(sentence)
    for one, other in ((ours, theirs), (theirs, ours)):
        negative = _negations(other) or any(it.key.startswith("non") for it in other)  # no violento, nonviolent
        if not negative and any(one[at].key in ("not", "no", "never", "nunca") for at in _negations(one)):
            return _DENIED
    return None


def displaced(ours: list[Figure], theirs: list[Figure]) -> str | None:
    """A figure that the matching sentence lacks, where that sentence has a spare one of the same kind."""
    said, read = (
        [it for it in one if it.asserted and all(it.values.isdisjoint(figure.values) for figure in other)]
        for one, other in ((ours, theirs), (theirs, ours))
    )
    return next((instead(old.text, new.text) for new in said for old in read if old.kind == new.kind), None)


def _negations(tokens: list[Token]) -> list[int]:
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
        places = [place for place, it in enumerate(stems) if it == denied]
        if places and not any(0 < place - it <= 2 * _REACH for place in places for it in negations):
            return True
    return False


def _opposite(ours: list[Token], theirs: list[Token], language: str) -> str | None:
    said, read = ({stem(it.text.lower(), language): it.text for it in tokens} for tokens in (ours, theirs))
    for group in _OPPOSITES.split(","):
        poles = [{stem(word, language) for word in pole.split()} for pole in group.split("/")]
        for one, other in (poles, poles[::-1]):
            if one & said.keys() and other & read.keys() and not (one & read.keys() or other & said.keys()):
                return instead(read[min(other & read.keys())], said[min(one & said.keys())])
    return None


def _swapped(ours: list[Token], theirs: list[Token], language: str) -> str | None:
    said, read = _relations(ours, language), _relations(theirs, language)
    for first, between, second in sorted(said - read):
        if (second, between, first) in read:
            return "the passage has these names the other way round"
    return None


def _relations(tokens: list[Token], language: str) -> set[tuple[str, str, str]]:
    """Each name, the next one, and the words between them."""
    places = {id(token): at for at, token in enumerate(tokens)}
    found = set()
    for first, second in pairwise(names(tokens, language)):
        between = [token.key for token in tokens[places[id(first[-1])] + 1 : places[id(second[0])]]]
        if between and between[0] not in _SYMMETRIC.split() and set(between) - STOPWORDS.get(language, frozenset()):
            found.add((first[-1].key, " ".join(between), second[-1].key))
    return found


def _replaced(ours: list[Token], theirs: list[Token], language: str) -> str | None:
    """A number or a name in the place of another, even if the passage has it somewhere else."""
    matcher = SequenceMatcher(None, [it.key for it in ours[:300]], [it.key for it in theirs[:300]], autojunk=False)
    steps = matcher.get_opcodes()
    for at, (kind, start, end, their_start, their_end) in enumerate(steps):
        context = sum(step[2] - step[1] for step in steps[max(at - 1, 0) : at + 2] if step[0] == "equal")
        if kind != "replace" or context < 4 or max(end - start, their_end - their_start) > 2:
            continue
        parts = ours[start:end], theirs[their_start:their_end]
        said, read = (" ".join(token.text for token in part) for part in parts)
        one, other = ({it for figure in figures(text, language) for it in figure.values} for text in (said, read))
        named = all(token.text.istitle() and not opens(token) for part in parts for token in part)
        if one.isdisjoint(other) if one and other else named and said[:3] != read[:3]:
            return instead(read, said)
    return None


def instead(read: str, said: str) -> str:
    return f"the passage says “{read}”, not “{said}”"
