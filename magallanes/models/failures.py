"""Reads a model service's failure from its body, and sorts it by what can be done. The status alone misleads."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from magallanes.calls.delivery import json_in
from magallanes.calls.http import Reply
from magallanes.errors import AccessError, PerMinuteError, ServiceError, TransientError
from magallanes.models.base import TooLongError
from magallanes.models.replies import FILTERED
from magallanes.text import clip_message

_UNPARSED = r"tool_use_failed|output_parse_failed|(error parsing|failed to parse) (the )?tool.?call|MALFORMED_FUNCTION"
_FILTERED = (
    r"content.?(filter|policy)|moderation|(input|prompt|content).{0,20}flagged"
    r"|data_inspection_failed|content exists risk"
)
_TOO_LONG = (
    r"context.{0,12}(length|size|window|too long)|(request|prompt|input) (is )?too (large|long)|no user query found"
    r"|input tokens? (count.{0,20})?exceed|exceeded model token limit|maximum (model|prompt) length"
)
_PER_DAY = r"per.?day|daily|\b[RT]PD\b"
_PER_MINUTE = r"per.?min|\b[RT]PM\b|retryDelay|retry after \d+ second"
_NO_MONEY = (
    r"insufficient.(quota|credit|balance)|exceeded your current quota|billing_|credit.balance|(usage|spend).limit"
)
_BAD_KEY = r"api.?key (is )?(not valid|invalid|expired)|(invalid|incorrect).(x-)?api.?key|API_KEY_INVALID"
_STATED_WAIT = re.compile(r"(?:retryDelay|(?:try again|retry) (?:in|after))\W+(\d+(?:\.\d+)?) ?s", re.I)
_USUAL_WAIT = "20"  # seconds, for a per-minute limit that states none
_ECHOES = ("input", "failed_generation", "flagged_input")  # our own text or the model's, which may say anything
_MESSAGES = ("message", "msg", "detail", "error", "raw", "loc")


@dataclass(frozen=True)
class Failure:
    status: int  # 200 for an error that came inside a success
    message: str  # for a person
    everything: str  # with the codes and details too
    retry_after: str | None = None

    @classmethod
    def in_reply(cls, reply: Reply) -> Self:
        body = json_in(reply) or reply.body[:2000].decode(errors="replace")
        return cls.of(reply.status, body, reply.headers.get("retry-after"))

    @classmethod
    def of(cls, status: int, body: object, retry_after: str | None = None) -> Self:
        texts = list(_texts("message", body))
        message = " ".join(dict.fromkeys(text for name, text in texts if name in _MESSAGES))
        everything = "\n".join(text if name == "message" else f"{name}: {text}" for name, text in texts)
        return cls(status, clip_message(message or everything, 300), everything, retry_after)

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.everything, re.I))

    @property
    def is_refusal(self) -> bool:
        """Whether something in the request is at fault, so that another form of it may pass."""
        return self.status in (400, 404, 422)

    @property
    def is_too_long(self) -> bool:
        return self.status == 413 or self.says(_TOO_LONG)

    @property
    def failed_turn(self) -> str | None:
        """What went wrong, if it was this turn of the model's and not the service. Sending it again would not help."""
        if self.says(_UNPARSED):
            return "The service could not parse the tool call in this reply."
        if self.says(_FILTERED) and self.status in (200, 400, 403, 422, 451):
            return FILTERED
        return None

    def error(self, host: str) -> ServiceError:
        service, said = f"The model's service at {host}", f"({self.status}: {self.message})"
        is_daily = self.status in (200, 429) and self.says(_PER_DAY)
        if self.is_too_long:
            return TooLongError(f"{service} finds even a shortened prompt too long {said}. Give it a larger context.")
        if self.status in (200, 429) and self.says(_PER_MINUTE) and not is_daily:
            return PerMinuteError(f"{service} is at its limit for the minute {said}.", self._wait() or _USUAL_WAIT)
        if self.status == 402 or is_daily or self.says(_NO_MONEY):
            advice = "Wait a day" if is_daily else "Add credit"
            return AccessError(
                f"{service} says that the quota is spent {said}. {advice}, or set another OPENAI_API_KEY."
            )
        if self.status in (401, 403) or self.says(_BAD_KEY):
            return AccessError(f"{service} refused the key {said}. Set a valid OPENAI_API_KEY.")
        if self.status == 404 or 300 <= self.status < 400:
            advice = "Check OPENAI_BASE_URL and MAGALLANES_API."
            return AccessError(f"{service} does not know the model {said}. {advice}", code="unknown_model")
        if self.status in (200, 408, 409, 429) or self.status >= 500:
            return TransientError(f"{service} is busy or down {said}.", self._wait())
        return ServiceError(f"{service} refused the request {said}.", code="request_refused")

    def _wait(self) -> str | None:
        stated = _STATED_WAIT.search(self.everything)
        return self.retry_after or (stated[1] if stated else None)


def _texts(name: str, value: object) -> Iterator[tuple[str, str]]:
    """Every text in a body, with the name of its field. Gateways wrap the real error in lists and strings."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, dict):
        for key, item in value.items():
            if key not in _ECHOES:
                yield from _texts(key, item)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(name, item)
    elif value is not None:
        yield name, str(value)
