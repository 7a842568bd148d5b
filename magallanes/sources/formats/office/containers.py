"""The two containers of office files: a zip of XML parts, and the compound file of Office 97 to 2003."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

import olefile
from lxml import etree

from magallanes.sources.formats import Parsed, UnreadableError, check_expansion
from magallanes.sources.formats.properties import details_of, stated_title

ENCRYPTED = "it is encrypted; save a copy without the password"
TOO_INTRICATE = "it expands to too many parts, or nests them too deeply; split it into smaller files"

SAFELY = {"resolve_entities": False, "no_network": True, "remove_comments": True, "remove_pis": True}
_MOST_TAGS = 4_000_000  # in a part that is held whole
_MARKUP = (".xml", ".rels", ".opf", ".ncx", ".xhtml", ".html", ".htm", ".css")


def name_of(element: Any) -> str:
    """An element's name. Namespaces are ignored, as they differ among the editions of each format."""
    return str(element.tag).rpartition("}")[2]


def attribute(element: Any, name: str) -> str:
    """An attribute of any namespace, or nothing if it or the element is missing."""
    pairs = element.items() if element is not None else []
    return next((str(value) for key, value in pairs if key.rpartition("}")[2] == name), "")


class Part(NamedTuple):
    kind: str = ""  # such as "styles"
    name: str = ""


class Package:
    """A zip of parts. Those that were asked for with `edit` can be changed, and zipped again for anydoc."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        self._entries = {entry.filename: entry for entry in self._zip.infolist()}
        self._edited: dict[str, Any] = {}
        self._opened = 0
        check_expansion(sum(entry.file_size for entry in self._entries.values() if entry.filename.endswith(_MARKUP)))
        is_locked = any(entry.flag_bits & 1 for entry in self._entries.values())
        if is_locked or self.xml("META-INF/manifest.xml").find(".//{*}encryption-data") is not None:
            raise UnreadableError(ENCRYPTED)

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def read(self, name: str) -> bytes:
        with self._open(name) as part:
            return bytes(part.read(self._entries[name].file_size))

    def xml(self, name: str) -> Any:
        """A part's root. That of a missing part is an empty element."""
        if name not in self._entries:
            return etree.Element("absent")
        markup = self.read(name)
        if markup.count(b"<") > _MOST_TAGS:
            raise UnreadableError(TOO_INTRICATE)
        root = etree.fromstring(markup, etree.XMLParser(**SAFELY))
        etree.strip_elements(root, etree.Entity, with_tail=False)
        return root

    def stream(self, name: str, *tags: str) -> Iterator[Any]:
        """Those elements of a part that have these names. Each is freed in turn, to save memory."""
        if name not in self._entries:
            return
        with self._open(name) as part:
            for _, element in etree.iterparse(part, tag=[f"{{*}}{tag}" for tag in tags], **SAFELY):
                yield element
                element.clear()

    def related(self, name: str) -> dict[str, Part]:
        """The parts that a part of Office refers to, by id. Outside links are left out."""
        folder, file = posixpath.split(name)
        return {
            link.get("Id"): Part(link.get("Type", "").rpartition("/")[2], resolved(name, link.get("Target", "")))
            for link in self.xml(posixpath.join(folder, "_rels", f"{file}.rels"))
            if link.get("TargetMode") != "External"
        }

    def part_of_kind(self, kind: str, within: str = "") -> str:
        """The name of the first such part that a part, or else the package, refers to."""
        return next((part.name for part in self.related(within).values() if part.kind == kind), "")

    def edit(self, name: str) -> Any:
        """A part's root, whose changes `zipped` keeps."""
        if name not in self._edited:
            self._edited[name] = self.xml(name)
        return self._edited[name]

    def replace(self, name: str, root: Any) -> None:
        self._edited[name] = root

    def zipped(self) -> bytes:
        """The package as edited, without pictures, fonts and embedded programs."""
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            for name in self._entries:
                if name in self._edited:
                    archive.writestr(name, etree.tostring(self._edited[name], encoding="utf-8"))
                elif name == "mimetype" or name.endswith(_MARKUP):
                    archive.writestr(name, self.read(name))
        return file.getvalue()

    def properties(self) -> Parsed:
        """The title, authors and date. Office, OpenDocument and EPUB all use the names of Dublin Core."""
        names = [name for name in self._entries if name in ("docProps/core.xml", "meta.xml") or name.endswith(".opf")]
        root = self.xml(names[0] if names else "")

        def first(*tags: str) -> list[str]:
            found = ([element.text or "" for element in root.iter(f"{{*}}{tag}")] for tag in tags)
            return next(filter(any, found), [""])

        authors = [name for names in first("initial-creator", "creator") for name in names.split(";")]
        date = first("modified", "date", "created", "creation-date")[0]
        return Parsed(stated_title(first("title")[0]), [], details_of(authors, date))

    def _open(self, name: str) -> Any:
        """Open a part and count it towards the limit, since it may have any name and be listed many times."""
        self._opened += self._entries[name].file_size
        check_expansion(max(self._entries[name].file_size, self._opened // 2))
        return self._zip.open(name)


def resolved(base: str, target: str) -> str:
    """The name of the part that a link in the part `base` leads to."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(base), unquote(target))).lstrip("/")


class Compound:
    """A compound file's streams."""

    SIGNATURE = b"\xd0\xcf\x11\xe0"

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._ole = olefile.OleFileIO(io.BytesIO(data))
        if self._ole.exists("EncryptedPackage") or self._ole.exists("EncryptedSummary"):
            raise UnreadableError(ENCRYPTED)

    def read(self, name: str) -> bytes:
        return bytes(self._ole.openstream(name).read())

    def with_streams(self, streams: dict[str, bytes]) -> bytes:
        """The file with other content, of the same length, in these streams."""
        file = io.BytesIO(self.data)
        copy = olefile.OleFileIO(file, write_mode=True)
        for name, content in streams.items():
            copy.write_stream(name, content)
        return file.getvalue()

    def properties(self) -> Parsed:
        """The title, author and date of the last saving."""
        summary = self._ole.get_metadata()

        def text(value: bytes | str | None) -> str:
            if not isinstance(value, bytes):
                return value or ""
            try:
                return value.decode(f"cp{(summary.codepage or 1252) & 0xFFFF}", "replace")
            except LookupError:
                return value.decode("mac-roman")  # Python has the Mac's code pages under other names

        date = str(summary.last_saved_time or summary.create_time or "")
        return Parsed(stated_title(text(summary.title)), [], details_of(text(summary.author).split(";"), date))
