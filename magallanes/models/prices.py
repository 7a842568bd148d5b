"""What a model's tokens cost: by the person's setting, or else by the table that ships in genai-prices."""

from contextlib import suppress
from functools import partial
from typing import Protocol

from magallanes.errors import InputError
from magallanes.settings import EXTRACTIVE, OWN_MODEL, Settings


class Price(Protocol):
    def __call__(self, sent: int, received: int, cached: int = 0, written: int = 0) -> float:
        """US dollars for one call. Of the tokens sent, a cache gave `cached` and took `written`."""


def price_of(model: str, settings: Settings) -> Price | None:
    per_sent, per_received = settings.price_input, settings.price_output
    if model == EXTRACTIVE:
        return partial(_as_set, 0, 0, 0)
    if per_sent is not None and per_received is not None:
        per_cached = per_sent if settings.price_cached is None else settings.price_cached
        return partial(_as_set, per_sent, per_received, per_cached)
    for url in (settings.openai_base_url, None):  # an unknown endpoint may be a proxy, so the name alone is tried too
        with suppress(LookupError):
            _listed(model, url, 1, 1)
            return partial(_listed, model, url)
    return None


def require_prices(models: list[str], settings: Settings, max_cost: float | None) -> None:
    """Refuse a limit on cost where no price is known. Once it is stored, the run could not go on without one."""
    if max_cost is not None and (unpriced := [model for model in models if not price_of(model, settings)]):
        raise InputError(
            f"No price is known for {unpriced[0]}, so a limit on its cost cannot be kept. Set both "
            "MAGALLANES_PRICE_INPUT and MAGALLANES_PRICE_OUTPUT, in US dollars for a million tokens.",
            code="unknown_price",
        )


def _as_set(
    per_sent: float, per_received: float, per_cached: float, sent: int, received: int, cached: int = 0, written: int = 0
) -> float:
    return ((sent - cached) * per_sent + cached * per_cached + received * per_received) / 1e6


def _listed(model: str, url: str | None, sent: int, received: int, cached: int = 0, written: int = 0) -> float:
    from genai_prices import Usage, calc_price  # keyless runs skip the table

    usage = Usage(input_tokens=sent, output_tokens=received, cache_read_tokens=cached, cache_write_tokens=written)
    return float(calc_price(usage, model.removeprefix(OWN_MODEL), provider_api_url=url).total_price)
