"""What differs between two versions of a report."""

from dataclasses import dataclass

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
    sections = [Section(title="Summary", claims=report.summary), *report.sections]
    return {section.title: [_sentence(claim) for claim in section.claims] for section in sections}


def _sentence(claim: Claim) -> str:
    return f"{claim.text} (retracted source)" if claim.cites_retracted else claim.text
