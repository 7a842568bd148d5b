"""Whether the evidence names all that a claim names."""

from difflib import get_close_matches
from itertools import product

import regex

from magallanes.checking.comparison import LIKELY, RESTATED, TRANSLATION, Comparison
from magallanes.checking.contradictions import instead
from magallanes.checking.facts import TITLES, Token, names, opens_sentence, spelled, tokenize
from magallanes.search.language import STOPWORDS
from magallanes.search.terms import fold
from magallanes.text import one_line

_COGNATE = 0.72  # the likeness of two spellings at which they may be one name
_SYNONYM = 0.95  # the cosine at which two words are one name
_MOST_COMPARED = 60  # words of the evidence whose meaning is compared with a name's
_NOISE = 0.01  # two spellings of one name move a sentence's cosine by less
_CREDIT = 0.03  # how much a similar word in the evidence makes up for a name that adds nothing to the cosine


def changed_first_name(pair: Comparison) -> str | None:
    """The reason to refuse a sentence restated with another first name: Eva Ruiz for Ana Ruiz. No judge may pass it."""
    if pair.translated or pair.overlap(pair.nearest) < RESTATED:
        return None
    for said, read in product(pair.names, _names_in_nearest(pair)):
        surname = [token.key for token in said[1:]]
        if not surname or surname != [token.key for token in read[1:]]:
            continue
        if _in_evidence(pair, said[0]) or read[0].key in pair.keys:
            continue
        if _may_be_first_name(pair, said[0]) and _may_be_first_name(pair, read[0]):
            return instead(spelled(read), spelled(said))
    return None


def missing_name(pair: Comparison) -> str | None:
    """The reason to refuse a claim with a name that its evidence lacks."""
    return _first_missing(pair, pair.names)


def new_name(pair: Comparison) -> str | None:
    """As `missing_name`, for a sentence that restates nothing.

    Its first word alone is no sign of a name, and two letters, such as FY, may shorten any two words.
    """
    longer = [name for name in pair.names if len(name) > 1 or not (opens_sentence(name[0]) or len(name[0].key) == 2)]
    return _first_missing(pair, longer)


def _first_missing(pair: Comparison, candidates: list[list[Token]]) -> str | None:
    for name in candidates:
        if _is_missing(pair, name):
            return f"the passage does not name “{spelled(name)}”"
    return None


def _is_missing(pair: Comparison, name: list[Token]) -> bool:
    absent = [token for token in name if not _in_evidence(pair, token)]
    if not absent or _abbreviation_matches(pair, name):
        return False
    only_opening_word = opens_sentence(name[0]) and absent == name[:1]
    if only_opening_word and not _opens_with_a_name(pair, name):
        return False
    if pair.translated:
        return not all(_has_translation(pair, token) for token in absent)
    is_fuller_form = len(absent) < len(name) and not _other_name_in_place(pair, name, absent)
    return not is_fuller_form


def _opens_with_a_name(pair: Comparison, name: list[Token]) -> bool:
    """Whether a first word is a name, and not an ordinary word that has a capital because it comes first."""
    if pair.claim.startswith(f"{name[0].text}, ") and not regex.match(r"\w+, ", pair.nearest):
        return False  # Therefore, …
    stands_like_one = _other_name_in_place(pair, name, name[:1]) or _replaces_unused_name(pair, name)
    return stands_like_one and pair.entailment < LIKELY


def _names_in_nearest(pair: Comparison) -> list[list[Token]]:
    return names(tokenize(pair.nearest), pair.their_language)


def _may_be_first_name(pair: Comparison, token: Token) -> bool:
    return token.text.istitle() and token.key not in TITLES and not _is_ordinary_word(pair, token)


def _is_ordinary_word(pair: Comparison, token: Token) -> bool:
    """Whether a capitalised word is also seen in lower case, or is an adverb."""
    return token.text.lower() in pair.spellings or token.key.endswith(("ly", "mente"))


def _in_evidence(pair: Comparison, token: Token) -> bool:
    """Whether the evidence has a word or a near spelling: Korean for Korea, and across languages Egipto for Egypt."""
    if token.key in pair.their_keys or token.key.removesuffix("s") in pair.their_keys:
        return True
    near = get_close_matches(token.key, pair.their_keys, 5, _COGNATE)
    if pair.translated:
        return any(len(key) > 5 or key.title() in pair.spellings for key in near)  # Peru is not "pero"
    return any(len(key) > 3 and (key.startswith(token.key[:-1]) or token.key.startswith(key[:-1])) for key in near)


def _abbreviation_matches(pair: Comparison, name: list[Token]) -> bool:
    """Whether the claim has the initials of a name in the evidence, or the evidence those of this name."""
    letters = name[0].text.removesuffix("s")
    if pair.translated and len(name) == 1 and letters.isupper():
        for token in pair.their_tokens:
            if sorted(token.text.removesuffix("s")) == sorted(letters):  # OTAN for NATO
                return True
    their_initials = {_initials(their_name) for their_name in pair.their_names if len(their_name) > 1}
    their_acronyms = {token.key for token in pair.their_tokens if token.text.isupper() and len(token.key) > 1}
    return name[0].key in their_initials or _initials(name) in their_acronyms


def _initials(name: list[Token]) -> str:
    return "".join(token.key[0] for token in name)


def _other_name_in_place(pair: Comparison, name: list[Token], absent: list[Token]) -> bool:
    """Whether the evidence has another name where the claim has this one: Ana Ruiz for Eva Ruiz."""
    # Equal tokens may occur twice, so they are found by identity.
    positions = {id(token): at for tokens in (pair.tokens, pair.their_tokens) for at, token in enumerate(tokens)}
    others = [token for their_name in pair.their_names for token in their_name if token.key not in pair.keys]
    for ours, theirs in product(absent, others):
        if opens_sentence(theirs) and (_is_ordinary_word(pair, ours) or _is_ordinary_word(pair, theirs)):
            continue
        if _same_neighbours(pair, name, positions[id(ours)], positions[id(theirs)]):
            return True
    return False


def _same_neighbours(pair: Comparison, name: list[Token], our_position: int, their_position: int) -> bool:
    """Whether a word of the claim and one of the evidence have the same words before them, or after them.

    It takes two words to agree, or one that is part of the name.
    """
    for step in (-1, 1):
        beside = our_position + step
        width = 1 if 0 <= beside < len(pair.tokens) and pair.tokens[beside] in name else 2
        ours = [token.key for token in pair.tokens[our_position::step][1 : width + 1]]
        theirs = [token.key for token in pair.their_tokens[their_position::step][1 : width + 1]]
        if ours and ours == theirs:
            return True
    return False


def _replaces_unused_name(pair: Comparison, name: list[Token]) -> bool:
    """Whether the claim's first word is all that is new, while the matching sentence has a name left over."""
    if len(name) > 1 or pair.language != "en":
        return False
    if name[0].key.endswith(("s", "ed", "ing")) or _is_ordinary_word(pair, name[0]):
        return False
    has_unused_name = any(
        not opens_sentence(their_name[-1]) and pair.keys.isdisjoint(token.key for token in their_name)
        for their_name in _names_in_nearest(pair)
    )
    return has_unused_name and len(pair.terms - pair.terms_of(pair.nearest)) == 1


def _has_translation(pair: Comparison, token: Token) -> bool:
    """Whether the evidence has this word in another language.

    Alone, rare names all look alike to the model, so the word is judged in its place. It must bring the claim
    closer to the matching sentence, and about as close as its likeliest counterpart there does: beside a sentence
    about Alemania, Japan is better than no country, but worse than Alemania.
    """
    name_words = dict.fromkeys(word.text for name in pair.their_names for word in name)
    unused_names = [word for word in name_words if word not in pair.claim][:_MOST_COMPARED]
    if unused_names and pair.most_similar(token.text, unused_names).cosine >= _SYNONYM:
        return True  # perhaps in the title, or in another sentence
    closest = pair.closest
    unused = _unused_words(pair, closest.text)
    if not (unused and closest.cosine):
        return False
    similar = max(
        pair.most_similar(token.text, unused),
        pair.most_similar(token.text.lower(), [word.lower() for word in unused]),
    )
    if similar.cosine >= _SYNONYM:
        return True
    counterpart = next(word for word in unused if similar.text in (word, word.lower()))
    gain_over_nothing = closest.cosine - _cosine_if_replaced(pair, token, "")
    loss_to_counterpart = _cosine_if_replaced(pair, token, counterpart) - closest.cosine
    return gain_over_nothing > _CREDIT * (TRANSLATION - similar.cosine) and loss_to_counterpart < _NOISE


def _unused_words(pair: Comparison, sentence: str) -> list[str]:
    """The words of a sentence of the evidence that carry meaning and are not in the claim."""
    ignored = pair.keys | {fold(word) for word in STOPWORDS.get(pair.their_language, ())}
    tokens = [token for token in tokenize(sentence) if token.key not in ignored]
    words = {token.text.lower() if opens_sentence(token) else token.text for token in tokens}
    return sorted(word for word in words if len(word) > 2)[:_MOST_COMPARED]


def _cosine_if_replaced(pair: Comparison, token: Token, replacement: str) -> float:
    """The claim's cosine with its closest sentence, once a word of the claim is replaced."""
    claim = regex.sub(rf"(?<!\w){regex.escape(token.text)}(?!\w)", replacement, pair.claim)
    return pair.most_similar(pair.closest.text, [one_line(claim)]).cosine
