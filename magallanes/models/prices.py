"""What a model's tokens cost: by the person's setting, or else by the table that ships in genai-prices."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from magallanes.errors import InputError
from magallanes.settings import EXTRACTIVE, Settings

Price = Callable[[int, int], float]  # US dollars for the tokens sent and received in one call


def price_of(model: str, settings: Settings) -> Price | None:
    per_sent, per_received = settings.price_input, settings.price_output
    if model == EXTRACTIVE:
        return lambda sent, received: 0.0
    if per_sent is not None and per_received is not None:
        return lambda sent, received: (sent * per_sent + received * per_received) / 1e6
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


def _listed(model: str, url: str | None, sent: int, received: int) -> float:
    from genai_prices import Usage, calc_price  # keyless runs skip the table

    usage = Usage(input_tokens=sent, output_tokens=received)
    return float(calc_price(usage, model, provider_api_url=url).total_price)
