"""What the services of the literature share: their results are records of papers, which can also be asked for by id."""

from abc import abstractmethod

from magallanes.errors import AccessError, ToolError
from magallanes.search.passages import Details, Document, Passage
from magallanes.sources.papers import Paper, Record, id_in, ids_in
from magallanes.sources.readers import UnreadableError, content_id
from magallanes.sources.services.service import SearchService
from magallanes.sources.source import Page


class Catalogue(SearchService):
    schemes: tuple[str, ...] = ()  # of the ids that it can look up, the surest first

    def search(self, query: str) -> list[Page]:
        """Search for words. A query of nothing but ids, such as DOIs, looks those papers up."""
        names = query.split()
        if names and all(map(id_in, names)):
            return [*self.look_up([name for name in ids_in(names) if name.partition(":")[0] in self.schemes])]
        return [*self.find(query)]

    @abstractmethod
    def find(self, query: str) -> list[Record] | list[Page]:
        """Return the best papers first."""

    @abstractmethod
    def look_up(self, ids: list[str]) -> list[Record]:
        """Return the records that have any of these ids."""

    def copy_at(self, url: str, params: dict[str, str] | None = None) -> bytes:
        """Download a copy of a paper. A refusal is of this copy alone, and another may do."""
        try:
            body = self.get(url, params)
        except (AccessError, ToolError) as error:
            raise UnreadableError(str(error).rstrip(".")) from None
        if body is None:
            raise UnreadableError(f"{self.name} does not have it")
        return body

    def id_to_ask_by(self, paper: Paper) -> str:
        """The id by which this service may have more to say of a paper, or else nothing."""
        if any(record.service == self.name for record in paper.records):
            return ""
        return next(filter(None, map(paper.id, self.schemes)), "")

    def read_abstract(self, paper_id: str) -> Document:
        records = self.look_up([paper_id])
        if not records:
            raise UnreadableError(f"{self.name} no longer has it")
        return abstract_of(records[0])


def abstract_of(record: Record) -> Document:
    """A record's abstract as a document, which says that it is no more."""
    if not record.abstract:
        raise UnreadableError("it has no open text and no abstract")
    paragraphs = [Passage(paragraph, "Abstract") for paragraph in record.abstract.splitlines()]
    return Document.of(content_id(record.abstract.encode()), record.title, paragraphs, Details(abstract_only=True))
