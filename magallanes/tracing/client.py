"""The Langfuse SDK's API client. Unlike the SDK's span queue, it says whether a request arrived."""

from typing import TYPE_CHECKING

from magallanes.settings import Settings

if TYPE_CHECKING:
    from langfuse.api import LangfuseAPI

_TIMEOUT = 10  # seconds


def connect(settings: Settings) -> "LangfuseAPI | None":
    if not (settings.langfuse_public_key and settings.langfuse_secret_key):
        return None
    from langfuse import __version__
    from langfuse.api import LangfuseAPI

    return LangfuseAPI(
        base_url=settings.langfuse_url,
        username=settings.langfuse_public_key,
        password=settings.langfuse_secret_key.get_secret_value(),
        x_langfuse_sdk_name="python",
        x_langfuse_sdk_version=__version__,
        x_langfuse_public_key=settings.langfuse_public_key,
        headers={"x-langfuse-ingestion-version": "4"},  # without it, spans take up to 15 minutes to show
        timeout=_TIMEOUT,
    )
