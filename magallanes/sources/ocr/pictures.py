"""The pages of a PDF or of an image file, as grey pictures."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from magallanes.sources.formats.process import ReaderProcess

if TYPE_CHECKING:
    from PIL.Image import Image

DPI = 300  # at which a PDF is drawn, and at which an image is taken to be

_drawer = ReaderProcess("magallanes.sources.formats.drawing:answer")


class Pictures:
    """One file's pages. They are drawn in another process, which is sent the file only once."""

    def __init__(self, data: bytes, doc: str) -> None:
        self._data, self.doc = data, doc

    @cached_property
    def count(self) -> int:
        return int(self._ask(None))

    def draw(self, number: int) -> "Image":
        picture: Image = self._ask(number)
        return picture

    def _ask(self, page: int | None) -> Any:
        """A page's picture or, without a page, their count. The file is sent if the process does not have it."""
        reply = _drawer.call(self.doc, page)
        return _drawer.call(self.doc, page, self._data) if reply is None else reply
