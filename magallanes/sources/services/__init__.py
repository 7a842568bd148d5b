"""Search services, one small adapter each."""

from magallanes.settings import Settings
from magallanes.sources.services.arxiv import Arxiv
from magallanes.sources.services.brave import Brave
from magallanes.sources.services.openalex import OpenAlex
from magallanes.sources.services.pubmed import Pubmed
from magallanes.sources.services.searxng import PublicSearxng, Searxng
from magallanes.sources.services.service import SearchService
from magallanes.sources.services.tavily import Tavily
from magallanes.sources.services.wikipedia import Wikipedia

_KINDS: dict[str, type[SearchService]] = {
    "arxiv": Arxiv,
    "brave": Brave,
    "openalex": OpenAlex,
    "pubmed": Pubmed,
    "searxng": Searxng,
    "tavily": Tavily,
    "wikipedia": Wikipedia,
}


def connect(name: str, settings: Settings, is_confined: bool = False) -> SearchService:
    """The adapter for a service's stored name, such as `wikipedia:es`."""
    kind = _KINDS[name.partition(":")[0]]
    return (PublicSearxng if is_confined and kind is Searxng else kind)(name, settings)
