"""`escribir_seccion`, which accepts a section only with citations that resolve."""

from langchain_core.tools import tool

from magallanes.errors import ToolError
from magallanes.report import drafts
from magallanes.report.model import Claim, Section
from magallanes.text import Json, clip, one_line
from magallanes.tools.desk import AtHand, Desk

_LONGEST_DRAFT = 12_000
_PROBLEMS_SHOWN = 6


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
    if len(draft) > _LONGEST_DRAFT and not desk.final:
        raise ToolError(f"The draft is too long. Keep it under {_LONGEST_DRAFT // 8} words.")
    section, problems = Section(title=title), []
    for sentence in drafts.parse(draft[:_LONGEST_DRAFT]):
        if sentence.label == "GAP":
            section.gaps += filter(None, [clip(drafts.without(sentence.text, drafts.references(sentence.text)), 300)])
            continue
        citations = [desk.evidence.cite(sentence.text, cited) for cited in sentence.cites]
        found = list(dict.fromkeys(filter(None, citations)))
        read = " ".join(desk.evidence.passages[citation.passage].quote for citation in found)
        invented = [reference for reference in drafts.references(sentence.text) if reference not in read]
        if found:
            text = drafts.without(sentence.text, invented)
            section.claims.append(Claim(text=text, citations=found, starts=sentence.starts))
        else:
            section.removed += 1
        if not citations or None in citations:
            problems.append(f"“{clip(sentence.text, 100)}” must cite passages that you read with leer, and no others.")
        elif invented:
            problems.append(f"{clip(invented[0], 100)} is not in the passages cited. Cite by passage id alone.")
    if problems and not desk.final:
        raise ToolError(
            f"Not accepted. Mend or drop these, and send it all again: {' '.join(problems[:_PROBLEMS_SHOWN])}"
        )
    return section
