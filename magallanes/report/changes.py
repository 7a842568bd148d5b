"""What differs between two versions of a report."""

from dataclasses import dataclass

from magallanes.report.layout import units
from magallanes.report.model import Claim, Report, Section


@dataclass(frozen=True)
class SectionChange:
    title: str
    removed: list[str]  # sentences
    added: list[str]


def changed_sections(old: Report, new: Report) -> list[SectionChange]:
    before, after = _sentences(old), _sentences(new)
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
    lines = []
    for change in changed_sections(old, new):
        lines.append(change.title)
        lines += [f"  - {sentence}" for sentence in change.removed]
        lines += [f"  + {sentence}" for sentence in change.added]
    return lines


def _sentences(report: Report) -> dict[str, list[str]]:
    """By section, its sentences. A subheading states nothing, so it is none."""
    sentences = {}
    for section in [Section(title="Summary", claims=report.summary), *report.sections]:
        parts = [part for part in units(section.claims) if part[0].starts != "heading"]
        sentences[section.title] = [_sentence(claim) for part in parts for claim in part]
    return sentences


def _sentence(claim: Claim) -> str:
    return f"{claim.text} (retracted source)" if claim.cites_retracted else claim.text
