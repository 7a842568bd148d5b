"""The process that reads PDFs. In: a length and that many bytes. Out: a line of JSON."""

import json
import math
import re
import resource
import signal
import sys
import unicodedata
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import Any

import pypdfium2
from pypdfium2 import raw

from magallanes.sources.formats import SUPERSCRIPTS, UnreadableError, bidi, check_expansion
from magallanes.sources.formats.layout import RIGHT_TO_LEFT, Line, paragraphs
from magallanes.sources.formats.margins import without_margins
from magallanes.text import Json

_PAGE_SECONDS = 20  # of processor time, so that a busy machine reads the same files
_MEMORY = 3 * 2**30
_MOST_PAGES = 20_000
_RAISABLE = re.compile(r"(?<=.)(?:\d|[-−](?=\d))")
# Ligatures and the presentation forms of Hebrew and Arabic, which no query would match.
_SHAPES = {
    code: unicodedata.normalize("NFKC", chr(code)).strip() for code in (*range(0xFB00, 0xFE00), *range(0xFE70, 0xFEFD))
}


def _lines(page: Any) -> list[Line]:
    """Runs of words on one baseline, in the order they were drawn."""
    handle, box = page.raw, raw.FS_RECTF()
    # Character by character, because pdfium numbers its text and its boxes differently.
    text = "".join(chr(min(raw.FPDFText_GetUnicode(handle, it), sys.maxunicode)) for it in range(page.count_chars()))
    words = list(re.finditer(r"[^\s\x02]+\x02?", text))  # \x02 is a hyphen that ends a line
    angles = sorted(raw.FPDFText_GetCharAngle(handle, word.start()) for word in words[:: len(words) // 9 + 1])
    upright = 1j ** round(angles[len(angles) // 2] / (math.pi / 2)) if angles else 1

    def corners(place: int) -> list[complex]:
        raw.FPDFText_GetLooseCharBox(handle, place, box)
        return [complex(box.left, box.top) * upright, complex(box.right, box.bottom) * upright]

    def placed(part: re.Match[str]) -> Line:
        ends = corners(part.start()) + corners(part.end() - 1)
        xs, ys = [it.real for it in ends], [-it.imag for it in ends]
        bottom, size = max(ys[:2]), abs(ys[0] - ys[1]) or 1

        def raised(digits: re.Match[str]) -> str:
            foot = max(-it.imag for it in corners(part.start() + digits.start()))
            return digits[0].translate(SUPERSCRIPTS) if size / 4 < bottom - foot < size * 0.8 else digits[0]

        letters = _RAISABLE.sub(raised, part[0]).encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
        return Line(letters.translate(_SHAPES), min(xs), max(xs), bottom, size)

    def drawn(character: re.Match[str]) -> bool:
        """Not a space that pdfium made up, nor the number of a glyph that stands for no letter."""
        place = character.start()
        stray = "\u02b0" <= character[0] <= "\u02ff"  # between right-to-left letters, such a number is not flagged
        return not (stray or raw.FPDFText_IsGenerated(handle, place) or raw.FPDFText_HasUnicodeMapError(handle, place))

    if RIGHT_TO_LEFT.search(text):
        characters = map(placed, filter(drawn, re.finditer("[\ud800-\udbff]?.", text)))
        lines = bidi.lines([it for it in characters if it.text.strip() or (it.text and it.right > it.left)])
    else:
        lines = _runs(it for it in map(placed, words) if it.text)
    # pdfium can return sideways text from its last line to its first.
    return lines if upright == 1 else sorted(lines, key=lambda line: (round(line.bottom), line.left))


def _runs(words: Iterable[Line]) -> list[Line]:
    lines: list[Line] = []
    for word in words:
        if lines and lines[-1].level_with(word) and -word.size < word.left - lines[-1].right < word.size:
            lines[-1].absorb(word)
        else:
            lines.append(word)
    return lines


def _read(data: bytes) -> Json:
    signal.setitimer(signal.ITIMER_PROF, _PAGE_SECONDS)  # nothing handles the signal, so it ends the process
    pages, characters = [], 0
    with closing(pypdfium2.PdfDocument(data)) as document:
        if len(document) > _MOST_PAGES:
            raise UnreadableError(f"it has more than {_MOST_PAGES:,} pages; split it into smaller files")
        for page in document:
            signal.setitimer(signal.ITIMER_PROF, _PAGE_SECONDS)
            with closing(page), closing(page.get_textpage()) as text:
                check_expansion(characters := characters + text.count_chars())
                pages.append(_lines(text))
        body = without_margins(pages)
        # Where every page says the same, that is the text, unless it is a scanner's stamp on its pictures.
        if not any(body) and not any(any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])) for page in document):
            body = pages
        title = ""
        with suppress(UnicodeError):
            title = document.get_metadata_value("Title").strip()
    signal.setitimer(signal.ITIMER_PROF, _PAGE_SECONDS + len(pages) / 10)
    headline, found = paragraphs(body)
    if not found:
        raise UnreadableError("it is scanned or holds only images; run OCR on it first")
    if re.search(r"^untitled|^Microsoft |\.\w{3,4}$", title, re.IGNORECASE):  # left by the program that made it
        title = ""
    return {"title": title or headline, "paragraphs": found}


def _serve() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    while length := sys.stdin.buffer.readline():
        try:
            reply = _read(sys.stdin.buffer.read(int(length)))
        except UnreadableError as error:
            reply = {"problem": str(error)}
        except pypdfium2.PdfiumError as error:
            locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
            reply = {"problem": "it is encrypted; save a copy without the password" if locked else "it is damaged"}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    _serve()
