"""A computed figure passes the citation check by showing its working: "252 men were lost (270 - 18 = 252)".

The sum is done again here, so nothing rests on the model's word, and a reader can follow it too.
"""

import re
from dataclasses import replace
from decimal import ROUND_HALF_UP, Context, Decimal

from magallanes.checking.facts import figures
from magallanes.checking.rules import Support, check
from magallanes.errors import ToolError
from magallanes.report.citations import Evidence, Examination
from magallanes.report.model import Citation
from magallanes.search.language import detect
from magallanes.tools.calculator import LONGEST, NUMBER, calculate

_WORKING = re.compile(rf" ?\(([0-9.+\-*/^×÷−() ]{{3,{LONGEST}}}?) ?[=≈] ?(-?[0-9]{{1,31}}(?:\.[0-9]{{1,40}})?)\)")
_CONSTANTS = {Decimal(100)}  # for percentages
_WIDE = Context(prec=80, rounding=ROUND_HALF_UP)


def examine(claim: str, passages: list[Citation], evidence: Evidence) -> Examination:
    """As `Evidence.examine`, and a sentence may also state what follows by arithmetic from its passages."""
    finding = evidence.examine(claim, passages)
    if finding.verbatim or not (workings := _WORKING.findall(claim)):
        return finding
    stated = {value for text in finding.passages for it in figures(text, detect(text)) for value in it.values}
    known = {abs(value) for value in stated if isinstance(value, Decimal)}
    for expression, result in workings:
        if problem := _flaw(expression, Decimal(result), known):
            return replace(finding, verdict=Support(False, reason=problem))
        known.add(abs(Decimal(result)))
    results = [result for _, result in workings]
    verdict = check(_WORKING.sub("", claim), [*finding.passages, *results], evidence.ranker)
    # Right arithmetic can still be the wrong sum, which only a judge can tell.
    verdict = replace(verdict, doubtful=verdict.doubtful or verdict.supported)
    return Examination(passages, finding.passages, verdict)  # quoted whole, so that every input shows


def _flaw(expression: str, result: Decimal, known: set[Decimal]) -> str | None:
    try:
        value = calculate(expression)
    except ToolError:
        return f"“{expression}” cannot be worked out"
    inputs = [Decimal(it) for it in NUMBER.findall(expression)]
    uncited = [it for it in inputs if it not in known]
    if missing := [it for it in uncited if it not in _CONSTANTS or uncited == inputs]:
        return f"the passage does not say “{missing[0]}”"
    if len(inputs) < 2 or _WIDE.quantize(value, result) != result:
        return f"“{expression}” does not come to {result}"
    return None
