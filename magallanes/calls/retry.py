"""Tries a call again after a failure that may pass. No client retries by itself, so this is the only layer."""

from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TypeVar

import tenacity

from magallanes.calls.stop import StopSignal
from magallanes.errors import TransientError

T = TypeVar("T")

_LONGEST_WAIT = 120  # seconds; asked to wait longer, the run pauses instead
_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=30) + tenacity.wait_random(0, 0.5)


def with_retries(work: Callable[[], T], retries: int, stop: StopSignal, announce: Callable[[str, float], None]) -> T:
    """Do `work`, and again up to `retries` times. `announce` gets each error, and the seconds until the next try."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(TransientError),
        stop=tenacity.stop_after_attempt(retries + 1),
        wait=_delay,
        sleep=stop.sleep,
        before_sleep=lambda state: announce(str(_error(state)), round(state.upcoming_sleep, 1)),
        reraise=True,
    )
    return retrying(work)


def _error(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _delay(state: tenacity.RetryCallState) -> float:
    """The backoff, or the wait that the service asked for if that is longer."""
    error = _error(state)
    asked = _seconds(error.retry_after or "") if isinstance(error, TransientError) else 0
    if asked > _LONGEST_WAIT:
        raise TransientError(f"{error} It asks for a wait of {asked:.0f} seconds.")
    return max(asked, _BACKOFF(state))


def _seconds(retry_after: str) -> float:
    """Read a `Retry-After` header, which is a number of seconds or a date."""
    try:
        if retry_after[:1].isdigit():
            return float(retry_after)
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError):
        return 0
