"""Takes the repeats out of a report: a sentence that several sections have, and footnotes to one passage."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from magallanes.report.layout import keeping, prose, units
from magallanes.report.model import Citation, Claim, Report, Section


@dataclass(frozen=True, order=True)
class _Position:
    """Where a sentence stands. The nearer to the start of its section, the less; then the earlier section."""

    place: int
    section: int


def without_repeats(sections: list[Section]) -> list[Section]:
    """Keep a cited sentence only in the section that has it nearest to its start. A disagreement keeps both its sides.

    Sections are written side by side and see only those that they need, or the report would depend on timing.
    """
    sentences = [[claim for claim in prose(section.claims) if claim.citations] for section in sections]
    earliest = _earliest_positions(sentences)
    trimmed = []
    for index, (section, own) in enumerate(zip(sections, sentences, strict=True)):
        repeats = [
            claim
            for place, claim in enumerate(own)
            if not claim.conflict and earliest[_statement(claim)] != _Position(place, index)
        ]
        opening_kept_in = earliest[_statement(own[0])].section if own else index
        see = sections[opening_kept_in].title if opening_kept_in != index else section.see
        trimmed.append(section.model_copy(update={"claims": _without(repeats, section.claims), "see": see}))
    return trimmed


def without_opening_lines(report: Report) -> Report:
    """Take the sentences that the summary quotes out of the sections."""
    opening = set(map(_statement, report.summary))
    sections = []
    for section in report.sections:
        moved = [claim for claim in prose(section.claims) if _statement(claim) in opening]
        sections.append(section.model_copy(update={"claims": _without(moved, section.claims)}))
    return report.model_copy(update={"sections": sections})


def sharing_footnotes(report: Report, passages: Callable[[], Mapping[str, Citation]]) -> Report:
    """Give all citations of one passage one quotation, which spans theirs. `passages` has them in full, by id."""
    by_passage: dict[str, list[Citation]] = defaultdict(list)
    for citation in report.footnotes():
        by_passage[citation.passage].append(citation)
    repeated = [citations for citations in by_passage.values() if len(citations) > 1]
    if not repeated:
        return report
    whole = passages()
    shared: dict[Citation, Citation] = {}
    for citations in repeated:
        if spanning := _spanning(citations, whole.get(citations[0].passage)):
            shared |= dict.fromkeys(citations, spanning)
    merged = report.model_copy(deep=True)
    for claim in merged.claims:
        claim.citations = list(dict.fromkeys(shared.get(citation, citation) for citation in claim.citations))
    return merged


def _spanning(citations: list[Citation], passage: Citation | None) -> Citation | None:
    """The stretch of a passage that holds all these quotations.

    None if they are from several copies of a page, or are rows of a table, which are easier to check one by one.
    """
    if passage is None or passage.kind == "table":
        return None
    places = [re.search(rf"(?<!\w){re.escape(citation.quote)}(?!\w)", passage.quote) for citation in citations]
    found = [place for place in places if place]
    if len(found) < len(places):
        return None
    start, end = min(place.start() for place in found), max(place.end() for place in found)
    return passage.model_copy(update={"quote": passage.quote[start:end]})


def _statement(claim: Claim) -> tuple[str, ...]:
    """The same words from another document, such as "License: MIT.", say something else."""
    return claim.text, *sorted({citation.doc_id for citation in claim.citations})


def _earliest_positions(sections: list[list[Claim]]) -> dict[tuple[str, ...], _Position]:
    earliest: dict[tuple[str, ...], _Position] = {}
    for index, sentences in enumerate(sections):
        for place, claim in enumerate(sentences):
            position = _Position(place, index)
            earliest[_statement(claim)] = min(position, earliest.get(_statement(claim), position))
    return earliest


def _without(unwanted: list[Claim], claims: list[Claim]) -> list[Claim]:
    """The other claims, without a subheading that has nothing left under it."""
    identities = set(map(id, unwanted))  # the one that is kept may be equal to them
    parts = units(keeping(claims, lambda claim: id(claim) not in identities))
    is_heading = [part[0].starts == "heading" for part in parts] + [True]
    bare = {at for at in range(len(parts)) if unwanted and is_heading[at] and is_heading[at + 1]}
    return [claim for at, part in enumerate(parts) if at not in bare for claim in part]
