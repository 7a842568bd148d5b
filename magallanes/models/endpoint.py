"""Where the model's service is, and what every request to it carries."""

import re
from functools import lru_cache

import httpx

from magallanes.errors import AccessError
from magallanes.settings import Settings
from magallanes.text import Json, digest, json_bytes

DEFAULT_URL = "https://api.openai.com/v1"

_HOSTS_WITH_RESPONSES = re.compile(r"(^|\.)(api\.openai\.com|(openai|cognitiveservices|services\.ai)\.azure\.\w+)$")


class Endpoint:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        try:
            self._url = httpx.URL((settings.openai_base_url or DEFAULT_URL).strip())
        except httpx.InvalidURL:
            self._url = httpx.URL()
        self.host = self._url.netloc.decode()  # without the password or the query, which may hold a key
        self.id = digest(self.host, self._url.path.rstrip("/"), length=16)

    @property
    def prefers_responses(self) -> bool:
        """Whether this is OpenAI or Azure. Azure's older addresses, which name a deployment, have only chat."""
        return bool(_HOSTS_WITH_RESPONSES.search(self._url.host)) and "/deployments/" not in self._url.path

    @property
    def is_plain_http(self) -> bool:
        """Whether this is a server of the person's own, as far as its address tells."""
        return self._url.scheme == "http"

    def request(self, method: str, path: str, body: Json | None = None) -> httpx.Request:
        if not (self._settings.openai_api_key or self._settings.openai_base_url):
            raise AccessError("A language model needs OPENAI_API_KEY or OPENAI_BASE_URL. Set one.")
        if self._url.scheme not in ("http", "https") or not self.host:
            raise AccessError("OPENAI_BASE_URL is not a URL. Write it as https://HOST/v1.")
        url = _joined(self._url, path)
        content = None if body is None else json_bytes(body)
        request = httpx.Request(method, url, headers=self._headers(), content=content)
        return next(httpx.BasicAuth(url.username, url.password).auth_flow(request)) if url.userinfo else request

    def _headers(self) -> dict[bytes, bytes]:
        settings = self._settings
        key = settings.openai_api_key.get_secret_value().strip() if settings.openai_api_key else "none"
        headers = {
            "authorization": f"Bearer {key}",
            "accept": "application/json",
            "content-type": "application/json",
            "user-agent": "Magallanes",
            "openai-organization": settings.openai_org_id,
            "openai-project": settings.openai_project_id,
        }
        headers |= {name.lower(): value for name, value in settings.extra_headers.items()}
        return {name.encode(): value.encode() for name, value in headers.items() if value}


@lru_cache
def _joined(base: httpx.URL, path: str) -> httpx.URL:
    return base.copy_with(path=f"{base.path.rstrip('/')}/{path}")
