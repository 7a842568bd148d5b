"""The report as PDF, set by Typst. `page.typ` gets it as data, so no text becomes markup."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from importlib.resources import files

import regex
import typst

from magallanes.errors import FormatError
from magallanes.report import paper
from magallanes.report.layout import Block, Code, Heading, Listing, Paragraph, Table
from magallanes.report.model import Citation, Claim, Report
from magallanes.report.paper import east_asian_language, is_right_to_left, text_of
from magallanes.report.printed import Printed, particulars, quotation
from magallanes.sources.own_reports import PDF_KEYWORD
from magallanes.text import Json, clean_json, one_line

_UNDRAWN = regex.compile(r'the text `"(.+?)"` could not be displayed')
_CODE_POINT = regex.compile(r"\\u\{([0-9a-f]+)\}")
_LETTERS_SHOWN = 8
_FONTS = "Install a font that has them; on Debian and Ubuntu: apt install fonts-noto-core fonts-noto-cjk"


def render(report: Report) -> bytes:
    """A sign that no font has, such as an emoji, is written as its code point. A letter that none has is an error."""
    data = json.dumps(clean_json(_report(Printed.of(report))), ensure_ascii=False)
    day = datetime.fromisoformat(report.origin.day if report.origin else "1980-01-01").replace(tzinfo=UTC)
    template, fonts = files(__package__).joinpath("page.typ").read_bytes(), typst.Fonts()
    while True:
        try:  # PDF/A forbids the boxes that Typst would otherwise print in silence
            return typst.compile(
                template, sys_inputs={"report": data}, font_paths=fonts, pdf_standards=["a-2b"], timestamp=day
            )
        except typst.TypstError as error:
            data = _without_undrawn(data, error)


def _without_undrawn(data: str, error: typst.TypstError) -> str:
    texts = [_CODE_POINT.sub(lambda code: chr(int(code[1], 16)), text) for text in _UNDRAWN.findall(error.diagnostic)]
    undrawn = [sign for sign in dict.fromkeys("".join(texts)) if not sign.isascii() and sign in data]
    if letters := [sign for sign in undrawn if sign.isalpha()]:
        shown = " ".join(letters[:_LETTERS_SHOWN])
        raise FormatError(f"No font on this machine has the letters {shown}, so no PDF can be made. {_FONTS}")
    if not undrawn:
        raise FormatError(f"The PDF cannot be set: {one_line(error.message)}.")
    return data.translate({ord(sign): f"[U+{ord(sign):04X}]" for sign in undrawn})


def _report(printed: Printed) -> Json:
    report, marked = printed.report, set[int]()

    def prose(claims: list[Claim]) -> Json:
        return _prose(printed, claims, marked)

    return {
        "page": {"short": paper.SHORT_SIDE, "long": paper.LONG_SIDE, "margin": paper.MARGIN},
        "language": report.language if regex.fullmatch("[a-z]{2,3}", report.language) else "en",
        "keyword": PDF_KEYWORD,
        "title": _line(report.title),
        "credits": _line(printed.credits),
        "parts": [
            {
                "title": _line(part.title),
                "landscape": paper.is_landscape(part),
                "blocks": [_block(prose, block) for block in part.blocks],
                "remarks": list(map(_line, part.remarks)),
            }
            for part in printed.parts
        ],
        "closing": [
            {"title": ending.title, "lines": list(map(_line, ending.lines)), "otherwise": ending.otherwise}
            for ending in printed.closing
        ],
        "notes": list(map(_note, printed.numbers)),
    }


def _block(prose: Callable[[list[Claim]], Json], block: Block) -> Json:
    match block:
        case Paragraph(claims) | Heading(claims):
            return {"type": block.type} | prose(claims)
        case Code(claim):
            return {"type": block.type, "code": claim.text.expandtabs(4), "caption": prose([claim])}
        case Listing(start, items):
            listed = [prose(item.claims) | {"lists": [_block(prose, inner) for inner in item.lists]} for item in items]
            whole = text_of([claim for item in items for claim in item.claims])
            return {"type": block.type, "start": start, "items": listed} | _script(whole)
        case Table(rows):
            fit, cells = paper.fit(block), [[prose(cell) for cell in row] for row in rows]
            whole = text_of([claim for row in rows for cell in row for claim in cell])
            columns = list(map(vars, fit.columns))
            return {"type": block.type, "rows": cells} | vars(fit) | {"columns": columns} | _script(whole)


def _prose(printed: Printed, claims: list[Claim], marked: set[int]) -> Json:
    """Sentences, each note with whether this is its first mark. `marked` are the notes that have had theirs."""
    sentences, whole = [], ""
    for sentence in map(printed.sentence, claims):
        notes = [(number, number not in marked) for number in dict.fromkeys(sentence.notes)]
        marked.update(sentence.notes)
        sentences.append(vars(sentence) | {"notes": notes} | _script(sentence.text))
        whole += sentence.text
    return {"sentences": sentences} | _script(whole)


def _note(citation: Citation) -> Json:
    source = {"source": one_line(citation.source), "url": citation.url, "particulars": particulars(citation)}
    return source | {"words": quotation(citation)} | _script(citation.quote)


def _line(text: str) -> Json:
    return {"text": one_line(text)} | _script(text)


def _script(text: str) -> Json:
    return {"rtl": is_right_to_left(text), "language": east_asian_language(text)}
