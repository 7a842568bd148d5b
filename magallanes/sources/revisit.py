"""Read a cited page again when its address is all that is known."""

import re
from collections.abc import Collection

from magallanes.errors import MagallanesError
from magallanes.search.passages import Document
from magallanes.settings import Settings
from magallanes.sources.fetch import fetch, user_agent
from magallanes.sources.readers import UnreadableError, read_markdown
from magallanes.sources.services.wikipedia import Wikipedia


class Revisitor:
    """Reads pages by URL, outside any run. Of private hosts, only `hosts` may be reached."""

    def __init__(self, hosts: Collection[str], settings: Settings) -> None:
        self._hosts, self._settings = hosts, settings
        site = re.escape(settings.wikipedia_url.rstrip("/")).replace(re.escape("{lang}"), "([a-z-]{2,38})", 1)
        self._article = re.compile(f"{site}/wiki/")
        self._wikipedias: dict[str, Wikipedia] = {}

    def read(self, url: str) -> Document:
        """Read a page as a run would. Wikipedia's come from its API, whose text is not quite that of its site."""
        article = self._article.match(url)
        if not article:
            return fetch(url, self._hosts, user_agent(self._settings.contact))
        name = f"wikipedia:{''.join(article.groups())}"
        try:
            text = self._wikipedias.setdefault(name, Wikipedia(name, self._settings)).read(url)
        except MagallanesError as error:
            raise UnreadableError(str(error).rstrip(".")) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise UnreadableError("Wikipedia gave no usable answer") from None
        return read_markdown(text)
