"""The form of request that a service takes. It is learnt from the service's refusals, which cost nothing."""

import re
from dataclasses import dataclass, replace
from typing import Literal, Self

from magallanes.models.failures import Failure
from magallanes.models.messages import Prompt, provider_fields_in
from magallanes.settings import Settings
from magallanes.text import Json, omitting

Api = Literal["chat", "responses"]

OUTPUT_ITEMS = "responses"  # the provider field that holds what the Responses API sent

# The others get `max_tokens`, since a server that does not know the newer name may ignore it, and then has no cap.
_REFUSES_MAX_TOKENS = re.compile(r"o\d|gpt-[5-9]")
_CAP_NAMES = r"max_(completion_|output_|new_)?tokens|max(imum)?.?output.?tokens"
_UNSUPPORTED = r"unsupported|not supported|unknown (name|param|field)|unrecognized|extra_forbidden"
_DEMANDS_FIELDS = r"(signature|reasoning\w*)\W.{0,40}(missing|must be passed)|missing.{0,20}(signature|reasoning)"
_ITEMS_LOST = r"item with id .* not found|encrypted.content|without its required"
_SMALLEST_CAP = 256  # tokens
_SMALLEST_AFFORDABLE_CAP = 2000


@dataclass(frozen=True)
class Dialect:
    api: Api
    may_switch: bool  # to Responses
    cap: int  # tokens in a reply
    cap_name: str | None  # on chat
    dropped: frozenset[str] = frozenset()  # optional parameters, and fields of the provider's own
    retells: bool = False  # turns that lack the provider's fields go as plain text, since it demands those with a call

    @classmethod
    def first(cls, model: str, settings: Settings, prefers_responses: bool) -> Self:
        """The dialect to try first."""
        usual: Api = "responses" if prefers_responses else "chat"
        return cls(
            api=usual if settings.api == "auto" else settings.api,
            may_switch=settings.api == "auto",
            cap=settings.reply_tokens,
            cap_name="max_completion_tokens" if _REFUSES_MAX_TOKENS.match(model) else "max_tokens",
            dropped=frozenset() if settings.background else frozenset(["background"]),
        )

    def allowed(self, fields: Json) -> Json:
        return omitting(fields, *self.dropped)

    def after(self, failure: Failure, prompt: Prompt, cap: int) -> "Dialect":
        """A dialect that may get past this failure of a request that was capped at `cap`. Itself if there is none."""
        if failure.is_refusal and not failure.is_too_long and (changed := self._without_the_cause(failure, prompt)):
            return changed
        if cap // 2 >= _SMALLEST_CAP and _blames_the_cap(failure, prompt, cap):
            return replace(self, cap=cap // 2)
        return self

    def _without_the_cause(self, failure: Failure, prompt: Prompt) -> "Dialect | None":
        if self.api == "chat":
            if self.may_switch and failure.says(r"/responses|responses api"):
                return replace(self, api="responses")
            if self.cap_name and failure.says(self.cap_name) and failure.says(_UNSUPPORTED):
                return replace(self, cap_name="max_completion_tokens" if self.cap_name == "max_tokens" else None)
            if failure.says(_DEMANDS_FIELDS):
                return replace(self, retells=True)
            optional = {name for fields in provider_fields_in(prompt.turns) for name in fields} - {"content"}
        else:
            if OUTPUT_ITEMS not in self.dropped and failure.says(_ITEMS_LOST):
                return replace(self, dropped=self.dropped | {OUTPUT_ITEMS})
            if "background" not in self.dropped and failure.says(r"\b(background|store)\b|_STORE"):
                return replace(self, dropped=self.dropped | {"background"})
            optional = set()
        names = (optional | {"tool_choice"}) - self.dropped
        named = {name for name in names if failure.says(rf"\b{re.escape(name).replace('_', '[_ ]')}\b")}
        return replace(self, dropped=self.dropped | named) if named else None


def _blames_the_cap(failure: Failure, prompt: Prompt, cap: int) -> bool:
    """Many services count the cap against the context or the credit, before they know how long the reply will be."""
    if failure.is_too_long:
        return cap > prompt.size * 2 // 3
    if failure.status == 402:
        return failure.says(_CAP_NAMES) and cap > _SMALLEST_AFFORDABLE_CAP
    return failure.is_refusal and failure.says(_CAP_NAMES)
