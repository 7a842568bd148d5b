"""Arabic and Hebrew in the order they are read.

A PDF holds glyphs as they are placed. pdfium turns some words round and not others, so only places are trusted.
"""

import re
import unicodedata
from dataclasses import replace

from magallanes.sources.formats.layout import RIGHT_TO_LEFT, Line

# pdfium reverses the letters of a ligature, except those that it spelled out from one character.
_SPELLED_OUT = {unicodedata.normalize("NFKC", chr(code)) for code in (0xFDF2, *range(0xFEF5, 0xFEFD))}
_KINDS = {"L": "L", "R": "R", "AL": "R", "EN": "9", "AN": "9", "CS": ".", "ES": "-", "ET": "%", "WS": " "}
_BRACKETS = {bracket: pair for pair in ("()", "[]", "{}", "«»") for bracket in pair}


def lines(characters: list[Line]) -> list[Line]:
    """Runs of words on one baseline, from single characters in the order they were drawn."""
    rows: list[list[Line]] = []
    for character in characters:
        if not (rows and (rows[-1][0].level_with(character) or _is_mark(character))):
            rows.append([])
        rows[-1].append(character)
    found: list[Line] = []
    for row in rows:
        glyphs = _glyphs(row)
        kinds = _kinds(glyphs)
        leftward = kinds.count("R") > kinds.count("L")
        runs = _runs(glyphs)
        found += (replace(line, text=_read(run, leftward)) for line, run in (runs[::-1] if leftward else runs))
    return [line for line in found if line.text]


def _is_mark(character: Line) -> bool:
    return unicodedata.category(character.text[0]) == "Mn"


def _glyphs(row: list[Line]) -> list[Line]:
    """From left to right. The letters of a ligature share a box, and a vowel goes with the letter under it."""
    boxes: dict[tuple[float, float], Line] = {}
    for it in row:
        boxes.setdefault((it.left, it.right), replace(it, text="")).text += it.text
    for glyph in boxes.values():
        if RIGHT_TO_LEFT.search(glyph.text) and glyph.text not in _SPELLED_OUT:
            glyph.text = glyph.text[::-1]
    glyphs = sorted((it for it in boxes.values() if not _is_mark(it)), key=lambda it: it.left + it.right)
    for mark in filter(_is_mark, boxes.values() if glyphs else []):
        min(glyphs, key=lambda it: abs(it.left + it.right - mark.left - mark.right)).text += mark.text
    return glyphs


def _runs(glyphs: list[Line]) -> list[tuple[Line, list[Line]]]:
    """Glyphs that stand together, with the box around them. A narrow gap is a space."""
    size = max((it.size for it in glyphs), default=0)
    space = size / (5 if any(it.text == " " for it in glyphs) else 7)  # less is needed where none is drawn
    runs: list[tuple[Line, list[Line]]] = []
    for glyph in glyphs:
        if not runs or glyph.left - runs[-1][0].right > size:
            runs.append((replace(glyph, size=size), []))
        box, run = runs[-1]
        run += [replace(glyph, text=" "), glyph] if glyph.left - box.right > space else [glyph]
        box.right = max(box.right, glyph.right)
    return runs


def _kinds(glyphs: list[Line]) -> str:
    bases = (next((it for it in reversed(glyph.text.rstrip()) if it.isalnum()), glyph.text[0]) for glyph in glyphs)
    return "".join(_KINDS.get(unicodedata.bidirectional(it), "?") for it in bases)


def _read(run: list[Line], leftward: bool) -> str:
    """Undo the bidirectional algorithm: numbers and Latin words read rightward wherever they stand."""
    texts, kinds = [it.text for it in run], _kinds(run)
    joiner = "[.]" if re.search("[\u0600-\u06ff]", "".join(texts)) else "[.-]"  # Arabic ranges run leftward
    for span in re.finditer("^.*" if leftward else "R[^L]*R", kinds):
        start, end = span.span()
        for inner in re.compile(f"9*L(?:[^R]*L)?(?:[ .-]*9)*|9+(?:{joiner}9+)*%?").finditer(kinds, start, end):
            texts[inner.start() : inner.end()] = texts[inner.start() : inner.end()][::-1]
        texts[start:end] = texts[start:end][::-1]
    text = " ".join("".join(texts).replace("\u0640", "").split())  # the stroke that stretches a word
    # Whether a bracket has been mirrored varies, but the side of its word does not.
    text = re.sub(r"(?<!\S)[])}»](?=\w)", lambda it: _BRACKETS[it[0]][0], text)
    return re.sub(r"(?<=\S)[\[({«](?![\w\]})»])", lambda it: _BRACKETS[it[0]][1], text)
