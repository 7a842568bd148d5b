"""The token counts that a service reports, under any of the names that services give them."""

from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from magallanes.calls.call import Usage

_DETAILS = ("prompt_tokens_details", "input_tokens_details", "input_token_details")


def _named(*names: str, in_details: tuple[str, ...] = ()) -> Any:
    paths = [AliasPath(details, name) for details in _DETAILS for name in in_details]
    return Field(None, validation_alias=AliasChoices(*paths, *names))


class ReportedUsage(BaseModel):
    sent: int | None = _named("prompt_tokens", "input_tokens")
    received: int | None = _named("completion_tokens", "output_tokens")
    total: int | None = _named("total_tokens")
    cached: int | None = _named("cached_tokens", "prompt_cache_hit_tokens", in_details=("cached_tokens", "cache_read"))
    cache_written: int | None = _named(in_details=("cache_write_tokens", "cache_creation"))

    def completed(self, estimated_sent: int, estimated_received: int) -> Usage:
        """The counts, with estimates for the missing ones, since a silent service must not switch budgets off."""
        sent, cached, written = (max(count or 0, 0) for count in (self.sent, self.cached, self.cache_written))
        if cached + written > sent:  # it counts the cache's tokens apart
            sent += cached + written
        rest_of_total = (self.total or 0) - sent if sent else 0  # some services count reasoning in the total alone
        received = max(self.received or 0, rest_of_total, 0)
        return Usage.of(sent or estimated_sent, received or estimated_received, cached, written)
