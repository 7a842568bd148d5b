"""The file formats that can be read, and the way from a file's bytes to a document."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePath
from pkgutil import resolve_name

from magallanes.decoding import to_text
from magallanes.search.passages import Document, Passage
from magallanes.sources.formats import MB, Parsed, UnreadableError, check_expansion
from magallanes.sources.formats.process import ReaderPool, allow_seconds
from magallanes.sources.formats.scans import Recognised, Scan, collecting, name_latest
from magallanes.sources.unread import NO_MEMORY, ONLY_A_PICTURE, in_part
from magallanes.text import clean

__all__ = [
    "FORMATS",
    "KINDS",
    "UNSUPPORTED",
    "Format",
    "Parse",
    "UnreadableError",
    "check",
    "content_id",
    "decode",
    "failures_named",
    "finish",
    "format_of",
    "parse",
    "parse_safely",
    "parse_with_scans",
    "read",
    "read_markdown",
]

KINDS = "PDF, office documents, slides, spreadsheets, books, e-mail, web pages, text, markup, data or source code"
UNSUPPORTED = "this kind of file is not supported"

Parse = tuple[Parsed, list[Scan]]  # with the scans that the file holds

_COLOURS = re.compile(r"\x1b\[[\d;]*m")  # in saved terminal output
_CAUSES = 3  # that are given for the missing parts of one file
_SECONDS, _SECONDS_PER_MB, _MOST_SECONDS = 20, 40, 600  # of processor time, for a file that is read apart
_APART = ReaderPool(f"{__name__}:_parse_in_time")


@dataclass(frozen=True)
class Format:
    """One kind of file, and how it is read."""

    parser: str  # "module:function" in `formats`, imported on first use. It returns `Parsed`.
    suffixes: tuple[str, ...]
    media_types: tuple[str, ...] = ()  # a web page of such a type has this format, whatever its address ends in
    is_text: bool = True  # whether the parser takes decoded text, and not bytes
    is_apart: bool = False  # whether it is read in another process, since a bad file could hang or crash its parser
    largest_mb: int = 50
    edition: int = 1  # raise it when the parser returns something new, and indexed files of this format are read again

    @property
    def is_read_elsewhere(self) -> bool:
        """Whether this process only waits for its parser. That of PDFs has processes of its own."""
        return self.is_apart or self.parser == "pdf:parse"


def _office(suffixes: str, *media_types: str, edition: int = 1) -> Format:
    types = tuple(f"application/{media_type}" for media_type in media_types)
    return Format("office:parse", tuple(suffixes.split()), types, False, True, largest_mb=500, edition=edition)


_OFFICE, _OPEN = "vnd.openxmlformats-officedocument", "vnd.oasis.opendocument"
_CODE = (
    ".py .pyi .js .mjs .cjs .jsx .ts .tsx .vue .svelte .java .kt .kts .scala .groovy .gradle .c .h .cc .cpp .cxx .hpp"
    " .cs .fs .go .rs .swift .m .mm .rb .php .pl .pm .lua .r .jl .dart .ex .exs .erl .hs .ml .clj .lisp .el .zig .f90"
    " .sh .bash .zsh .ps1 .bat .sql .proto .graphql .tf .cmake .css .scss"
)
_IMAGES = {
    "png": ".png",
    "jpeg": ".jpg .jpeg .jfif",
    "heic": ".heic .heif",
    "webp": ".webp",
    "avif": ".avif",
    "jp2": ".jp2",
    "bmp": ".bmp",
    "gif": ".gif",
}

FORMATS = [
    Format("pdf:parse", (".pdf",), ("application/pdf",), is_text=False, largest_mb=500, edition=5),
    _office(".docx .docm .dotx", f"{_OFFICE}.wordprocessingml.document", edition=3),
    _office(".doc .odt .rtf .epub", "msword", f"{_OPEN}.text", "rtf", "epub+zip"),
    _office(".pptx .pptm .ppsx .ppt .pps .odp", f"{_OFFICE}.presentationml.presentation", "vnd.ms-powerpoint"),
    _office(".xlsx .xlsm .xlsb .xls .ods", f"{_OFFICE}.spreadsheetml.sheet", f"{_OPEN}.spreadsheet"),
    Format("mail:parse", (".eml", ".msg", ".mbox"), ("message/rfc822",), is_text=False, is_apart=True, largest_mb=500),
    *(Format("image:parse", tuple(suffixes.split()), (f"image/{kind}",), False) for kind, suffixes in _IMAGES.items()),
    Format("image:parse", (".tiff", ".tif"), ("image/tiff",), is_text=False, largest_mb=500),
    Format("html:parse", (".html", ".htm", ".xhtml"), ("text/html", "application/xhtml+xml"), edition=4),
    Format("markdown:parse", (".md", ".markdown"), ("text/markdown",), edition=5),
    Format("plain:parse", (".txt",), edition=4),
    Format("records:parse_csv", (".csv", ".tsv"), ("text/csv",), edition=4),
    Format("records:parse_json_lines", (".jsonl", ".ndjson"), edition=4),
    Format("rst:parse", (".rst", ".rest"), ("text/x-rst",), is_apart=True, largest_mb=10, edition=2),
    Format("tex.document:parse", (".tex", ".latex"), ("application/x-tex", "text/x-tex"), is_apart=True, largest_mb=10),
    Format("notebook:parse", (".ipynb",), ("application/x-ipynb+json",), is_apart=True, largest_mb=200),
    Format("data:parse_json", (".json", ".jsonc"), ("application/json",), is_apart=True),
    Format("data:parse_yaml", (".yaml", ".yml"), ("application/yaml",), is_apart=True),
    Format("data:parse_toml", (".toml",), ("application/toml",), is_apart=True),
    Format("data:parse_xml", (".xml", ".nxml"), ("application/xml", "text/xml"), is_text=False, is_apart=True),
    Format("code:parse", tuple(_CODE.split()), largest_mb=5),
]


def format_of(name: str) -> Format | None:
    """The format that a file name's suffix stands for."""
    suffix = PurePath(name).suffix.lower()
    return next((file_format for file_format in FORMATS if suffix in file_format.suffixes), None)


def content_id(data: bytes) -> str:
    """A document's id: a hash of its content, so that a moved file is the same and a changed one is new."""
    return hashlib.sha256(data).hexdigest()[:12]


def check(name: str, size: int) -> Format:
    """Return a file's format, or refuse the file by its name and size before any of it is read."""
    file_format = format_of(name)
    if not file_format:
        raise UnreadableError(UNSUPPORTED)
    if size > file_format.largest_mb * MB:
        raise UnreadableError(f"it is larger than {file_format.largest_mb} MB; split it into smaller files")
    if not size:
        raise UnreadableError("it is empty")
    return file_format


def decode(data: bytes, encoding: str | None = None) -> str:
    """A text file's characters, without control characters or a terminal's colour codes."""
    try:
        return clean(_COLOURS.sub("", to_text(data, encoding)))
    except UnicodeError as error:
        raise UnreadableError(str(error)) from None


def read(name: str, data: bytes, encoding: str | None = None) -> Document:
    """Parse a file in the format of its name's suffix. Give the `encoding` of text if it is known."""
    return finish(name, data, parse_safely(name, data, encoding, {}), encoding)


def finish(name: str, data: bytes, first_parse: Parse, encoding: str | None = None) -> Document:
    """Make a document of a file's first parse. If that found scans, OCR reads them and it is parsed again."""
    doc, unread = content_id(data), ""
    parsed, scans = first_parse
    if scans:
        from magallanes.sources.ocr.reading import recognise

        words, unread = recognise(scans, name, doc)
        if words:
            parsed, _ = parse_safely(name, data, encoding, words)
    causes = [*filter(None, [unread]), *parsed.unread]
    unread = "; ".join(causes[:_CAUSES]) + (f"; and {len(causes) - _CAUSES:,} more" if len(causes) > _CAUSES else "")
    title = parsed.title.strip() or PurePath(name).stem.replace("_", " ")
    document = Document.of(doc, title, parsed.paragraphs, parsed.details)
    if not document.passages:
        raise UnreadableError(unread or (ONLY_A_PICTURE if scans else "it holds no text"))
    return replace(document, unread=in_part(unread))


def parse_safely(name: str, data: bytes, encoding: str | None, words: Recognised) -> Parse:
    """Parse a file here or in another process, as its format requires."""
    parse_there = _APART.call if check(name, len(data)).is_apart else parse_with_scans
    result: Parse = parse_there(name, data, encoding, words)
    return result


def parse_with_scans(name: str, data: bytes, encoding: str | None, words: Recognised) -> Parse:
    """Parse a file with these words for its scans, and return with it the scans that it holds."""
    with collecting(words) as scans:
        return parse(name, data, encoding), list(scans.values())


def parse(name: str, data: bytes, encoding: str | None = None) -> Parsed:
    """Run a file's parser in this process."""
    file_format = check(name, len(data))
    parser = resolve_name(f"magallanes.sources.formats.{file_format.parser}")
    with failures_named():
        parsed: Parsed = parser(decode(data, encoding) if file_format.is_text else data)
        name_latest(name)
        return replace(parsed, paragraphs=list(_within_limit(parsed.paragraphs)))


def _parse_in_time(name: str, data: bytes, encoding: str | None, words: Recognised) -> Parse:
    allow_seconds(min(_SECONDS + _SECONDS_PER_MB * len(data) / MB, _MOST_SECONDS))
    return parse_with_scans(name, data, encoding, words)


@contextmanager
def failures_named() -> Iterator[None]:
    """Turn a parser's failure into its cause. Parsers fail on damaged files in more ways than they document."""
    try:
        yield
    except (UnreadableError, ImportError):
        raise
    except RecursionError:
        raise UnreadableError("it is damaged, or nested too deeply") from None
    except MemoryError:
        raise UnreadableError(NO_MEMORY) from None
    except Exception as error:
        raise UnreadableError(f"it is damaged ({type(error).__name__})") from error


def read_markdown(text: str) -> Document:
    """Parse a page that a search service gave as text."""
    return read("page.md", clean(text).encode(), "utf-8")


def _within_limit(paragraphs: Iterable[Passage]) -> Iterator[Passage]:
    characters = 0
    for paragraph in paragraphs:
        characters += len(paragraph.text)
        check_expansion(characters)
        yield paragraph
