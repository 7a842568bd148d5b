"""The sources that a person named, in a form that can be stored."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urldefrag

from pydantic import BaseModel

from magallanes.errors import InputError
from magallanes.sources.addresses import RefusedError, check_for_proxy, host_of
from magallanes.sources.folder import Folder
from magallanes.sources.source import Source
from magallanes.text import clean

Named = str | os.PathLike[str] | Source
OWN = "python:"  # before the name of a person's own source

_SERVICE = re.compile(r"(wikipedia|arxiv|openalex|pubmed|searxng|tavily|brave)(?::(.*))?", re.S)
_LATER = ("openalex", "pubmed")  # a path by such a name was a source before the service was, and stays one


class Selection(BaseModel):
    """A run's sources, by kind."""

    folders: dict[str, str] = {}  # absolute path: the name as it was typed
    urls: list[str] = []
    services: list[str] = []
    root: Path | None = None  # confines them: no file outside it is read, and no private address

    @staticmethod
    def parse(sources: Sequence[Named], working_folder: Path, root: Path | None = None) -> "Selection":
        """Sort sources by kind, and refuse those that cannot be used. Paths start from `working_folder`."""
        if not sources:
            raise InputError("No source was given.", code="no_sources")
        folders, urls, services = {}, set(), set(own_sources(sources))
        for name in sources:
            match = _SERVICE.fullmatch(name) if isinstance(name, str) else None
            if match and not (match[1] in _LATER and _holds_documents(match[0], working_folder)):
                services.add(_service(*match.groups("")))
            elif isinstance(name, str) and re.match(r"[a-zA-Z][\w+.-]*://", name):
                urls.add(_url(name))
            elif isinstance(name, str | os.PathLike):
                folder = Folder.named(os.fspath(name), working_folder, root)
                folders[str(folder.root)] = folder.label
        selection = Selection(folders=folders, urls=sorted(urls), services=sorted(services), root=root)
        for host in selection._named_hosts() if root else []:
            _refuse_if_plainly_private(host)
        return selection

    def local(self) -> list[Folder]:
        """The folders and single files, in a fixed order."""
        return [Folder(label, Path(path), self.root) for path, label in sorted(self.folders.items())]

    def hosts(self) -> frozenset[str]:
        """The hosts that may be private: those that the person named, unless the sources are confined."""
        return frozenset() if self.root else self._named_hosts()

    def _named_hosts(self) -> frozenset[str]:
        instances = [name.partition(":")[2] for name in self.services if name.startswith("searxng:")]
        return frozenset(map(host_of, self.urls + instances))


def is_paid(service: str) -> bool:
    return service.partition(":")[0] in ("tavily", "brave", "openalex")


def own_sources(sources: Sequence[Named]) -> dict[str, Source]:
    """The sources that are Python objects, by the name under which a selection stores them."""
    own: dict[str, Source] = {}
    for source in sources:
        if isinstance(source, str | os.PathLike):
            continue
        if not (isinstance(getattr(source, "name", None), str) and callable(getattr(source, "search", None))):
            raise InputError(f"A {type(source).__name__} is not a source. Give it a `name` and a `search(query)`.")
        if own.setdefault(OWN + clean(source.name), source) is not source:
            raise InputError(f"Two sources are named {source.name!r}. Rename one.")
    return own


def _refuse_if_plainly_private(host: str) -> None:
    """Refuse now what no request would reach. What a name resolves to is checked at each request."""
    try:
        check_for_proxy(host, look_up=list)
    except RefusedError:
        message = f"{host} is a private or local address, which only the command line can make a source."
        raise InputError(message, code="bad_source") from None


def _holds_documents(name: str, working_folder: Path) -> bool:
    path = (working_folder / name).resolve()
    return path.exists() and any(Folder(name, path).files())


def _service(kind: str, option: str) -> str:
    """A service's name in its one stored form, such as `wikipedia:en`."""
    if kind == "searxng":
        if not option:
            raise InputError(
                "searxng needs the address of an instance, as in searxng:http://localhost:8080.", code="bad_source"
            )
        return f"searxng:{_url(option).rstrip('/').removesuffix('/search')}"
    if kind == "wikipedia":
        language = option.lower() or "en"
        if not re.fullmatch(r"[a-z]{2,12}(-[a-z]{1,12}){0,2}", language):
            raise InputError(
                f"{option!r} is not the code of a language. Write it as in wikipedia:es.", code="bad_source"
            )
        return f"wikipedia:{language}"
    if option:
        raise InputError(f"{kind} takes no option. Write {kind} alone.", code="bad_source")
    return kind


def _url(name: str) -> str:
    name = clean(name).strip()
    try:
        host_of(name)
    except RefusedError as error:  # the URL is not repeated, for it may hold a password
        raise InputError(f"A URL cannot be a source: {error}.", code="bad_source") from None
    return urldefrag(name).url
