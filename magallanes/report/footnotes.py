"""Read a report's footnotes back, from what its reader sees."""

import re
from pathlib import Path

import lxml.etree
import lxml.html
from markdown_it.common.utils import unescapeAll
from pydantic import BaseModel, Field, ValidationError

from magallanes.errors import InputError

_DEFINITION = re.compile(r" {0,3}\[\^([^\[\]\s]+)\]:(.*)")
_MARK = re.compile(r"\\.|\[\^([^\[\]\s]+)\]")
_FOOTNOTE = re.compile(
    r"(?P<source>.+?)(?:, p\. (?P<page>[0-9]{1,9}))? \(sha256 (?P<sha256>[0-9a-f]+)(?:, read [^()]*)?\): "
    r"“(?P<quote>.*)”"
)
_IN_A_NOTE = {
    "quote": "blockquote",
    "source": ".//*[@class='path']",
    "page": ".//*[@class='page']",
    "sha256": ".//*[@class='sha256']",
}


class Footnote(BaseModel, coerce_numbers_to_str=True):
    label: str = Field(validation_alias="number")
    source: str
    page: int | None = None
    sha256: str
    quote: str


Definitions = list[tuple[str, Footnote | None]]  # by label; None if it cannot be made out


def read_footnotes(path: Path) -> tuple[list[Footnote], dict[str, str]]:
    """The footnotes, and what is wrong with each citation that leads to none."""
    parse = {".html": _html, ".htm": _html, ".json": _json}.get(path.suffix.lower(), _markdown)
    try:
        marks, definitions = parse(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Name a report's file.") from None
    except (ValueError, lxml.etree.ParserError):
        raise InputError(f"{path} is not a report.", code="not_a_report") from None
    defined = {label for label, _ in definitions}
    broken = {label: "it is cited, but has no footnote" for label in marks if label not in defined}
    broken |= {label: "the footnote lacks its source, hash or quotation" for label, it in definitions if not it}
    return [it for _, it in definitions if it], broken


def _markdown(text: str) -> tuple[list[str], Definitions]:
    marks: list[str] = []
    definitions: Definitions = []
    for line in text.split("\n"):
        if not (definition := _DEFINITION.match(line)):
            marks += filter(None, _MARK.findall(line))
        elif parts := _FOOTNOTE.fullmatch(definition[2].strip()):
            fields = {name: unescapeAll(value) for name, value in parts.groupdict().items() if value is not None}
            definitions.append((definition[1], Footnote.model_validate(fields | {"number": definition[1]})))
        else:
            definitions.append((definition[1], None))
    if not (marks or definitions or (text.lstrip().startswith("# ") and "\n\n---\n\n**" in text)):
        raise ValueError("neither a citation nor the title and closing of a report")
    return marks, definitions


class _Claim(BaseModel):
    citations: list[int]


class _Section(BaseModel):
    claims: list[_Claim]


class _Data(BaseModel):
    summary: list[_Claim]
    sections: list[_Section]
    citations: list[Footnote]


def _json(text: str) -> tuple[list[str], Definitions]:
    data = _Data.model_validate_json(text)
    claims = [*data.summary, *(claim for section in data.sections for claim in section.claims)]
    return [str(number) for claim in claims for number in claim.citations], [(it.label, it) for it in data.citations]


def _html(text: str) -> tuple[list[str], Definitions]:
    page = lxml.html.document_fromstring(text.encode(), lxml.html.HTMLParser(encoding="utf-8"))
    if not page.xpath("//h1 and //main"):
        raise ValueError("it is another kind of page")
    marks = [link.removeprefix("#note-") for link in page.xpath("//a[@role='doc-noteref']/@href")]
    definitions: Definitions = []
    for note in page.xpath("//li[starts-with(@id, 'note-')]"):
        label = note.get("id").removeprefix("note-")
        fields = {name: it.text_content() for name, path in _IN_A_NOTE.items() for it in note.xpath(path)}
        try:
            definitions.append((label, Footnote.model_validate(fields | {"number": label})))
        except ValidationError:
            definitions.append((label, None))
    return marks, definitions
