"""What a section's goal asks for, told from its wording alone, so that a goal which a person has edited works too.

A goal is a question, a subject, or "subject › aspect". The cues are English and Spanish, with a few of other languages.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import regex

from magallanes.search.language import STOPWORDS
from magallanes.search.rows import STEP
from magallanes.text import one_line

ASKS = (
    r"¿?(?:what|whom?|whose|when|where|which|why|how|whether|qué|quién\w*|cuándo|dónde|cuál\w*|cómo|cuánt\w+|por qué)\b"
)
QUESTION = regex.compile(
    rf"[?？؟][\"”]?$|^(?:{ASKS}|(?:is|are|was|were|does|do|did|can|has|have|whats)\b)[^.!:]*$", regex.I
)
TIMELINE = regex.compile(
    r"\b(?:time ?line|ch?ronolog\w+|milestones|key (?:dates|events)|(?:release|dated|brief|short) history|history of"
    r"|what happened when|in (?:date )?order(?! to)|(?:release|version) by (?:release|version)|year by year"
    r"|evolution of|over (?:time|the years)|ha(?:s|ve)\b.{1,200}\b(?:evolved|grown|changed)"
    r"|(?:historia|evolución) del?|línea (?:de|del) tiempo|línea temporal|hitos|en orden|a lo largo de"
    r"|han? (?:ido|evolucionado|cambiado|crecido)|histoire de|zeitleiste)\b",
    regex.I,
)
LIST = regex.compile(
    r"^(?:an? |una? )?(?:list[ae]?|table|tabla|name|nombra)\b"
    r"|\b(?:enum[eé]r\w+|list (?:all|every|each|the|them)|all (?:of )?the|every|tod[oa]s l[oa]s)\b"
    r"|^¿?(?:who (?:was|is|were) on|what are|what were|who are|cuáles|quiénes|quels|quelles|quais|quali)\b"
    r"|^¿?(?:which|what|qué) (?:(?!(?:is|was|does|did|do|has|of|de|es|the|one)\b)[\w-]+ )??"  # and then a plural
    r"(?!(?:is|was|does|has|es|happens|causes|makes)\b)\w+[^\Wsu]s\b",
    regex.I,
)

_MOVEMENT = regex.compile(
    r"(?i)\b(?:improv\w+|declin(?:ed?|ing)|gr[eo]w(?:th|n|ing)?|changed?|trend\w*|compared?|ratio|higher|lower"
    r"|highest|lowest|best|worst|increase or decrease|mejor\w*|peor|creci\w+|variación|tendencia)\b"
)
_RECENT_YEAR = regex.compile(r"(?i)\b(?:fiscal|ejercicio|Q[1-4](?: of)?) 20\d\d\b|\b20[123]\d\b")
_FORM = regex.compile(
    r"(?:\b(?:an?|una?|the) )?\b(?:time ?line|ch?ronolog[yí]a?|(?:dated |brief |short )?history(?= of)|historia(?= de)"
    r"|what happened when(?: with| to)?|in (?:date )?order(?: for me)?|(?:release|version) by (?:release|version)"
    r"|^(?:an? |una? )?(?:list|name|table|tabla|lista|put)(?: all| every)?)\b(?: of| de)?",
    regex.I,
)
_HAS_CHANGED = regex.compile(
    r"(?i)^(?:how ha(?:s|ve)|¿cómo han? (?:ido \w+|\w+do))\b(.+?)(?:\b(?:evolved|grown|changed)\b|$)"
)
_SPAN = regex.compile(r"(?i),? (?:from|between|since|desde|entre)\b[^?]*\d{4}[^?]*|\?")
_NUMBER_OF = regex.compile(r"(?i)\b(?:the number of|el número de)\b")
_UNITS = regex.compile(r"(?i) \((?:in|en) [^()]*\)")  # how to give a figure
# A company's reports say "financial results" of audits and of risks, and give the results under other names.
_FINANCIALS = r"(?:financial (?:results|performance|highlights)|financials)"
_FIGURES_MEANT = {
    rf"(?:most )?(?:recent|latest) (?:{_FINANCIALS}|earnings)": "revenue, net sales and net income for the quarter",
    _FINANCIALS: "revenue, net sales and net income",
    r"resultados financieros|desempeño financiero": "ingresos y utilidad neta",
}
_AND = regex.compile(r",? (?:and|or|y|e|o|et|und|vs\.?|versus) |, ")
_COMPARISONS = [
    regex.compile(pattern, regex.I)
    for pattern in (
        r"\b(?:differ\w+ between|diferencias? entre|différences? entre|unterschiede? zwischen) (?P<sides>.+)",
        r"^(?:an? )?(?:compar(?:e|a|ar|ing|ez)|contrast|vergleiche|comparison (?:of|between)|comparaci\w+ (?:de|entre))"
        r" (?P<sides>.+)",
        r"\bhow do(?:es)? (?P<sides>.+?) (?:differ|compare)\b(?: (?:from|with|to) (?P<last>.+))?",
        r"\bhow (?:did|do|does) (?P<sides>.+?) (?:do|fare|perform|stack up) (?:against|compared \w+) (?P<last>.+)",
        r"\bse diferencian? (?P<sides>.+)",
        r"^(?P<sides>.+ (?:vs\.?|versus|frente a) [^,]+)",
    )
]
_AGAINST = regex.compile(r" (?:with|to|against|con|frente a) ")
_END_OF_SIDES = regex.compile(rf"[?:;(]| [-–—] |,? (?:and|y) (?={ASKS})|, (?={ASKS}|whats)", regex.I)
_OWNER = regex.compile(r"^(\w+)['’]s ")
_PHRASE = regex.compile(r"\p{Lu}\S*(?: [\p{Lu}\d]\S*)*|\S+")  # a name of several words is one
_SMALL_WORDS = STOPWORDS["en"] | STOPWORDS["es"]
_MOST_SIDES = 5


@dataclass(frozen=True)
class Comparison:
    sides: tuple[str, ...]
    subject: str  # what they share, such as "chunkers" in "the hybrid and hierarchical chunkers"


@dataclass(frozen=True)
class Goal:
    text: str

    @property
    def subject(self) -> str:
        """What an aspect is an aspect of. A goal of one part has none."""
        return self.text.partition(STEP)[0] if STEP in self.text else ""

    @property
    def focus(self) -> str:
        """The aspect, or all of a goal of one part."""
        return self.text.partition(STEP)[2] or self.text

    @property
    def _sought(self) -> str:
        """The focus, and after an aspect such as "financial results" the figures that it means."""
        meant = (figures for phrase, figures in _FIGURES_MEANT.items() if regex.search(phrase, self.focus, regex.I))
        figures = next(meant, "") if self.subject and not self.is_question else ""
        return f"{self.focus}: {figures}" if figures else self.focus

    @property
    def query(self) -> str:
        return _spelt_out(f"{self._sought} {self.subject}".strip())

    @property
    def without_form(self) -> str:
        """The focus without "a timeline of" or "list the", which say how to answer and not what."""
        focus = _UNITS.sub("", _spelt_out(self._sought))
        if self.wants_timeline:
            focus = _HAS_CHANGED.sub(r"\1", focus)
            focus = _NUMBER_OF.sub("", _SPAN.sub("", focus))
        if self.needs_working_out:
            focus = _MOVEMENT.sub("", focus)
        return one_line(_FORM.sub("", focus)).strip(" ,") or self.subject or self.focus

    @property
    def is_question(self) -> bool:
        return bool(QUESTION.search(self.focus))

    @property
    def wants_timeline(self) -> bool:
        return bool(TIMELINE.search(self.focus))

    @property
    def is_about_a_period(self) -> bool:
        """Whether it names a recent year or quarter, as a request for figures does."""
        return bool(_RECENT_YEAR.search(self.query))

    @property
    def needs_working_out(self) -> bool:
        """Whether it asks how a figure moved, or which is largest, in a recent year. A source seldom says that."""
        asks_for_movement = self.is_question and not self.subject and bool(_MOVEMENT.search(self.focus))
        return asks_for_movement and self.is_about_a_period and not self.wants_timeline

    @property
    def wants_list(self) -> bool:
        return bool(LIST.search(self.focus))

    @cached_property
    def comparison(self) -> Comparison | None:
        """The sides, if the goal compares some, or is one point of a comparison."""
        return comparison_in(self.subject) or comparison_in(self.focus)

    @property
    def has_form(self) -> bool:
        """Whether it asks for a timeline, a list or a comparison."""
        return self.wants_timeline or self.wants_list or bool(self.comparison)


def comparison_in(text: str) -> Comparison | None:
    """The sides that a text compares. Words before the first side's name, or after the last's, belong to all."""
    parts = _compared(text)
    sides = [_phrases(_OWNER.sub("", part)) for part in parts]
    if not (2 <= len(sides) <= _MOST_SIDES and all(sides)):
        return None
    first, *middle, last = sides
    shortest = min(map(len, sides))
    names = [" ".join(side) for side in [first[-shortest:], *middle, last[:shortest]]]
    shared = [*_OWNER.findall(parts[0]), *first[:-shortest], *last[shortest:]]
    return Comparison(tuple(names), " ".join(shared))


def _compared(text: str) -> list[str]:
    """The members of "compare A, B and C" or "A vs B", as they are written."""
    match = next(filter(None, (pattern.search(text) for pattern in _COMPARISONS)), None)
    if not match:
        return []
    listed = " and ".join(filter(None, [match["sides"], match.groupdict().get("last")]))
    listed = _END_OF_SIDES.split(listed)[0].strip(" .")
    members: list[str] = _AND.split(listed) if _AND.search(listed) else _AGAINST.split(listed, 1)
    return members


def _spelt_out(query: str) -> str:
    """With "FY23" and "FY2023" as a filing writes them."""
    return re.sub(r"(?i)\bFY ?'?(?:20)?(\d\d)\b", r"fiscal 20\1", query)


def _phrases(side: str) -> list[str]:
    """A side's words and names, from the first that says something."""
    phrases: list[str] = _PHRASE.findall(side)
    while len(phrases) > 1 and phrases[0] in _SMALL_WORDS:
        del phrases[0]
    return phrases
