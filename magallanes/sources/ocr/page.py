"""Reads one picture, and finds out on the way which side is up and which language it is in."""

import re
from dataclasses import dataclass, replace

from PIL.Image import Image

from magallanes.search.language import detect
from magallanes.sources.ocr import cleaning
from magallanes.sources.ocr.hocr import Findings
from magallanes.sources.ocr.languages import BY_CODE, BY_SCRIPT, ENGLISH, OF_EACH_SCRIPT
from magallanes.sources.ocr.store import Page
from magallanes.sources.ocr.tesseract import Layout, OcrFailedError, Tesseract

# Tesseract's confidence in a page, of 100
_FLAWLESS = 94  # no letter can be missing from its language
_CLEAN = 92  # no other way of reading would do much better
_RIGHT_SCRIPT = 80  # it is upright, and in the letters that were expected
_LEGIBLE = 65
# Letters and digits
_LEAST_TEXT = 8  # fewer are a logo, or chance
_SOME_TEXT = 40  # a photograph's shapes seldom line up to as many
_ENOUGH_FOR_LANGUAGE = 30
_MUCH_TEXT = 100
_A_DIGIT = 50  # pixels of ink
_STRAY_INK = 0.05  # of a page's; with more outside its lines, some may have been passed over

_ADVICE = "scan it better or, if it is the language, name that in MAGALLANES_OCR_LANGUAGE"
_ILLEGIBLE = f"OCR cannot make it out; {_ADVICE}"
_PARTLY_LEGIBLE = f"OCR made out only part of it; {_ADVICE}"


@dataclass(frozen=True)
class _Way:
    """One way to read a picture."""

    language: str
    turn: int = 0
    layout: Layout = Layout.BLOCKS


def read_page(tesseract: Tesseract, picture: Image, named: str | None, expected: str = "") -> Page:
    """Read a picture in the `named` languages, or else in whichever reads best. The `expected` one is tried first."""
    whitened = cleaning.whitened(picture)
    if cleaning.is_blank(whitened):
        return Page()
    known = [language for language in (expected, ENGLISH, *tesseract.spoken) if tesseract.knows(language)]
    try:
        return _Search(tesseract, whitened, named or known[0], is_language_named=bool(named)).page()
    except OcrFailedError as error:
        return Page(problem=str(error))


class _Search:
    """Tries ways of reading until one is good enough. A clean page in the expected language takes one pass."""

    def __init__(self, tesseract: Tesseract, whitened: Image, language: str, is_language_named: bool) -> None:
        self._tesseract, self._whitened, self._is_language_named = tesseract, whitened, is_language_named
        self._way = _Way(language)
        self._turned: dict[int, Image] = {}
        self._tried: dict[_Way, Findings] = {}
        self._lacking = ""
        self._best = self._read(self._way)

    def page(self) -> Page:
        """Find the turn, the script, the language and the layout, and keep what is legible in the best reading."""
        has_text = self._has_text()
        if self._best.length and self._best.confidence < _RIGHT_SCRIPT:
            self._find_turn_and_script()
        if not self._is_language_named:
            self._find_language()
        blocks = self._best
        if self._best.confidence < _CLEAN or self._stray_ink().share > _STRAY_INK:
            self._try(replace(self._way, layout=Layout.SCATTERED), allowance=-0.05)  # it knows no columns
            self._try_with_latin_names()
        if max(blocks.confidence, self._best.confidence) >= _RIGHT_SCRIPT:
            self._find_lone_figures()
        kept = self._best
        if kept.confidence < (_LEGIBLE if has_text else _RIGHT_SCRIPT):
            kept = kept.surest(_CLEAN)  # such as the title of a drawing
        if kept.legible_length < _LEAST_TEXT:
            return Page(problem=_ILLEGIBLE if has_text else "", lacking=self._lacking)
        is_whole = blocks.length - kept.legible_length < max(_MUCH_TEXT, blocks.length / 4)
        return Page(kept.words(), self._way.language, "" if is_whole else _PARTLY_LEGIBLE, self._lacking)

    def _has_text(self) -> bool:
        """Whether the first pass saw text, legible or not. In a script that it did not expect, it sees little."""
        if self._best.length >= _SOME_TEXT:
            return True
        return self._best.length >= 2 * _LEAST_TEXT and cleaning.shows_print(self._whitened.reduce(2))

    def _find_turn_and_script(self) -> None:
        orientation = self._tesseract.orientation(self._picture(0))
        if orientation:
            languages = [self._way.language] if self._is_language_named else BY_SCRIPT.get(orientation.script, [])
            for language in languages:
                if self._best.confidence < _CLEAN:
                    self._try(_Way(language, orientation.turn))
            if orientation.is_sure_of_script and languages and not self._tesseract.knows(languages[0]):
                self._lacking = languages[0]
                return
        # With few letters to go by, Tesseract cannot tell, or is wrong.
        if self._best.confidence < _RIGHT_SCRIPT and not self._is_language_named:
            self._try_each_script(orientation.turn if orientation else 0)
        for turn in (180, 90, 270):
            if self._best.confidence < _LEGIBLE:
                self._try(replace(self._way, turn=turn))

    def _try_each_script(self, turn: int) -> None:
        """Read a few lines in every script, and the page in the one that suits them."""
        findings = self._read(_Way(self._way.language, turn))
        if findings.length < _LEAST_TEXT:
            return
        picture, (_, top, _, bottom) = self._picture(turn), findings.boxes[0]
        margin = min(2 * (bottom - top), picture.height // 8)
        strip = picture.crop((0, max(0, top - margin), picture.width, min(bottom + margin, picture.height)))
        merits = {}
        for language in filter(self._tesseract.knows, OF_EACH_SCRIPT):
            sample = self._tesseract.read(strip, language)
            merits[language] = sample.merit
            if sample.confidence >= _CLEAN and sample.length >= _SOME_TEXT:
                break
        if any(merits.values()):
            self._try(_Way(max(merits, key=lambda language: merits[language]), turn))

    def _find_language(self) -> None:
        """Try the language that the text seems to be in. Reading it in another of its script is enough to tell."""
        if self._best.legible_length < _ENOUGH_FOR_LANGUAGE or self._best.confidence < _LEGIBLE:
            return
        language = BY_CODE.get(detect(self._best.text))
        if not language or language.partition("_")[0] in self._way.language:
            return
        if self._tesseract.knows(language):
            self._try(replace(self._way, language=language), allowance=0.02)  # a missed accent costs little confidence
        elif self._best.confidence < _FLAWLESS:
            self._lacking = self._lacking or language

    def _try_with_latin_names(self) -> None:
        """Try English beside the page's language, since a page in another script often has names in Latin letters."""
        is_latin = len(re.findall("[a-zA-Z]", self._best.text)) > self._best.legible_length / 4
        is_settled = self._is_language_named or is_latin or ENGLISH in self._way.language
        if not is_settled and self._best.confidence >= _LEGIBLE:
            self._try(replace(self._way, language=f"{self._way.language}+{ENGLISH}"))

    def _find_lone_figures(self) -> None:
        """Read whole lines for their figures. In blocks, Tesseract takes a lone digit for a speck, or 1.89 for 89."""
        if self._stray_ink().beside_lines > _A_DIGIT or self._best.confidence < _RIGHT_SCRIPT:
            way = replace(self._way, layout=Layout.ONE_BLOCK)
            self._try(way, allowance=-0.1)  # it runs columns together
            self._best = self._best.with_figures_of(self._read(way))

    def _stray_ink(self) -> cleaning.StrayInk:
        return cleaning.stray_ink(self._picture(self._way.turn), self._best.boxes)

    def _try(self, way: _Way, allowance: float = 0) -> None:
        """Keep a way if it reads better. `allowance` is the share by which its merit is raised or lowered first."""
        if self._tesseract.knows(way.language):
            findings = self._read(way)
            if findings.merit * (1 + allowance) > self._best.merit:
                self._way, self._best = way, findings

    def _read(self, way: _Way) -> Findings:
        if way not in self._tried:
            self._tried[way] = self._tesseract.read(self._picture(way.turn), way.language, way.layout)
        return self._tried[way]

    def _picture(self, turn: int) -> Image:
        if turn not in self._turned:
            upright = self._whitened.rotate(-turn, expand=True)
            self._turned[turn] = cleaning.without_rules(cleaning.levelled(upright))
        return self._turned[turn]
