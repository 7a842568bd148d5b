"""A computed figure passes the citation check by showing its working: "252 men were lost (270 - 18 = 252)".

The sum is done again here, so nothing rests on the model's word, and a reader can follow it too.
"""

import re
from dataclasses import replace
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import NamedTuple

from magallanes.checking.facts import figures
from magallanes.checking.rules import Support, check
from magallanes.errors import ToolError
from magallanes.report.citations import Evidence, Examination
from magallanes.report.model import Citation
from magallanes.search.language import detect
from magallanes.tools.arithmetic import LONGEST, NUMBER, calculate

_WORKING = re.compile(rf" ?\(([0-9.+\-*/^×÷−() ]{{3,{LONGEST}}}?) ?[=≈] ?(-?[0-9]{{1,31}}(?:\.[0-9]{{1,40}})?)\)")
_CONSTANTS = {Decimal(100)}  # for percentages
_WIDE = Context(prec=80, rounding=ROUND_HALF_UP)


def examine(claim: str, passages: list[Citation], evidence: Evidence) -> Examination:
    """As `Evidence.examine`, and a sentence may also state what follows by arithmetic from its passages."""
    examination = evidence.examine(claim, passages)
    if examination.verbatim:
        return examination
    text, results, flaw = unworked(claim, examination.passages)
    if flaw:
        return replace(examination, support=Support(False, reason=flaw))
    if not results:
        return examination
    support = check(text, [*examination.passages, *results], evidence.ranker)
    # Right arithmetic can still be the wrong sum, which only a judge can tell.
    support = replace(support, doubtful=support.doubtful or support.supported)
    return Examination(passages, examination.passages, support)  # quoted whole, so that every input shows


class Unworked(NamedTuple):
    text: str  # the sentence without its workings
    results: list[str]
    flaw: str | None  # of the first working that is wrong


def unworked(sentence: str, passages: list[str]) -> Unworked:
    """Do a sentence's sums again, from the numbers in these passages."""
    workings = _WORKING.findall(sentence)
    known = _numbers_in(passages) if workings else set()
    for expression, result in workings:
        if flaw := _flaw(expression, Decimal(result), known):
            return Unworked(sentence, [], flaw)
        known.add(abs(Decimal(result)))
    return Unworked(_WORKING.sub("", sentence), [result for _, result in workings], None)


def _numbers_in(texts: list[str]) -> set[Decimal]:
    values = [value for text in texts for figure in figures(text, detect(text)) for value in figure.values]
    return {abs(value) for value in values if isinstance(value, Decimal)}


def _flaw(expression: str, result: Decimal, known: set[Decimal]) -> str | None:
    """What is wrong with a working, if anything: its inputs must be known, and its result right."""
    try:
        value = calculate(expression)
    except ToolError:
        return f"“{expression}” cannot be worked out"
    inputs = [Decimal(number) for number in NUMBER.findall(expression)]
    missing = [number for number in inputs if number not in known]
    if missing != inputs:  # beside a number from the passages, a constant needs no source
        missing = [number for number in missing if number not in _CONSTANTS]
    if missing:
        return f"the passage does not say “{missing[0]}”"
    if len(inputs) < 2 or _WIDE.quantize(value, result) != result:
        return f"“{expression}” does not come to {result}"
    return None
