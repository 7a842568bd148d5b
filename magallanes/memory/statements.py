"""Which plain statements, in English or Spanish, cannot both hold.

Missing a contradiction leaves two records for a model to weigh, while a false one hides a true record.
So only one sentence in the present tense counts, and only if it says of a definite thing what it is.
"""

import re
from dataclasses import dataclass

from magallanes.memory.periods import MONTHS
from magallanes.search.language import STOPWORDS
from magallanes.text import one_line

_LONGEST = 200  # characters in a text that is parsed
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

_SPANISH_MONTHS = "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday lunes martes miércoles jueves viernes sábado domingo"
_NUMBER_OR_DATE = re.compile(
    rf"""(?P<number>\d+(?:[.,]\d+)*(?:st|nd|rd|th)?)
         |\b(?:(?P<month>{"|".join([*MONTHS, *_SPANISH_MONTHS.split()])})
               |(?P<day>{"|".join(_DAYS.split())}))\b""",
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


@dataclass(frozen=True)
class _Statement:
    """A sentence in parts: "The launch | is | on 3 May"."""

    thing: str
    verb: str
    rest: str
    negated: bool


def question(text: str) -> str | None:
    """What a statement settles: itself without its number, its date or its "not". Two answers to one contradict."""
    statement = _parse(text)
    if not statement:
        return None
    thing, verb, rest = statement.thing.casefold(), statement.verb.casefold(), statement.rest.casefold()
    value = _VALUE.match(_NUMBER_OR_DATE.sub(_placeholder, rest))
    excludes_other_values = not (statement.negated or verb in _PLURAL or _OPEN_ENDED.search(rest))
    if value and excludes_other_values:
        rest = _NUMBER_OR_DATE.sub(_placeholder, rest, count=value[0].count("<"))
    return f"{thing} {verb} {rest}"


def naming_question(text: str) -> str | None:
    """What a statement that ends in a name settles. Two answers may both hold: what is in Vigo is in Spain."""
    statement = _parse(text)
    if not statement or statement.negated or not _NAME.fullmatch(statement.rest):
        return None
    return f"{statement.thing} {statement.verb}".casefold()


def _placeholder(match: re.Match[str]) -> str:
    return f"<{match.lastgroup}>"


def _parse(text: str) -> _Statement | None:
    """The text's parts, if it is one short sentence that says of a definite thing what it is."""
    if len(text) > _LONGEST:
        return None
    uncontracted = re.sub(r"\b(is|are)n['\u2019]t\b", r"\1 not", one_line(text))
    match = _SENTENCE.fullmatch(uncontracted)
    if not match or ". " in match["thing"]:
        return None
    if _VAGUE.intersection(re.findall(r"\w+", match["thing"].casefold())):
        return None
    return _Statement(match["thing"], match["verb"], match["rest"], negated=bool(match["no"] or match["not"]))
