"""Which of a report's sentences still say something once they are taken out of it."""

import regex

from magallanes.search.language import POINTERS

_FEWEST_PLAIN_WORDS = 2  # a heading or a list of names has little but capitalised ones
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\p{L}\p{M}]+")
_FULL_STOP = regex.compile(r"(?<!\.)[.!。।][\"'”’»)]*$")
_UNSPACED_THAI = regex.compile(r"\p{Thai}{20}")  # it is written without full stops
_OF_ITS_DOCUMENT = regex.compile(
    r"""\b(?:[Ww]e|[Oo]urs?|[Mm]y|[Nn]osotros|[Nn]uestr[oa]s?)\b | ^I\b
    | (?i:\b(?:this|the\ present|est[ea])\ (?:paper|work|study|article|report|document|chapter|section
                                               |artículo|trabajo|estudio|informe|documento|capítulo|sección)\b)
    | \b(?:Table|Tabla|Figure|Figura|Fig\.|Section|Sección|Appendix)\ [A-Z\d]
    | \b(?:as\ follows|(?:see|shown|described|listed)\ (?:above|below)|a\ continuación)\b""",
    regex.VERBOSE,
)


def stands_alone(text: str) -> bool:
    """Whether a text is a whole statement that needs neither the sentence before it nor its document.

    "We beat the baseline" means something else in each paper, so two that say it must not confirm each other.
    """
    words = _WORD.findall(text)
    is_sentence = _FULL_STOP.search(text) and sum(not word.istitle() for word in words) >= _FEWEST_PLAIN_WORDS
    if not (is_sentence or _UNSPACED_THAI.search(text)):
        return False
    return words[0].lower() not in POINTERS and not _OF_ITS_DOCUMENT.search(text)
