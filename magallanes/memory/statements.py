"""Which plain statements, in English or Spanish, cannot both hold.

Missing a contradiction leaves two records for a model to weigh, while a false one hides a true record.
So only one sentence in the present tense counts, and only if it says of a definite thing what it is.
"""

import re

from magallanes.memory.periods import MONTHS
from magallanes.search.language import STOPWORDS
from magallanes.text import one_line

_LONGEST = 200
_SENTENCE = re.compile(
    r"""(?P<thing>[^?!;,]+?)\ (?P<no>no\ )?
        (?P<verb>is|are|will\ be|costs|weighs|es|está|son|están|será|cuesta|pesa)\ (?P<not>not\ )?
        (?P<rest>(?:[^?!;.]|\.(?=\S))+)[.!]?""",
    re.IGNORECASE | re.VERBOSE,
)
_PLURAL = {"are", "son", "están"}  # "the exams are on 3 May", and on 10 May too

# Any other function word may make the thing one of many, or the sentence a condition: "it", "some", "when".
_DEFINITE = "the my our s of for in on at to el la los las mi de del en para"
_LOOSE = "one another others every most several few until unless once uno otro otra otros algunos algunas cada"
_VAGUE = (STOPWORDS["en"] | STOPWORDS["es"] | set(_LOOSE.split())) - set(_DEFINITE.split())

_MESES = "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday lunes martes miércoles jueves viernes sábado domingo"
_PART = re.compile(
    rf"""(?P<number>\d+(?:[.,]\d+)*(?:st|nd|rd|th)?)
         |\b(?:(?P<month>{"|".join([*MONTHS, *_MESES.split()])})|(?P<day>{"|".join(_DAYS.split())}))\b""",
    re.VERBOSE,
)
# The value comes straight after the verb: an office that "is closed on 3 May" may be closed on 10 May too.
# Later numbers are not part of it: in "5 in 2023" the year says which value is meant.
_VALUE = re.compile(
    r"""(?:(?:due\ )?(?:on|at|in|el|en|a\ las?)\ (?:the\ )?)?[$€£-]?
        (?:(?:<day>,?\ )?(?:<number>\ (?:of\ |de\ )?)?<month>(?:(?:,|\ de)?\ <number>){0,2}
           |<day>|<number>(?:[-/:]<number>)*)""",
    re.VERBOSE,
)
_OPEN_ENDED = re.compile(r"\+|\b(?:or|o|least|most|menos|too|also|también)\b")
_NAME = re.compile(r"(?:(?:in|at|en) )?[A-ZÁÉÍÓÚÑ]\w+(?: [A-ZÁÉÍÓÚÑ]\w+)*")


def question(text: str) -> str | None:
    """What a statement settles: itself without its number, its date or its "not". Two answers to one contradict."""
    if not (said := _parse(text)):
        return None
    thing, verb, rest = (said[part].casefold() for part in ("thing", "verb", "rest"))
    value = _VALUE.match(_PART.sub(lambda part: f"<{part.lastgroup}>", rest))
    if value and not (said["no"] or said["not"] or verb in _PLURAL or _OPEN_ENDED.search(rest)):
        rest = _PART.sub(lambda part: f"<{part.lastgroup}>", rest, count=value[0].count("<"))
    return f"{thing} {verb} {rest}"


def named(text: str) -> str | None:
    """The same for a statement that ends in a name. Two of these may both hold: what is in Vigo is in Spain."""
    said = _parse(text)
    if not said or said["no"] or said["not"] or not _NAME.fullmatch(said["rest"]):
        return None
    return f"{said['thing']} {said['verb']}".casefold()


def _parse(text: str) -> re.Match[str] | None:
    if len(text) > _LONGEST:
        return None
    said = _SENTENCE.fullmatch(re.sub(r"\b(is|are)n['\u2019]t\b", r"\1 not", one_line(text)))
    if not said or ". " in said["thing"]:
        return None
    return said if _VAGUE.isdisjoint(re.findall(r"\w+", said["thing"].casefold())) else None
