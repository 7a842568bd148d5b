"""What differs between two versions of a report."""

from collections.abc import Iterator
from dataclasses import dataclass

from magallanes.report.layout import lines
from magallanes.report.model import CELL_STARTS, Claim, Report, Section


@dataclass(frozen=True)
class SectionChange:
    title: str
    removed: list[str]  # sentences, and rows of tables
    added: list[str]


def changed_sections(old: Report, new: Report) -> list[SectionChange]:
    before, after = _by_section(old), _by_section(new)
    changes = []
    for title in before | after:
        was, now = before.get(title, []), after.get(title, [])
        removed = [sentence for sentence in was if sentence not in now]
        added = [sentence for sentence in now if sentence not in was]
        if removed or added:
            changes.append(SectionChange(title, removed, added))
    return changes


def changed_claims(old: Report, new: Report) -> list[str]:
    """List, under each section's title, the sentences that went (-) and those that came (+)."""
    listed = []
    for change in changed_sections(old, new):
        listed.append(change.title)
        listed += [f"  - {sentence}" for sentence in change.removed]
        listed += [f"  + {sentence}" for sentence in change.added]
    return listed


def _by_section(report: Report) -> dict[str, list[str]]:
    sections = [Section(title="Summary", claims=report.summary), *report.sections]
    return {section.title: list(_statements(section)) for section in sections}


def _statements(section: Section) -> Iterator[str]:
    """A section's sentences, and each row of its tables whole, since a cell alone says nothing. Nor does a heading."""
    for line in lines(section.claims):
        starts = line[0][0].starts
        if starts in CELL_STARTS:
            yield " | ".join(" ".join(map(_sentence, cell)) for cell in line)
        elif starts != "heading":
            yield from map(_sentence, line[0])


def _sentence(claim: Claim) -> str:
    return f"{claim.text} (retracted source)" if claim.cites_retracted else claim.text
