"""The report's own words. A language that is not here gets them in English."""

from magallanes.report.model import Report, Section
from magallanes.settings import EXTRACTIVE

_PHRASES = {
    "en": {
        "no evidence": "No evidence for this was found in the sources.",
        "unwritten": "This section has not been written yet.",
        "see": "See “{}”.",
        "quoted": "The model did not write this section, so it is quoted by the extractive model.",
        "removed": "Sentences removed for citing nothing that was read: {}.",
        "by extractive": "Written by the extractive model: every sentence is a quotation.",
        "by": "Written by {}.",
    },
    "es": {
        "no evidence": "No se encontró evidencia sobre esto en las fuentes.",
        "unwritten": "Esta sección aún no se ha escrito.",
        "see": "Véase «{}».",
        "quoted": "El modelo no escribió esta sección; son citas elegidas por el modelo «extractive».",
        "removed": "Frases eliminadas por no citar nada de lo leído: {}.",
        "by extractive": "Escrito por el modelo «extractive»: cada frase es una cita literal.",
        "by": "Escrito por {}.",
    },
}


def phrase(report: Report, key: str, *values: object) -> str:
    return _PHRASES.get(report.language, _PHRASES["en"])[key].format(*values)


def remarks(report: Report, section: Section) -> list[str]:
    """What a reader must know about a section, beside its claims."""
    if not section.written_by:
        return [phrase(report, "unwritten")]
    said = [phrase(report, "see", section.see)] if section.see else []
    if not (section.claims or section.see):
        said.append(phrase(report, "no evidence"))
    if section.claims and section.written_by != report.model:
        said.append(phrase(report, "quoted"))
    if section.removed:
        said.append(phrase(report, "removed", section.removed))
    return said + section.gaps


def byline(report: Report) -> str:
    return phrase(report, "by extractive" if report.model == EXTRACTIVE else "by", report.model)
