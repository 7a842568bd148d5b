"""How long a model's prompts may be: by the person's setting, or else by its context window in genai-prices."""

from magallanes.settings import EXTRACTIVE, OWN_MODEL, Settings

UNKNOWN_MODEL = 6000  # tokens; small local models take this much
_EXTRACTIVE = 48_000  # all that it reads for a section
_LISTED_WITHOUT_WINDOW = 24_000
_SHARE = 0.6  # of the window; the rest is for the reply and its reasoning
LARGEST = 64_000  # beyond this, a turn costs more than the older passages add


def prompt_bound(model: str, settings: Settings) -> int | None:
    """The most tokens in a prompt, or None if the model is unknown."""
    if settings.prompt_tokens:
        return settings.prompt_tokens
    if model == EXTRACTIVE:
        return _EXTRACTIVE
    from genai_prices.data_snapshot import get_snapshot  # keyless runs skip the table

    for url in (settings.openai_base_url, None):  # an unknown endpoint may be a proxy, so the name alone is tried too
        try:
            _, listed = get_snapshot().find_provider_model(model.removeprefix(OWN_MODEL), None, None, url)
        except LookupError:
            continue
        return min(int(listed.context_window * _SHARE), LARGEST) if listed.context_window else _LISTED_WITHOUT_WINDOW
    return None
