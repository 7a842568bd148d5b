"""`escribir_seccion`, which accepts a section only when its sentences pass the check against their citations."""

from dataclasses import dataclass

from langchain_core.tools import tool

from magallanes.errors import ToolError
from magallanes.report import drafts
from magallanes.report.citations import Examination
from magallanes.report.model import Claim, Section
from magallanes.text import Json, clip, digest, one_line
from magallanes.tools.arithmetic_check import examine
from magallanes.tools.base import AtHand, Desk

_LONGEST_DRAFT = 12_000
_PROBLEMS_SHOWN = 6


@dataclass(frozen=True)
class Cited:
    """A sentence that cites something that was read."""

    text: str  # without the references that the model made up
    invented: list[str]
    finding: Examination

    @property
    def key(self) -> str:
        return digest(self.text, self.finding.passages)


@tool(parse_docstring=True)
def escribir_seccion(titulo: str, contenido: str, desk: AtHand) -> Json:
    """Hand in your finished section. It is sent back if a sentence fails the check against its citations.

    Args:
        titulo: The section's title.
        contenido: Plain prose. Each sentence ends with the ids of its passages, such as [1a2b3c4d5e6f#2].
    """
    if not contenido.strip():
        raise ToolError("The section is empty. If there is no evidence, write a line that starts with GAP:")
    return {"section": compose(clip(one_line(titulo), 300), contenido, desk).model_dump(exclude_defaults=True)}


def compose(title: str, draft: str, desk: Desk) -> Section:
    """Turn a draft into a section. Until the last try, any failing sentence sends the draft back."""
    if _too_long(draft, desk):
        raise ToolError(f"The draft is too long. Keep it under {_LONGEST_DRAFT // 8} words.")
    section, problems, starts = Section(title=title), [], None
    for sentence in drafts.parse(draft[:_LONGEST_DRAFT]):
        if sentence.label == "GAP":
            section.gaps += filter(None, [clip(drafts.unlinked(sentence.text), 300)])
            continue
        starts = sentence.starts or starts  # a paragraph outlives its first sentence
        shown = f"“{clip(sentence.text, 100)}”"
        if not (cited := _cited(sentence, desk)):
            section.removed += 1
            problems.append(f"{shown} must cite passages that you read with leer.")
            continue
        claim = _checked(cited, desk)
        section.claims.append(claim.model_copy(update={"starts": starts, "conflict": sentence.label == "CONFLICT"}))
        starts = None
        if not all(desk.evidence.resolve(sentence.text, it) for it in sentence.cites):
            problems.append(f"{shown} must cite passages that you read with leer, and no others.")
        elif cited.invented:
            problems.append(f"{clip(cited.invented[0], 100)} is not in the passages cited. Cite by passage id alone.")
        elif claim.check == "unsupported":
            problems.append(f"{shown} is not supported by what it cites: {claim.problem}.")
    if problems and not desk.final:
        more = f" And {len(problems) - _PROBLEMS_SHOWN} more." if problems[_PROBLEMS_SHOWN:] else ""
        raise ToolError(
            f"Not accepted. Mend or drop these, and send it all again: {' '.join(problems[:_PROBLEMS_SHOWN])}{more}"
        )
    return section


def doubts(draft: str, desk: Desk) -> list[Cited]:
    """The sentences that the keyless check cannot settle."""
    sentences = [] if _too_long(draft, desk) else drafts.parse(draft[:_LONGEST_DRAFT])
    return [cited for it in sentences if (cited := _cited(it, desk)) and cited.finding.verdict.doubtful]


def _too_long(draft: str, desk: Desk) -> bool:
    return len(draft) > _LONGEST_DRAFT and not desk.final


def _cited(sentence: drafts.Sentence, desk: Desk) -> Cited | None:
    passages = list(dict.fromkeys(filter(None, (desk.evidence.resolve(sentence.text, it) for it in sentence.cites))))
    known = {reference for passage in passages for reference in drafts.references(passage.quote)}
    invented = [reference for reference in drafts.references(sentence.text) if reference not in known]
    text = drafts.without(sentence.text, invented)
    return Cited(text, invented, examine(text, passages, desk.evidence)) if passages and text else None


def _checked(cited: Cited, desk: Desk) -> Claim:
    claim, verdict = Claim(text=cited.text, citations=cited.finding.citations), cited.finding.verdict
    ruling = desk.rulings.get(cited.key)
    supported, reason = (ruling["supported"], ruling["reason"]) if ruling else (verdict.supported, verdict.reason)
    if supported:
        claim.check = "judge" if ruling else "quoted" if cited.finding.verbatim else "rules"
    else:
        claim.problem = clip(drafts.unlinked(one_line(reason)), 200).rstrip(".") or "the passages do not say this"
    return claim
