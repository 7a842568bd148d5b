"""Reads the times that a person gives, with one order of day and month for all that come together."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from dateutil import parser

from magallanes.errors import InputError
from magallanes.text import clip

_LAST_YEAR = 9999  # a larger number is taken for Unix seconds
_MONTHS = 12
_YEAR_LAST = re.compile(
    r"(?<![\d./:+-])(?P<first>\d\d?)(?P<joint>[./-]| ) ?(?P<second>\d\d?)(?P=joint) ?(?P<year>\d{4}|\d\d)(?![\d:])"
)


@dataclass(frozen=True)
class DateOrder:
    """How to read a date such as 05.03.2025."""

    is_day_first: bool = False
    doubt: str = ""  # for the person, if the dates themselves left the order open

    @classmethod
    def of(cls, values: Iterable[object]) -> Self:
        """The order that these dates show. If none does, dots mean day first, as they do wherever they are used."""
        dates = list(filter(None, (_YEAR_LAST.search(str(value)) for value in values)))
        day_first = next((date[0] for date in dates if int(date["first"]) > _MONTHS >= int(date["second"])), None)
        month_first = next((date[0] for date in dates if int(date["second"]) > _MONTHS >= int(date["first"])), None)
        if day_first and month_first:
            raise InputError(f"{day_first} has the day first, and {month_first} the month. Write them like 2025-05-08.")
        ambiguous = next((date for date in dates if int(date["first"]) != int(date["second"])), None)
        if day_first or month_first or not ambiguous:
            return cls(bool(day_first))
        first = "day" if ambiguous["joint"] == "." else "month"
        doubt = f"The date {ambiguous[0]} is ambiguous, and is read {first} first. To be sure, write the year first."
        return cls(first == "day", doubt)

    def moment(self, value: object) -> datetime:
        """Parse a time in any common form, or in Unix seconds. Without a zone it is UTC."""
        try:
            if isinstance(value, int | float) and value > _LAST_YEAR:
                return datetime.fromtimestamp(value, UTC)
            text = _YEAR_LAST.sub(r"\g<first>/\g<second>/\g<year>", str(value))
            is_day_first = self.is_day_first and bool(_YEAR_LAST.search(text))  # or it would swap 2025-05-08 too
            new_year = datetime(datetime.now(UTC).year, 1, 1)
            with warnings.catch_warnings(action="ignore"):  # of zones that it knows only by name
                parsed: datetime = parser.parse(text, default=new_year, dayfirst=is_day_first)
            return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
        except (ValueError, ArithmeticError, OSError):
            raise InputError(f"{clip(str(value), 60)!r} is not a date. Write it like 2025-05-08 13:56.") from None
