"""Tries a source once, outside any run, and stores nothing."""

from magallanes.errors import ServiceError
from magallanes.progress import Progress
from magallanes.settings import Settings
from magallanes.sources.fetch import fetch, user_agent
from magallanes.sources.ocr.reading import Ocr, Reading
from magallanes.sources.readers import UnreadableError
from magallanes.sources.searches import as_outage
from magallanes.sources.selection import Selection
from magallanes.sources.services import connect
from magallanes.text import counted


def probe(selection: Selection, settings: Settings) -> str:
    """Say what the sources answered, or raise the error that a run would meet."""
    said = [f"{folder.label} holds {counted(len(list(folder.files())), 'document')}." for folder in selection.local()]
    for url in selection.urls:
        try:
            with Ocr(settings, Progress()).reading(Reading(pages_left=2)):
                document = fetch(url, selection.hosts(), user_agent(settings.contact))
        except UnreadableError as error:
            raise ServiceError(f"{url} cannot be read: {error}. Check its address.") from None
        said.append(f"{url} gives {counted(len(document.passages), 'passage')}.")
    for name in selection.services:
        with as_outage(name):
            service = connect(name, settings, bool(selection.root))
            said += [f"{name} answers a search with {counted(len(service.search('ocean')), 'page')}.", service.caveat]
    return " ".join(filter(None, said))
