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
_BATCH = 64  # texts in a request
_CACHED_QUERIES = 256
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
        self._query = lru_cache(_CACHED_QUERIES)(lambda text: self._request([text])[0])

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        vectors = []
        for start in range(0, len(texts), _BATCH):
            vectors += self._request(texts[start : start + _BATCH])
        return vectors

    def embed_query(self, text: str) -> list[float]:
        return self._query(text)

    @cached_property
    def _client(self) -> httpx.Client:
        headers = {"Authorization": f"Bearer {self._key.get_secret_value()}"} if self._key else {}
        return httpx.Client(headers=headers, timeout=self._settings.call_timeout)

    def _request(self, texts: list[str]) -> list[list[float]]:
        """One vector for each text. Raises TransientError if trying again may help."""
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
        vectors = _vectors_in(reply)
        if vectors is None or len(vectors) != len(texts):
            raise ServiceError(f"{service} did not answer with one vector for each text. {_CHECK}")
        return vectors


def _vectors_in(reply: httpx.Response) -> list[list[float]] | None:
    """A reply's vectors in order, or None unless they are all finite and of one length."""
    try:
        items = sorted(reply.json()["data"], key=lambda item: item.get("index", 0))
        vectors = [item["embedding"] for item in items]
        table = np.array(vectors, np.float32)
    except (ValueError, TypeError, KeyError, AttributeError):
        return None
    return vectors if table.ndim == 2 and table.size and np.isfinite(table).all() else None
