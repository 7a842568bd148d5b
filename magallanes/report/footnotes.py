"""Read a report's footnotes back, from what its reader sees."""

import re
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import lxml.etree
import lxml.html
from markdown_it.common.utils import unescapeAll
from pydantic import BaseModel, Field, ValidationError

from magallanes.errors import InputError
from magallanes.sources.own_reports import is_own_report
from magallanes.sources.readers import format_of

_DEFINITION = re.compile(r" {0,3}\[\^([^\[\]\s]+)\]:(.*)")
_FENCED = re.compile(r"^(`{3,})\n.*?^\1$", re.MULTILINE | re.DOTALL)
_MARK = re.compile(r"\\.|(`++).*?\1|\[\^([^\[\]\s]+)\]")
_ESCAPE_OR_CODE = re.compile(r"\\.|&#?\w+;|(`++)(.*?)(?<!`)\1(?!`)")
_FOOTNOTE = re.compile(
    r"(?P<source>.+?)(?:, p\. (?P<page>[0-9]{1,9}))? \(sha256 (?P<sha256>[0-9a-f]+)(?P<notes>, [^()]*)?\): "
    r"“(?P<quote>.*)”"
)
_WORD = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main"}
_LARGEST_PART = 50_000_000  # bytes, of XML in a Word file
_IN_A_NOTE = {
    "quote": "blockquote",
    "source": ".//*[@class='path']",
    "place": ".//*[@class='place']",
    "page": ".//*[@class='page']",
    "sha256": ".//*[@class='sha256']",
}


class Footnote(BaseModel, coerce_numbers_to_str=True):
    """A footnote as a report's file states it."""

    label: str = Field(validation_alias="number")
    source: str
    place: str = ""
    page: int | None = None
    ocr: bool = False
    sha256: str
    quote: str


@dataclass
class _Found:
    """The citations and the footnotes in a report's file."""

    cited: list[str] = field(default_factory=list)  # labels
    footnotes: list[Footnote] = field(default_factory=list)
    incomplete: list[str] = field(default_factory=list)  # the labels of footnotes that cannot be made out

    def define(self, label: str, markdown: str) -> None:
        if parts := _FOOTNOTE.fullmatch(markdown.strip()):
            self.footnotes.append(_stated(label, parts))
        else:
            self.incomplete.append(label)


def read_footnotes(path: Path) -> tuple[list[Footnote], dict[str, str]]:
    """Return a report's footnotes and, by label, what is wrong with each citation that leads to none."""
    suffix = path.suffix.lower()
    if suffix in (".pdf", ".bib") and path.is_file():
        raise InputError(f"Footnotes cannot be read back from a {suffix} file.", code="unverifiable", path=str(path))
    parse = {".html": _html, ".htm": _html, ".json": _json}.get(suffix, _markdown)
    try:
        found = _word(path) if suffix == ".docx" else parse(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Name a report's file.") from None
    except (ValueError, KeyError, zipfile.BadZipFile, zlib.error, lxml.etree.LxmlError):
        raise InputError(f"{path} is not a report.", code="not_a_report") from None
    defined = {footnote.label for footnote in found.footnotes}
    broken = {label: "it is cited, but has no footnote" for label in found.cited if label not in defined}
    for label in found.incomplete:
        broken[label] = "the footnote lacks its source, hash or quotation"
    return found.footnotes, broken


def _markdown(text: str) -> _Found:
    found = _Found()
    for line in _FENCED.sub("", text).split("\n"):
        definition = _DEFINITION.match(line)
        if not definition:
            found.cited += [label for _, label in _MARK.findall(line) if label]  # not what is escaped, or in code
        else:
            found.define(definition[1], definition[2])
    has_title_and_closing = text.lstrip().startswith("# ") and "\n\n---\n\n**" in text
    if not (found.cited or found.footnotes or found.incomplete or has_title_and_closing):
        raise ValueError("neither a citation nor the title and closing of a report")
    return found


def _stated(label: str, parts: re.Match[str]) -> Footnote:
    source, place = _source_and_place(parts["source"])
    texts = {"source": unescapeAll(source), "place": unescapeAll(place), "quote": _as_read(parts["quote"])}
    ocr = "OCR" in (parts["notes"] or "").split(", ")
    return Footnote.model_validate(parts.groupdict() | texts | {"number": label, "ocr": ocr})


def _as_read(markdown: str) -> str:
    """A quotation without its escapes and the backticks around its code, in which nothing is escaped."""
    return _ESCAPE_OR_CODE.sub(lambda found: found[2].strip() if found[1] else unescapeAll(found[0]), markdown)


def _source_and_place(text: str) -> tuple[str, str]:
    """Split "decks/May, final.pptx, slide 3" at the first comma that follows an address or a readable file's name."""
    for comma in re.finditer(r"(?<!\\), ", text):
        source = text[: comma.start()]
        if re.fullmatch(r"\w+://\S+", source) or format_of(unescapeAll(source)):
            return source, text[comma.end() :]
    return text, ""


def _word(path: Path) -> _Found:
    """Word numbers footnotes by the order of their marks. Each says what it would in Markdown, without escapes."""
    with zipfile.ZipFile(path) as package:
        parts = [package.open(f"word/{part}.xml").read(_LARGEST_PART) for part in ("document", "footnotes")]
    body, notes = (lxml.etree.fromstring(part, lxml.etree.XMLParser(resolve_entities=False)) for part in parts)
    texts = {
        note.xpath("string(@w:id)", namespaces=_WORD): "".join(note.xpath(".//w:t/text()", namespaces=_WORD))
        for note in notes.xpath("w:footnote", namespaces=_WORD)
    }
    found = _Found()
    for number, note_id in enumerate(body.xpath("//w:footnoteReference/@w:id", namespaces=_WORD), 1):
        found.define(str(number), re.sub(r"[\\`&]", r"\\\g<0>", texts.get(note_id, "")))
    if not (found.footnotes or is_own_report(path.name, path.read_bytes())):
        raise ValueError("neither a citation nor the closing of a report")
    return found


class _Claim(BaseModel):
    citations: list[int]


class _Section(BaseModel):
    claims: list[_Claim]


class _Data(BaseModel):
    summary: list[_Claim]
    sections: list[_Section]
    citations: list[Footnote]


def _json(text: str) -> _Found:
    data = _Data.model_validate_json(text)
    claims = [*data.summary, *(claim for section in data.sections for claim in section.claims)]
    return _Found([str(number) for claim in claims for number in claim.citations], data.citations)


def _html(text: str) -> _Found:
    page = lxml.html.document_fromstring(text.encode(), lxml.html.HTMLParser(encoding="utf-8"))
    if not page.xpath("//h1 and //main"):
        raise ValueError("it is another kind of page")
    found = _Found([link.removeprefix("#note-") for link in page.xpath("//a[@role='doc-noteref']/@href")])
    for note in page.xpath("//li[starts-with(@id, 'note-')]"):
        label = note.get("id").removeprefix("note-")
        fields = {name: element.text_content() for name, path in _IN_A_NOTE.items() for element in note.xpath(path)}
        try:
            ocr = note.xpath(".//*[@class='caution'] = 'OCR'")
            found.footnotes.append(Footnote.model_validate(fields | {"number": label, "ocr": ocr}))
        except ValidationError:
            found.incomplete.append(label)
    return found
