"""A computed figure passes the citation check by showing its working: "252 men were lost (270 - 18 = 252)".

The sum is done again here, so nothing rests on the model's word, and a reader can follow it too.
"""

from dataclasses import replace
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import NamedTuple

from magallanes.checking.restating import figures_or_columns
from magallanes.checking.rules import Support, check
from magallanes.errors import ToolError
from magallanes.report.citations import Evidence, Examination
from magallanes.report.model import Citation
from magallanes.report.workings import Working, without_workings, workings
from magallanes.search.language import detect
from magallanes.tools.arithmetic import NUMBER, calculate

# For growth and percentages, halves to quarters, and units of time and size.
_CONSTANTS = set(map(Decimal, (1, 100, 2, 3, 4, 7, 12, 24, 30, 52, 60, 365, 3600, 1000, 1_000_000)))
_WIDE = Context(prec=80, rounding=ROUND_HALF_UP)


class Unworked(NamedTuple):
    text: str  # the sentence without its workings
    results: list[str]
    flaw: str | None  # of the first working that is wrong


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


def unworked(sentence: str, sources: list[str]) -> Unworked:
    """Do a sentence's sums again, from the numbers in these texts."""
    found = workings(sentence)
    known = _numbers_in(sources) if found else set()
    for working in found:
        if flaw := _flaw(working, known):
            return Unworked(sentence, [], flaw)
        known.add(abs(working.result))
    return Unworked(without_workings(sentence, found), [str(working.result) for working in found], None)


def _numbers_in(texts: list[str]) -> set[Decimal]:
    """Each number in every unit, since "298 million" may be 298 or 0.298 in a sum."""
    found = [figure for text in texts for figure in figures_or_columns(text, detect(text))]
    values = {value for figure in found for value in figure.values | figure.digits}
    numbers = {abs(value) for value in values if isinstance(value, Decimal)}
    return numbers | {number / 1000 for number in numbers}


def _flaw(working: Working, known: set[Decimal]) -> str | None:
    """What is wrong with a working, if anything: its inputs must be known, and its result right."""
    try:
        value = calculate(working.expression)
    except ToolError:
        return f"“{working.expression}” cannot be worked out"
    inputs = [Decimal(number) for number in NUMBER.findall(working.expression)]
    missing = [number for number in inputs if number not in known]
    if missing != inputs:  # beside a number from the passages, a constant needs no source
        missing = [number for number in missing if number not in _CONSTANTS]
    if missing:
        return f"the passage does not say “{missing[0]}”"
    readings = [value, value * 100] if working.is_percentage else [value]
    if len(inputs) < 2 or all(_WIDE.quantize(reading, working.result) != working.result for reading in readings):
        return f"“{working.expression}” comes to {value:.6g}, not {working.result}"
    return None
