"""The days, months and years that a question names, in ISO form or in English."""

import re
from dataclasses import dataclass
from datetime import date, datetime

_NAMES = "january february march april may june july august september october november december"
MONTHS = _NAMES.split()
_YEAR, _DAY = r"(?:19|20)\d\d", r"[0-3]?\d"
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
    year: int | None
    month: int | None
    day: int | None

    def nearness(self, moment: datetime) -> float:
        """From 0 to 1. On a named day it is 1, and elsewhere in that month or in the week after it, a half."""
        within = self.year in (None, moment.year) and self.month in (None, moment.month)
        if not (self.month and self.day):
            return float(within)
        try:
            late = (moment.date() - date(self.year or moment.year, self.month, self.day)).days
        except ValueError:
            return 0.0
        return 1.0 if late == 0 else 0.5 * (within or 0 < late <= _DAYS_LATE)


def periods(text: str) -> list[Period]:
    written = [
        Period(_number(it["year"]), MONTHS.index(it["month"].lower()) + 1, _number(it["before"] or it["after"]))
        for it in _WRITTEN.finditer(text)
        if it[0] != it["month"]  # alone, "may" and "march" are verbs and "April" is a person
    ]
    return written + [Period(*map(_number, it.groups())) for it in _ISO.finditer(_WRITTEN.sub(" ", text))]


def _number(digits: str | None) -> int | None:
    return int(digits) if digits else None
