"""The report's own words. A language that is not here gets them in English."""

from collections import Counter
from dataclasses import dataclass

from magallanes.report.bibliography import cited_documents
from magallanes.report.model import Claim, Report, Section
from magallanes.report.workings import set_apart
from magallanes.settings import EXTRACTIVE
from magallanes.sources.unread import by_cause

INFERENCE_MARK = "†"

_UNREAD_NAMED = 20  # for each cause; the report's JSON has them all
_SOURCES_NAMED = 8
_PHRASES = {
    "en": {
        "no evidence": "No evidence for this was found in the sources.",
        "no evidence so far": "No evidence for this was found in what could be read. See “Not read”.",
        "unread": "Not read",
        "references": "References",
        "note": "Note {}.",
        "notes": "Notes {}.",
        "origin": "Magallanes began this report on {}, in the run with fingerprint {}. Sources given: {}.",
        "and more": "{} and {} more",
        "unwritten": "This section has not been written yet.",
        "partial": "This report is partial: the run paused before it was finished.",
        "see": "See “{}”.",
        "quoted": "The model did not write this section, so it is quoted by the extractive model.",
        "stood in": "The model did not write this section, so the extractive model stood in.",
        "removed": "Sentences removed for failing the citation check: {}.",
        "mark": "unsupported",
        "retracted": "retracted source",
        "legend": "{} marks the writer's own inference. Its footnotes give the premises, not the conclusion.",
        "code": "Quoted code",
        "workings": "Worked out from the cited figures: {}.",
        "unanswered": "Not answered",
        "disagreements": "Where sources disagree",
        "checks": "What was checked",
        "nothing open": "No section reported a gap.",
        "no conflict": "No disagreement was noted.",
        "not compared": "Not compared; the extractive model only quotes.",
        "partly compared": "None noted, but the quoted sections were not compared.",
        "rest not compared": "In the quoted sections, sources were not compared.",
        "nothing to compare": "There was nothing to compare.",
        "nothing to check": "There was no sentence to check.",
        "checked": "Sentences checked against the passages they cite: {} ({}).",
        "check quoted": "{} quoted verbatim",
        "check rules": "{} passed by the automatic check",
        "check judge": "{} passed by {} as judge",
        "check unsupported": "{} failed and marked",
        "limits": "That does not show that the sources are right.",
        "by extractive": "Written by the extractive model: every sentence is a quotation.",
        "by": "Written by {}.",
        "by stand-in": "Written by the extractive model, because {} failed to write any section.",
        "by both": "Written by {}, except that the extractive model stood in for {} of the {} sections.",
        "summary by": "Only the summary is by {}. The extractive model stood in for the rest.",
        "contents": "Contents",
        "sources": "Notes",
        "back": "Back to the text",
    },
    "es": {
        "no evidence": "No se encontró evidencia sobre esto en las fuentes.",
        "no evidence so far": "No se encontró evidencia sobre esto en lo que se pudo leer. Véase «Sin leer».",
        "unread": "Sin leer",
        "references": "Referencias",
        "note": "Nota {}.",
        "notes": "Notas {}.",
        "origin": "Magallanes empezó este informe el {}, en la ejecución con huella {}. Fuentes dadas: {}.",
        "and more": "{} y {} más",
        "unwritten": "Esta sección aún no se ha escrito.",
        "partial": "Este informe es parcial: la ejecución se pausó antes de terminar.",
        "see": "Véase «{}».",
        "quoted": "El modelo no escribió esta sección; son citas elegidas por el modelo «extractive».",
        "stood in": "El modelo no escribió esta sección; lo sustituyó el modelo «extractive».",
        "removed": "Frases eliminadas por no superar la comprobación de citas: {}.",
        "mark": "sin respaldo",
        "retracted": "fuente retractada",
        "legend": "{} señala una inferencia de quien escribe. Sus notas dan las premisas, no la conclusión.",
        "code": "Código citado",
        "workings": "Calculado con las cifras citadas: {}.",
        "unanswered": "Sin respuesta",
        "disagreements": "Discrepancias entre las fuentes",
        "checks": "Qué se comprobó",
        "nothing open": "Ninguna sección señaló lagunas.",
        "no conflict": "No se señaló ninguna discrepancia.",
        "not compared": "Sin comparar; el modelo «extractive» solo cita.",
        "partly compared": "Ninguna señalada, pero las secciones de citas no se compararon.",
        "rest not compared": "En las secciones de citas no se compararon las fuentes.",
        "nothing to compare": "No había nada que comparar.",
        "nothing to check": "No había frases que comprobar.",
        "checked": "Frases cotejadas con los pasajes que citan: {} ({}).",
        "check quoted": "citas literales: {}",
        "check rules": "aprobadas por la comprobación automática: {}",
        "check judge": "aprobadas por {1} como juez: {0}",
        "check unsupported": "rechazadas y marcadas: {}",
        "limits": "Eso no demuestra que las fuentes tengan razón.",
        "by extractive": "Escrito por el modelo «extractive»: cada frase es una cita literal.",
        "by": "Escrito por {}.",
        "by stand-in": "Escrito por el modelo «extractive», porque {} no logró escribir ninguna sección.",
        "by both": "Escrito por {}, salvo que el modelo «extractive» lo sustituyó en {} de las {} secciones.",
        "summary by": "Solo el resumen es de {}. El modelo «extractive» lo sustituyó en el resto.",
        "contents": "Contenido",
        "sources": "Notas",
        "back": "Volver al texto",
    },
}


@dataclass(frozen=True)
class Ending:
    """A part of a report's closing: a heading with its lines or, if it has none, one short line."""

    title: str
    lines: list[str]
    otherwise: str


def phrase(report: Report, key: str, *values: object) -> str:
    """A phrase in the report's language, with `values` filled in."""
    return _PHRASES.get(report.language, _PHRASES["en"])[key].format(*values)


def legend(report: Report) -> list[str]:
    """What stands under the summary: its workings, and how to tell inferences apart if the report has any."""
    has_inference = any(claim.kind == "inference" and claim.check != "unsupported" for claim in report.claims)
    return _workings(report, report.summary) + ([phrase(report, "legend", INFERENCE_MARK)] if has_inference else [])


def _workings(report: Report, claims: list[Claim]) -> list[str]:
    listed = set_apart(claims).workings
    return [phrase(report, "workings", "; ".join(listed).replace("*", "×"))] if listed else []


def remarks(report: Report, section: Section) -> list[str]:
    """What a reader must know about a section, beside its claims."""
    if not section.written_by:
        return [phrase(report, "unwritten")]
    said = _workings(report, section.claims) + ([phrase(report, "see", section.see)] if section.see else [])
    if not (section.claims or section.see):
        said.append(phrase(report, "no evidence so far" if report.unread else "no evidence"))
    if section.written_by == EXTRACTIVE and report.model != EXTRACTIVE:
        said.append(phrase(report, "quoted" if section.claims else "stood in"))
    if section.removed:
        said.append(phrase(report, "removed", section.removed))
    return said


def closing(report: Report) -> list[Ending]:
    """The parts that end a report in every format: what is unanswered, disputed, checked, unread and cited."""
    parts = [
        Ending(phrase(report, "unanswered"), _unanswered(report), phrase(report, "nothing open")),
        Ending(phrase(report, "disagreements"), _disagreements(report), phrase(report, _comparison(report))),
        Ending(phrase(report, "checks"), [], _checks(report)),
    ]
    if report.unread:
        parts.append(Ending(phrase(report, "unread"), _unread(report), ""))
    if references := _references(report):
        parts.append(Ending(phrase(report, "references"), references, ""))
    return parts


def _references(report: Report) -> list[str]:
    return [
        f"{cited.entry} {phrase(report, 'notes' if cited.notes[1:] else 'note', cited.note_ranges)}"
        for cited in cited_documents(report)
    ]


def _unread(report: Report) -> list[str]:
    """One line a cause, so that a thousand photographs do not bury an encrypted PDF."""
    return [f"{_first(report, names, _UNREAD_NAMED)} — {cause}" for cause, names in by_cause(report.unread).items()]


def _first(report: Report, names: list[str], limit: int) -> str:
    named = ", ".join(names[:limit])
    return phrase(report, "and more", named, len(names) - limit) if names[limit:] else named


def _comparison(report: Report) -> str:
    """The key of the phrase that says how far sources were compared. The extractive model compares none."""
    quoted = [section.written_by == EXTRACTIVE for section in report.sections if section.claims]
    if not quoted:
        return "nothing to compare"
    if all(quoted):
        return "not compared"
    return "partly compared" if any(quoted) else "no conflict"


def _unanswered(report: Report) -> list[str]:
    lines = [phrase(report, "partial")] if report.partial else []
    for section in report.sections:
        if section.claims or section.see:
            lines += [gap for gap in section.gaps if gap not in lines]
        else:
            reasons = section.gaps if section.written_by else [phrase(report, "unwritten")]
            lines.append(" — ".join([section.title, *reasons]))
    return lines


def _disagreements(report: Report) -> list[str]:
    """Name each section whose sources disagree, and those sources. The sentences stand above, with their citations."""
    lines = []
    for section in report.sections:
        sources = [citation.source for claim in section.claims if claim.conflict for citation in claim.citations]
        if sources:
            lines.append(f"{section.title} — {', '.join(dict.fromkeys(sources))}")
    if lines and _comparison(report) == "partly compared":
        lines.append(phrase(report, "rest not compared"))
    return lines


def _checks(report: Report) -> str:
    counts, said = Counter(claim.check for claim in report.claims if claim.citations), []
    if counts:
        judge = report.judge or report.model
        ways = [phrase(report, f"check {way}", count, judge) for way, count in counts.most_common()]
        said += [phrase(report, "checked", counts.total(), ", ".join(ways)), phrase(report, "limits")]
    if removed := report.removed + sum(section.removed for section in report.sections):
        said.append(phrase(report, "removed", removed))
    return " ".join(said) or phrase(report, "nothing to check")


def provenance(report: Report) -> str:
    """The line that says when the report was made, by which run and from which sources."""
    if not report.origin:
        return ""
    sources = _first(report, report.origin.sources, _SOURCES_NAMED)
    return phrase(report, "origin", report.origin.day, report.origin.run, sources)


def byline(report: Report) -> str:
    """The line that says which model wrote the report."""
    if report.model == EXTRACTIVE:
        return phrase(report, "by extractive")
    quoted = [section.written_by == EXTRACTIVE for section in report.sections if section.written_by]
    if not any(quoted):
        return phrase(report, "by", report.model)
    if all(quoted):
        return phrase(report, "summary by" if report.summary else "by stand-in", report.model)
    return phrase(report, "by both", report.model, sum(quoted), len(report.sections))
