"""Whether a text supports a claim, decided without a key: facts must agree, and then the rest is weighed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from magallanes.checking.columns import may_be_misread, wrong_column
from magallanes.checking.comparison import LIKELY, NEARLY_ALL, RESTATED, TRANSLATION, Comparison
from magallanes.checking.contradictions import (
    changed_figure,
    changed_unit,
    changes_voice,
    conflict,
    exchanges_words,
    instead,
    mistranslation,
    negation,
    replaced_word,
)
from magallanes.checking.facts import Figure, figures, names, tokenize
from magallanes.checking.name_rules import changed_first_name, missing_name, new_name
from magallanes.checking.restating import figures_or_columns, may_restate
from magallanes.checking.units import as_meant
from magallanes.search.language import STOPWORDS, detect
from magallanes.search.ranking import Ranker
from magallanes.text import clean, one_line

# The entailment model's part. Where it only assists a judge, a claim that passes on its wording passes still.
Use = Literal["none", "assist", "decide"]

_SURE = 0.95  # the probability at which the entailment model's word is taken
_SYNONYM = 0.9  # the cosine at which two phrases that differ by a word mean the same
_ENOUGH = 0.45  # the share of a claim's words that its evidence must exceed
_ENOUGH_IF_SHORT = 0.5  # this share for a short claim
_NAMED = 5  # figures in a reason
_SHORT = 6  # the most words in a short claim
_MOST_MISSING = 7  # words of a claim that its evidence may lack, however long it is
_FROM_ONE_SENTENCE = 0.75  # with less of its words in one sentence, a claim may join two
_PARAPHRASE = 0.85  # the cosine at which a sentence in the same language supports a claim
_SAME_STATEMENT = 0.7  # the cosine at which a sentence in another language can contradict it


@dataclass(frozen=True)
class Support:
    """The result of checking one claim against its evidence."""

    supported: bool
    doubtful: bool = False  # a judge could well decide otherwise
    reason: str = ""


def check(claim: str, evidence: str | Sequence[str], ranker: Ranker | None = None, use: Use = "none") -> Support:
    """Apply the rules in order, from the surest to the least sure. The first that applies decides."""
    claim = one_line(clean(claim))
    text = clean(evidence if isinstance(evidence, str) else "\n".join(evidence))
    if not (tokenize(claim) and text.strip()):
        return Support(False, reason="there is nothing to compare")
    pair = Comparison(claim, text, ranker or Ranker(), may_infer=use != "none")
    return decided_by_rules(pair) or _weighed(pair, use)


def decided_by_rules(pair: Comparison) -> Support | None:
    """The verdict on a quotation, and on a claim with a wrong figure, a wrong name or a contradiction."""
    if any(pair.claim.rstrip(".") == sentence.rstrip(".") for sentence in pair.sentences):
        return Support(True)
    missing = _missing_figures(pair)
    certain = _wrong_figure(pair, missing) or changed_first_name(pair)
    if certain:
        return Support(False, reason=certain)
    doubt = _unsaid(missing) if missing else (missing_name(pair) or _contradiction(pair) or _changed_sense(pair))
    return Support(False, doubtful=True, reason=doubt) if doubt else None


def _weighed(pair: Comparison, use: Use) -> Support:
    """The verdict on a claim that no rule objects to."""
    is_supported = pair.signals is not None and pair.signals.favour_support()
    if not is_supported and (pair.signals is None or use == "assist"):
        is_supported = _shares_wording(pair) or _shares_meaning(pair)
    if not is_supported:
        return Support(False, doubtful=True, reason="the passage does not say this, or says only part of it")
    is_in_own_words = pair.overlap(pair.text) == 1 and pair.overlap(pair.nearest) >= NEARLY_ALL
    # The model alone is trusted only on what one sentence says, as it passes claims that join two wrongly.
    is_certain = is_in_own_words or (pair.entailment > _SURE and pair.overlap(pair.nearest) >= _FROM_ONE_SENTENCE)
    return Support(True, doubtful=not is_certain or may_be_misread(pair.claim, pair.nearest) or _may_swap_roles(pair))


def _may_swap_roles(pair: Comparison) -> bool:
    """Whether a claim may change who did what to whom. Neither shared words nor the entailment model can tell."""
    claim, sentence = pair.claim, pair.nearest
    return pair.is_prose and (exchanges_words(claim, sentence, pair.language) or changes_voice(claim, sentence))


def novelty(sentence: str, known: Sequence[str], ranker: Ranker, with_names: bool = True) -> str | None:
    """The figure or the name that a sentence brings and these texts lack, as a reason to refuse it.

    This is all that rules can ask of an inference or a connective, whose words are the writer's own.
    """
    language = detect(sentence)
    if not (figures(sentence, language) or names(tokenize(sentence)[1:], language)):
        return None
    pair = Comparison(one_line(clean(sentence)), clean("\n".join(known)), ranker)
    reason = _wrong_figure(pair, _missing_figures(pair))
    if reason or not with_names:
        return reason
    return changed_first_name(pair) or new_name(pair)


def _missing_figures(pair: Comparison) -> list[Figure]:
    """The numbers and months that a claim has and its evidence lacks."""
    known = pair.values_in(pair.text)
    return [figure for figure in pair.figures if figure.asserted and known.isdisjoint(figure.values)]


def _wrong_figure(pair: Comparison, missing: list[Figure]) -> str | None:
    """The reason to refuse a missing figure for certain. One that may be counted or restated is left to a judge."""
    given = figures_or_columns(pair.text, pair.their_language) if missing else []
    wrong = [figure for figure in missing if not _may_follow(figure, given, pair)]
    if not wrong:
        return None
    in_other_units = [source for source in given if source.scale_is_stated and source.digits & wrong[0].digits]
    return _unsaid(wrong) + (f", as its {in_other_units[0].text} is in other units" if in_other_units else "")


def _may_follow(figure: Figure, given: list[Figure], pair: Comparison) -> bool:
    """Whether a figure may restate one that is given, or count things of which the evidence gives no number."""
    if not figure.is_count:
        return any(may_restate(figure, source) for source in given)
    counted = figure.next_word
    is_a_thing = counted.isalpha() and counted not in STOPWORDS.get(pair.language, ())
    return not (is_a_thing and any(source.asserted and source.next_word == counted for source in given))


def _unsaid(missing: list[Figure]) -> str:
    return "the passage does not say " + " or ".join(dict.fromkeys(f"“{figure.text}”" for figure in missing[:_NAMED]))


def _contradiction(pair: Comparison) -> str | None:
    """The reason to refuse a claim that moves a sentence's figures or names, or negates it in translation."""
    if reason := changed_unit(pair.figures, as_meant(pair.text, pair.their_language)):
        return reason
    if pair.translated:
        closest = pair.closest
        if closest.cosine >= _SAME_STATEMENT:
            return _changed_figure(pair, closest.text) or mistranslation(pair.claim, closest.text)
        return None
    if pair.overlap(pair.nearest) < RESTATED:
        return wrong_column(pair.claim, pair.nearest)
    return _against_all_nearest(pair, _changed_fact)


def _changed_sense(pair: Comparison) -> str | None:
    """The reason to refuse a claim that restates a sentence with a negation or a word that makes it say otherwise."""
    if pair.translated or pair.overlap(pair.nearest) < RESTATED:
        return None
    return _against_all_nearest(pair, _changed_wording)


def _against_all_nearest(pair: Comparison, rule: Callable[[Comparison, str], str | None]) -> str | None:
    """A rule's reason, if it has one for each sentence that shares most words. One that agrees is enough."""
    best_overlap = pair.overlap(pair.nearest)
    reasons = [rule(pair, sentence) for sentence in pair.sentences if pair.overlap(sentence) == best_overlap]
    return reasons[0] if all(reasons) else None


def _changed_fact(pair: Comparison, sentence: str) -> str | None:
    reason = conflict(pair.claim, sentence, pair.language) or wrong_column(pair.claim, sentence)
    if reason or pair.overlap(sentence) < _FROM_ONE_SENTENCE:
        return reason
    return _changed_figure(pair, sentence)


def _changed_wording(pair: Comparison, sentence: str) -> str | None:
    rules = (_negation, _changed_word, _swapped, _denied)
    return next(filter(None, (rule(pair, sentence) for rule in rules)), None)


def _negation(pair: Comparison, sentence: str) -> str | None:
    """A negation on one side. The model may clear a paraphrase, but not a copy, in which it overlooks a "not"."""
    is_cleared = pair.overlap(sentence) < NEARLY_ALL and pair.entailment >= LIKELY
    return None if is_cleared else negation(pair.claim, sentence, pair.language)


def _changed_word(pair: Comparison, sentence: str) -> str | None:
    """A word in the place of another, unless the entailment model, or else the embedder, knows it for a synonym."""
    replaced = replaced_word(pair.claim, sentence, pair.language)
    if not replaced:
        return None
    if pair.inference:
        is_synonym = pair.entailment > _SURE
    else:
        is_synonym = pair.most_similar(replaced.phrase_said, [replaced.phrase_read]).cosine >= _SYNONYM
    return None if is_synonym else instead(replaced.read, replaced.said)


def _swapped(pair: Comparison, sentence: str) -> str | None:
    """A sentence's own words with two of them exchanged, unless the entailment model finds that it still follows."""
    is_exchanged = pair.overlap(sentence) >= NEARLY_ALL and exchanges_words(pair.claim, sentence, pair.language)
    is_refused = is_exchanged and pair.inference and pair.entailment < LIKELY
    return "the passage has these words the other way round" if is_refused else None


def _denied(pair: Comparison, sentence: str) -> str | None:
    """A contradiction that the entailment model is sure of, both with the other sentences and without them."""
    inferences = (pair.infer_from(premise) for premise in (pair.premise, [sentence]))
    is_denied = all(inference and inference.contradicts > _SURE for inference in inferences)
    return "the passage says otherwise" if is_denied else None


def _changed_figure(pair: Comparison, sentence: str) -> str | None:
    return changed_figure(pair.figures, as_meant(sentence, pair.their_language))


def _shares_wording(pair: Comparison) -> bool:
    """Whether the evidence holds enough of the claim's words."""
    share, size = pair.overlap(pair.text), len(pair.terms)
    needed = _ENOUGH_IF_SHORT if size <= _SHORT else _ENOUGH
    return share > needed and round(size * (1 - share)) <= _MOST_MISSING


def _shares_meaning(pair: Comparison) -> bool:
    """Whether one sentence of the evidence is a paraphrase or a translation of the claim."""
    return pair.closest.cosine >= (TRANSLATION if pair.translated else _PARAPHRASE)
