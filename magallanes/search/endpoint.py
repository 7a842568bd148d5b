"""Embeddings from any OpenAI-compatible endpoint."""

from functools import cached_property, lru_cache

import httpx
import numpy as np
from langchain_core.embeddings import Embeddings

from magallanes.errors import AccessError, InputError, ServiceError, TransientError
from magallanes.masking import Masker
from magallanes.settings import Settings
from magallanes.text import clip, digest, one_line

_DEFAULT_URL = "https://api.openai.com/v1"
_BATCH = 64
_CHECK = "Check MAGALLANES_EMBEDDINGS, MAGALLANES_EMBEDDINGS_URL and the key."


class EndpointEmbeddings(Embeddings):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        chat = (settings.openai_base_url or _DEFAULT_URL).rstrip("/")
        base = (settings.embeddings_url or chat).rstrip("/")
        try:
            self._url = httpx.URL(f"{base}/embeddings")
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https"):
            raise InputError("MAGALLANES_EMBEDDINGS_URL is not a URL. Write it as https://HOST/v1.")
        # The chat model's key goes to the chat model's service only.
        self._key = settings.embeddings_key or (settings.openai_api_key if base == chat else None)
        if base == _DEFAULT_URL and not self._key:
            raise InputError(
                f"MAGALLANES_EMBEDDINGS={settings.embeddings} names a model at an endpoint. Set OPENAI_API_KEY or "
                "MAGALLANES_EMBEDDINGS_URL, or choose `local` or `none`."
            )
        self.name = f"{settings.embeddings}@{digest(base, length=12)}"
        self._query = lru_cache(256)(lambda text: self._request([text])[0])

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [it for start in range(0, len(texts), _BATCH) for it in self._request(texts[start : start + _BATCH])]

    def embed_query(self, text: str) -> list[float]:
        return self._query(text)

    @cached_property
    def _client(self) -> httpx.Client:
        headers = {"Authorization": f"Bearer {self._key.get_secret_value()}"} if self._key else {}
        return httpx.Client(headers=headers, timeout=self._settings.call_timeout)

    def _request(self, texts: list[str]) -> list[list[float]]:
        service = f"The embedding service at {self._url.host}"
        body = {"model": self._settings.embeddings, "input": [text or " " for text in texts]}
        try:
            reply = self._client.post(self._url, json=body)
        except (httpx.HTTPError, UnicodeError):
            raise TransientError(f"{service} does not answer. {_CHECK}") from None
        if not reply.is_success:
            said = f"({reply.status_code}: {clip(one_line(Masker(self._settings.secrets)(reply.text)), 200)})"
            if reply.status_code in (408, 429) or reply.is_server_error:
                raise TransientError(f"{service} is busy or down {said}.", reply.headers.get("retry-after"))
            raise AccessError(f"{service} refused the request {said}. {_CHECK}")
        try:
            rows = [it["embedding"] for it in sorted(reply.json()["data"], key=lambda it: it.get("index", 0))]
            table = np.array(rows, np.float32)
            if table.ndim == 2 and table.size and len(table) == len(texts) and np.isfinite(table).all():
                return rows
        except (ValueError, TypeError, KeyError, AttributeError):
            pass
        raise ServiceError(f"{service} did not answer with one vector for each text. {_CHECK}")
