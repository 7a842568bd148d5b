"""Words that the end of a line broke, or that lack a ligature."""

import re
from dataclasses import dataclass
from itertools import product

from magallanes.sources.formats.layout.lines import UNKNOWN, Line

_BROKEN_WORD = re.compile(r"(?<!\w)(\w*)(?:\x02\s?|(?<=\w)[-\u2010]\n)(\w*)")
_UNSPACED = "[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"
_NEEDLESS_BREAK = re.compile(f"(?<={_UNSPACED})\n(?={_UNSPACED})|\xad\n?")
_WITH_UNKNOWN = re.compile(rf"(?<!\w)([^\W\d]*){UNKNOWN}([^\W\d]*)")
_LIGATURES = ("fi", "fl", "ff", "ffi", "ffl", "ti")
# A font that names no letters for a ligature lacks them in every word, so the document cannot show how one is spelt.
_ENGLISH_STEMS = """
    first fisc fin file filing fill film filter fir five fift fix field figur fish fight fit fici fid benefi
    flat flect flex flict flight float flood floor flow fluct fluen fluid
    affair affect afford differ effect effort offer offs staff suffer tariff buffer
    affili affirm diffic effic offic suffic traffic"""
_ENGLISH = [  # the surest first
    re.compile(rf"(?:un|in|re|de|dis|non|out|over|under|con|pro)*(?:{'|'.join(_ENGLISH_STEMS.split())})"),
    re.compile(r"\w{2,}ifi[ceg]"),  # specific, verified
]


@dataclass(frozen=True)
class Mender:
    """Puts lines on one, and mends the words that were broken at their ends."""

    compounds: set[str]  # the words that the document writes with a hyphen
    words: set[str]  # all that it has, if some have an unknown glyph

    @classmethod
    def of(cls, pages: list[list[Line]]) -> "Mender":
        texts = [line.text.lower() for lines in pages for line in lines]
        compounds = {word for text in texts if "-" in text for word in re.findall(r"\b\w+-\w+", text)}
        has_unknown = any(UNKNOWN in text for text in texts)
        return cls(compounds, {word for text in texts for word in re.findall(r"\w+", text)} if has_unknown else set())

    def __call__(self, text: str) -> str:
        if "\x02" in text or "-\n" in text or "\u2010\n" in text:
            text = _BROKEN_WORD.sub(lambda word: self._mended(word[1], word[2]), text)
        if UNKNOWN in text:
            text = _WITH_UNKNOWN.sub(self._spelt_out, text)
        return _NEEDLESS_BREAK.sub("", text).replace("\n", " ")

    def text(self, paragraph: list[Line]) -> str:
        return self("\n".join(line.text for line in paragraph))

    def _mended(self, start: str, end: str) -> str:
        """Join a broken word. It keeps a hyphen of its own, as in "SKU-77B", "Jean-Paul" or any of the compounds."""
        hyphenated = f"{start}-{end}"
        if start[-1:].isalpha() and end[:1].islower() and hyphenated.lower() not in self.compounds:
            return start + end
        return hyphenated

    def _spelt_out(self, word: re.Match[str]) -> str:
        """Take an unknown glyph for a ligature if that gives a word which the document has, or a common English one."""
        spellings: list[str] = [word[1] + ligature + word[2] for ligature in _LIGATURES if len(word[0]) > 2]
        for spelling in spellings:
            if spelling.lower() in self.words:
                return spelling
        for pattern, spelling in product(_ENGLISH, spellings):
            if (known := pattern.match(spelling.lower())) and known.end() > len(word[1]):
                return spelling
        return word[0]
