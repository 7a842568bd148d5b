"""The few words that the extractive model does not quote. A language that is not here gets them in English."""

from dataclasses import dataclass
from typing import NamedTuple

from magallanes.search.language import detect
from magallanes.search.terms import terms


@dataclass(frozen=True)
class Facet:
    """One side of a topic."""

    title: str
    words: int  # its length
    question: str  # that the reranker is asked of the topic
    signs: str = ""  # the words that mark a passage as belonging here; without any, it takes what opens a document

    def signs_in(self, text: str) -> int:
        """How many of its signs a text has."""
        language = detect(text)
        return len(set(terms(self.signs, language)) & set(terms(text, language)))


class Facets(NamedTuple):
    """The sections of a report on a topic, in their order."""

    definition: Facet
    workings: Facet
    results: Facet
    limits: Facet


@dataclass(frozen=True)
class Wording:
    """One language's titles, column headings and notes on gaps."""

    answers: str
    questions_on: str
    question_on: str
    findings: str
    overview: str
    all_sources: str
    some_sources: str
    date: str
    statement: str
    published: str
    months: str
    searched: str
    nearest: str
    near_miss: str
    source: str
    unsure: str
    no_dates: str
    cut: str
    not_worked_out: str
    facets: Facets


_WORDINGS = {
    "en": Wording(
        answers="Questions and answers",
        questions_on="Questions on {}",
        question_on="A question on {}",
        overview="Overview",
        findings="What the sources say",
        all_sources="The sources in brief",
        some_sources="{} of {} sources in brief",
        date="Date",
        statement="Statement",
        published="{} (published)",
        months="January February March April May June July August September October November December",
        searched="Searched for “{}”.",
        nearest="Nearest places: {}.",
        near_miss="Nearest, but not taken as an answer: “{}”",
        source="From {}.",
        no_dates="No dated statement was found for “{}”.",
        unsure="The quotations on “{}” match it only loosely.",
        not_worked_out="The quotations bear on the question. Nothing was calculated or concluded from them.",
        cut="The list in “{}” goes on beyond this report's length.",
        facets=Facets(
            Facet("What it is", 170, "what is {}"),
            Facet("How it works", 320, "how does {} work"),
            Facet("Results and examples", 130, "results of {}", "results example benchmark increased achieved"),
            Facet(
                "Limits and risks",
                120,
                "limitations of {}",
                "limitations drawbacks disadvantages risk problem cannot unsupported fail",
            ),
        ),
    ),
    "es": Wording(
        answers="Preguntas y respuestas",
        questions_on="Preguntas sobre {}",
        question_on="Una pregunta sobre {}",
        overview="Panorama",
        findings="Lo que dicen las fuentes",
        all_sources="Resumen de las fuentes",
        some_sources="Resumen de {} de {} fuentes",
        date="Fecha",
        statement="Texto",
        published="{} (publicado)",
        months="enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
        searched="Se buscó «{}».",
        nearest="Lugares más cercanos: {}.",
        near_miss="Lo más cercano, que no se da por respuesta: «{}»",
        source="De {}.",
        no_dates="No se encontró ningún hecho con fecha para «{}».",
        unsure="Las citas de «{}» solo se le aproximan.",
        not_worked_out="Las citas atañen a la pregunta. No se calculó ni se concluyó nada a partir de ellas.",
        cut="La lista de «{}» sigue más allá de la extensión de este informe.",
        facets=Facets(
            Facet("Qué es", 170, "qué es {}"),
            Facet("Cómo funciona", 320, "cómo funciona {}"),
            Facet("Resultados y ejemplos", 130, "ejemplos de {}", "resultados ejemplo escenario aumentó logró"),
            Facet("Límites y riesgos", 120, "riesgos de {}", "limitaciones desventajas inconvenientes riesgo problema"),
        ),
    ),
}
FACETS = {facet.title: facet for wording in _WORDINGS.values() for facet in wording.facets}


def wording(language: str) -> Wording:
    return _WORDINGS.get(language, _WORDINGS["en"])
