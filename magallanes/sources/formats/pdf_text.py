"""The words of one PDF page, with their places and faces, from the characters that pdfium finds on it."""

import cmath
import math
import re
import sys
import unicodedata
from collections import Counter
from ctypes import PYFUNCTYPE, addressof, byref, c_double, c_int, c_uint, c_void_p, cast, create_string_buffer
from itertools import pairwise, repeat
from typing import Any, NamedTuple

from pypdfium2 import raw

from magallanes.sources.formats import SUPERSCRIPTS
from magallanes.sources.formats.layout import bidi
from magallanes.sources.formats.layout.lines import RIGHT_TO_LEFT, UNKNOWN, Line, runs
from magallanes.sources.formats.layout.marks import with_marks_in_place

_TILT = 10  # degrees by which a line of a scan may be askew
_WORD = re.compile(r"[^\s\x02]+\x02?")  # \x02 is a hyphen that ends a line
_RAISABLE = re.compile(r"\d|[-−](?=\d)")
_LETTER = re.compile(r"[^\W\d_]")
_DIGIT = re.compile(r"\d")
_BOLD = re.compile(r"(?i:bold|black|heavy|demi)|Medi(?!um)|CMBX|SFBX|Bd|\.BI?\b|T[BZ]I?$")
_ITALIC = re.compile(r"(?i:ital|obli)|CMTI|SFTI|-It$|\.B?I\b")
_FIXED = re.compile(r"(?i:mono(?!type)|courier|consol|menlo|typewriter)|NimbusMon|CMTT|SFTT")
_ACCENTS = dict(
    zip("`´ˆ˜¯˘˙¨˚˝ˇ¸", "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", strict=True)
)
_ACCENT = re.compile(f"[{''.join(_ACCENTS)}]")
_ACCENT_REACH = 100  # characters
_NOTHING = "\ufeff"  # holds the place of a character that is gone
_BOLD_WEIGHTS = (700, 800, 900)  # others are guesses from the width of a stem, which is often wrong
_ITALIC_FLAG = 0x40
# Ligatures and the presentation forms of Hebrew and Arabic, which no query would match.
_SHAPES = {
    code: unicodedata.normalize("NFKC", chr(code)).strip() for code in (*range(0xFB00, 0xFE00), *range(0xFE70, 0xFEFD))
}


def _unchecked(function: Any, result: Any = c_int) -> Any:
    """One of pdfium's functions, without the checks and conversions that take two thirds of the time of a call.

    It is for those that are called for every character or word. It takes only integers and pointers.
    """
    bare: Any = PYFUNCTYPE(result)(cast(function, c_void_p).value or 0)
    bare.argtypes = None
    return bare


_unicode_at = _unchecked(raw.FPDFText_GetUnicode, c_uint)
_is_unmapped_at = _unchecked(raw.FPDFText_HasUnicodeMapError)
_object_address_at = _unchecked(raw.FPDFText_GetTextObject, c_void_p)
_get_box = _unchecked(raw.FPDFText_GetLooseCharBox)
_get_origin = _unchecked(raw.FPDFText_GetCharOrigin)


class _Type(NamedTuple):
    """How a piece of text is set."""

    size: float = 0
    degrees: int = 0
    bold: bool = False
    italic: bool = False
    fixed: bool = False


class TextPage:
    """The characters of one page, and their places once the page is turned upright."""

    def __init__(self, page: Any) -> None:
        self._handle = page.raw
        self._box, self._matrix, self._x, self._y = raw.FS_RECTF(), raw.FS_MATRIX(), c_double(), c_double()
        self._types: dict[int, _Type] = {}  # by the address of pdfium's text object
        self._faces: dict[int, tuple[bool, bool, bool]] = {}  # by that of its font
        # Character by character, because pdfium numbers its text and its boxes differently.
        places = range(page.count_chars())
        codes = map(_unicode_at, repeat(self._handle), places)
        self._text = "".join([chr(code) if code <= sys.maxunicode else UNKNOWN for code in codes])
        self._unmapped = bytes(map(bool, map(_is_unmapped_at, repeat(self._handle), places)))
        self._upright = self._find_upright()

    def lines(self) -> list[Line]:
        """Runs of words on one baseline, in the order they were drawn."""
        if RIGHT_TO_LEFT.search(self._text):
            lines = bidi.lines(self._characters())
        else:
            lines = runs(word for word in map(self._placed, _WORD.finditer(self._marked())) if word.text)
            lines = with_marks_in_place(lines)
            for line in filter(_is_plain_prose, lines):
                line.words = []  # which would take most of a long book's memory
        if self._upright:  # pdfium can return sideways text from its last line to its first
            lines.sort(key=lambda line: (line.angle, round(line.bottom), line.left))
        return lines

    def _marked(self) -> str:
        """The text, with a mark for each glyph that has no Unicode value. pdfium gives its number in the font.

        Where whole words have none, the numbers are kept: in old fonts they are the letters' own.
        """
        characters = list(self._text.replace("\0", UNKNOWN))
        is_usual = 2 * self._unmapped.count(1) > len(characters)
        for stretch in re.finditer(b"\x01+", self._unmapped):
            is_lone = len(stretch[0]) == 1 and not is_usual
            for place in range(*stretch.span()):
                if characters[place] != " " and (is_lone or not characters[place].isprintable()):
                    characters[place] = UNKNOWN
        for accent in _ACCENT.finditer(self._text):
            self._put_on_letter(accent.start(), characters)
        return "".join(characters)

    def _put_on_letter(self, accent: int, characters: list[str]) -> None:
        """Join an accent that TeX drew by itself with the letter under it. pdfium may give it some words later."""
        left, right, baseline = self._extent(accent)
        for place in range(max(accent - _ACCENT_REACH, 0), min(accent + 3, len(characters))):
            letter = unicodedata.normalize("NFC", characters[place].replace("ı", "i") + _ACCENTS[self._text[accent]])
            if len(letter) == 1:
                start, end, foot = self._extent(place)
                if start < (left + right) / 2 < end and abs(foot - baseline) < right - left:
                    characters[place] = letter
                    self._close_up(accent, characters)
                    return

    def _close_up(self, accent: int, characters: list[str]) -> None:
        """Blank an accent, and the spaces that pdfium put around it if it stood within a word."""
        start, stop = accent, accent + 1
        start -= characters[start - 1 : start] == [" "]
        stop += characters[stop : stop + 1] == [" "]
        is_within = False
        if start > 0 and stop < len(characters):
            (left, end, _), (following, _, _) = self._extent(start - 1), self._extent(stop)
            is_within = abs(following - end) < (end - left) / 3
        characters[start:stop] = (_NOTHING if is_within else " ") * (stop - start)

    def _extent(self, place: int) -> tuple[float, float, float]:
        """The left, right and baseline of a character that stands upright."""
        turn = cmath.rect(1, -math.radians(self._upright))
        left, right = sorted(corner.real for corner in self._corners(place, turn))
        return left, right, self._baseline(place, turn)

    def _find_upright(self) -> int:
        """The degrees at which most of the text runs."""
        sample = range(0, len(self._text), len(self._text) // 40 + 1)
        angles = Counter(self._type(place).degrees for place in sample if not self._text[place].isspace())
        return max(angles, key=lambda degrees: (degrees % 90 == 0, angles[degrees]), default=0)

    def _characters(self) -> list[Line]:
        """Each character that was drawn, in its own box. A space counts only if it has a width."""
        characters = []
        for match in re.finditer("[\ud800-\udbff]?.", self._text):
            if self._is_drawn(match):
                character = self._placed(match)
                if character.text.strip() or (character.text and character.right > character.left):
                    characters.append(character)
        return characters

    def _is_drawn(self, character: re.Match[str]) -> bool:
        """False for a space that pdfium made up, and for the number of a glyph that stands for no letter."""
        if "\u02b0" <= character[0] <= "\u02ff":  # between right-to-left letters, such a number is not flagged
            return False
        place = character.start()
        return not (self._unmapped[place] or raw.FPDFText_IsGenerated(self._handle, place))

    def _placed(self, part: re.Match[str]) -> Line:
        """A word or a character with its box. Digits that stand above its baseline become superscripts."""
        text, start = part[0], part.start()
        main = None if text[0].isalpha() else _LETTER.search(text) or _DIGIT.search(text)
        place = start + main.start() if main else start
        size, degrees, bold, italic, fixed = self._type(place)
        turn = cmath.rect(1, -math.radians(degrees)) if degrees else 1
        first, last = self._corners(start, turn), self._corners(part.end() - 1, turn)
        height = abs(first[0].imag - first[1].imag) or 1
        if not height / 7 < size < height * 3:  # a font that draws its own glyphs has its own scale
            size = height
        bottom = self._baseline(place, turn)

        def raised(digit: re.Match[str]) -> str:
            rise = bottom - self._baseline(start + digit.start(), turn)
            return digit[0].translate(SUPERSCRIPTS) if size / 5 < rise < size * 0.8 else digit[0]

        if not text.isalpha():
            text = _RAISABLE.sub(raised, text)
        if not text.isascii():
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")  # joins surrogate pairs
            text = text.translate(_SHAPES).replace(_NOTHING, "")
        across = (first[0].real, first[1].real, last[0].real, last[1].real)
        return Line(text, min(across), max(across), bottom, size, bold, italic, fixed, (degrees - self._upright) % 360)

    def _corners(self, place: int, turn: complex) -> tuple[complex, complex]:
        """Two opposite corners of a character's box, as points in the complex plane."""
        box = self._box
        _get_box(self._handle, place, byref(box))
        return complex(box.left, box.top) * turn, complex(box.right, box.bottom) * turn

    def _baseline(self, place: int, turn: complex) -> float:
        _get_origin(self._handle, place, byref(self._x), byref(self._y))
        return -(complex(self._x.value, self._y.value) * turn).imag

    def _type(self, place: int) -> _Type:
        key = _object_address_at(self._handle, place)
        if not key:
            return _Type()
        if key not in self._types:
            matrix = self._matrix
            raw.FPDFText_GetMatrix(self._handle, place, matrix)
            size = raw.FPDFText_GetFontSize(self._handle, place)
            along = complex(matrix.a, matrix.b) * math.copysign(1, size)
            scale = abs(matrix.a * matrix.d - matrix.b * matrix.c) / (abs(along) or 1)
            degrees = round(math.degrees(cmath.phase(along))) if cmath.isfinite(along) else 0
            if abs(degrees - 90 * round(degrees / 90)) <= _TILT:
                degrees = 90 * round(degrees / 90)
            self._types[key] = _Type(abs(size) * scale, degrees % 360, *self._face(place))
        return self._types[key]

    def _face(self, place: int) -> tuple[bool, bool, bool]:
        """Whether a font is bold, italic and fixed."""
        drawn = raw.FPDFText_GetTextObject(self._handle, place)
        key = addressof(raw.FPDFTextObj_GetFont(drawn).contents)
        if key not in self._faces:
            buffer, flags = create_string_buffer(256), c_int()
            raw.FPDFText_GetFontInfo(self._handle, place, buffer, len(buffer), flags)
            name = buffer.value.decode("latin-1").rpartition("+")[2]
            italic = bool(flags.value & _ITALIC_FLAG or _ITALIC.search(name))
            bold = bool(_BOLD.search(name)) or raw.FPDFText_GetFontWeight(self._handle, place) in _BOLD_WEIGHTS
            self._faces[key] = (bold, italic, bool(_FIXED.search(name)))
        return self._faces[key]


def _is_plain_prose(line: Line) -> bool:
    """Whether the places of a line's words will not be needed, as they are to find cells, names and code."""
    if len(line.words) < 8 or line.fixed or line.words[0].bold or not _LETTER.search(line.words[-1].text):
        return False
    gaps = [word.left - last.right for last, word in pairwise(line.words)]
    is_lower_case = 2 * sum(word.text.islower() for word in line.words) > len(line.words)
    return is_lower_case and max(gaps) - min(gaps) < line.size / 3
