"""The days, months and years that a question names, in ISO form or in English."""

import re
from dataclasses import dataclass
from datetime import date, datetime

_NAMES = "january february march april may june july august september october november december"
MONTHS = _NAMES.split()
_YEAR = r"(?:19|20)\d\d"
_DAY = r"[0-3]?\d"
_ISO = re.compile(rf"\b(?P<year>{_YEAR})(?:-(?P<month>[01]\d)(?:-(?P<day>{_DAY}))?)?\b")
_WRITTEN = re.compile(
    rf"""\b(?:(?P<before>{_DAY})(?:st|nd|rd|th)?\s+(?:of\s+)?|(?P<lead>in|of|during|last)\s+)?
         (?P<month>{"|".join(MONTHS)})\b
         (?:\s+(?P<after>{_DAY})(?:st|nd|rd|th)?\b)?(?:,?\s*(?P<year>{_YEAR})\b)?""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_DAYS_LATE = 7  # things are often noted some days after they happen


@dataclass(frozen=True)
class Period:
    """A date, of which any part may be left open."""

    year: int | None
    month: int | None
    day: int | None

    def nearness(self, moment: datetime) -> float:
        """How near a moment is to this period, from 0 to 1.

        Inside the period it is 1. If that is one day, it is a half elsewhere in its month or in the week after it.
        """
        within = self.year in (None, moment.year) and self.month in (None, moment.month)
        if not (self.month and self.day):
            return float(within)
        try:
            named_day = date(self.year or moment.year, self.month, self.day)
        except ValueError:
            return 0.0
        days_late = (moment.date() - named_day).days
        if days_late == 0:
            return 1.0
        return 0.5 if within or 0 < days_late <= _DAYS_LATE else 0.0


def periods(text: str) -> list[Period]:
    """The periods that a text names: first those in words, then those in ISO form."""
    found = []
    for match in _WRITTEN.finditer(text):
        if match[0] == match["month"]:
            continue  # alone, "may" and "march" are verbs and "April" is a person
        month = MONTHS.index(match["month"].lower()) + 1
        found.append(Period(_number(match["year"]), month, _number(match["before"] or match["after"])))
    for match in _ISO.finditer(_WRITTEN.sub(" ", text)):
        found.append(Period(_number(match["year"]), _number(match["month"]), _number(match["day"])))
    return found


def _number(digits: str | None) -> int | None:
    return int(digits) if digits else None
