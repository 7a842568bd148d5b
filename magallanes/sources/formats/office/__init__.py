"""Documents, slides, spreadsheets and books. A file is known by its content, since suffixes often mislead."""

from collections.abc import Callable
from dataclasses import replace

import anydoc

from magallanes.sources import readers
from magallanes.sources.formats import Parsed, UnreadableError
from magallanes.sources.formats.office import doc, epub, ods, ppt, slides, word, xls, xlsx
from magallanes.sources.formats.office.containers import ENCRYPTED, TOO_INTRICATE, Compound, Package

_ZIPPED: dict[str | None, Callable[[Package], Parsed]] = {
    "docx": word.parse_docx,
    "odt": word.parse_odt,
    "pptx": slides.parse_pptx,
    "odp": slides.parse_odp,
    "xlsx": xlsx.parse,
    "ods": ods.parse,
    "epub": epub.parse,
}
_COMPOUND: dict[str | None, Callable[[Compound], Parsed]] = {"doc": doc.parse, "ppt": ppt.parse, "xlsx": xls.parse}


def parse(data: bytes) -> Parsed:
    """Read a file of Microsoft Office, old or new, or of OpenDocument, RTF or EPUB."""
    try:
        return _parse(data)
    except anydoc.EncryptedError:
        raise UnreadableError(ENCRYPTED) from None
    except anydoc.ResourceLimitError:
        raise UnreadableError(TOO_INTRICATE) from None
    except anydoc.ConvertError:
        raise UnreadableError("it is damaged") from None


def _parse(data: bytes) -> Parsed:
    if data.lstrip().startswith(b"{\\rtf"):
        return word.parse_rtf(data.lstrip())
    if data.startswith(b"PK"):
        package = Package(data)
        if read_package := _ZIPPED.get(anydoc.format_from_bytes(data)):
            return _described(read_package(package), package.properties())
    elif data.startswith(Compound.SIGNATURE):
        compound = Compound(data)
        if read_compound := _COMPOUND.get(anydoc.format_from_bytes(data)):
            return _described(read_compound(compound), compound.properties())
    elif exported := _exported(data):
        return exported
    raise UnreadableError("it is damaged, or is not the kind of file that its name says")


def _described(content: Parsed, properties: Parsed) -> Parsed:
    """The content with its properties. Its own title goes first, as the stated one is often an earlier file's."""
    return replace(content, title=content.title or properties.title, details=properties.details)


def _exported(data: bytes) -> Parsed | None:
    """Read a web page or tab-separated text, which many programs export as an "Excel" or a "Word" file."""
    start = data[:4000].replace(b"\0", b"").lower()
    if b"<html" in start or b"<table" in start:
        return readers.parse("export.eml" if b"mime-version:" in start else "export.html", data)
    lines = start.splitlines()[:-1]
    is_tabbed = len(lines) > 1 and all(b"\t" in line for line in lines[-3:])
    return readers.parse("export.tsv", data) if is_tabbed else None
