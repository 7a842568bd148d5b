"""From lines placed on pages to paragraphs in reading order."""

import re
from bisect import bisect
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_low

_PROSE = 22  # characters; shorter lines side by side are a table, not columns
_SENTENCE_LINES = 6
_SENTENCE_END = re.compile(r"[.!?:。！？][\"”»')\]]?$")
_ITEM = re.compile(r"[•◦▪●■\uf0b7] ?|[-–*] |\d{1,2}[.)] ")
RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_UNSPACED = "[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"


@dataclass(slots=True)
class Line:
    text: str
    left: float
    right: float
    bottom: float  # grows down the page
    size: float
    cells: int = 1

    def level_with(self, other: "Line") -> bool:
        return abs(self.bottom - other.bottom) < max(self.size, other.size) / 2

    def absorb(self, other: "Line") -> None:
        if len(other.text) > len(self.text):
            self.bottom, self.size = other.bottom, other.size
        self.cells += max(other.left - self.right, self.left - other.right) > 2 * self.size
        self.text += " " + other.text
        self.left, self.right = min(self.left, other.left), max(self.right, other.right)


def paragraphs(pages: list[list[Line]]) -> tuple[str, list[tuple[str, str, int]]]:
    """The headline, and each paragraph with its heading and page."""
    pages = [_rows(_ordered(lines)) for lines in pages]
    sizes: Counter[float] = Counter()
    for lines in pages:
        for line in lines:
            sizes[round(line.size, 1)] += len(line.text)
    large = 1.15 * max(sizes, key=sizes.__getitem__, default=0)
    compounds = {it for lines in pages for line in lines for it in re.findall(r"\b\w+-\w+", line.text.lower())}
    blocked = [_blocks(lines) for lines in pages]
    for page, following in pairwise(blocked):
        _finish_sentence(page, following)
    headline, heading, found = "", "", []
    for number, blocks in enumerate(blocked, 1):
        for place, block in enumerate(blocks, 1):
            text = _joined(block, compounds)
            if block[0].size > large and len(text) < 150 and not text.endswith("."):
                if number == place == 1:
                    headline = text
                if place < len(blocks) and blocks[place][0].size <= large:
                    heading = text
                    continue
            found.append((text, heading, number))
    return headline, found


def _finish_sentence(page: list[list[Line]], following: list[list[Line]]) -> None:
    """A sentence that runs over the end of a page belongs whole to the page where it starts."""
    if not (page and following and _runs_on(page[-1][-1], following[0][0])):
        return
    rest = following[0]
    if page[-1][-1].cells > 1 or _resized(page[-1][-1], rest[0]):
        return
    for place, line in enumerate(rest[:_SENTENCE_LINES]):
        if end := re.search(r"[.!?][\"”»')]?(?: (?=[^a-z\d])|$)", line.text):
            page[-1] += [*rest[:place], replace(line, text=line.text[: end.end()].rstrip())]
            line.text = line.text[end.end() :]
            del rest[: place + (not line.text)]
            del following[: not rest]
            return


def _gutter(lines: list[Line]) -> float | None:
    """The left edge of a column of prose that stands beside another."""
    prose = [line for line in lines if len(line.text) >= _PROSE]
    for edge, _ in Counter(round(line.left) for line in prose).most_common(6):
        right = [line for line in prose if abs(line.left - edge) < 2 * line.size]
        left = [line for line in prose if line.right < edge]
        beside = [line for line in right if any(abs(line.bottom - it.bottom) < line.size for it in left)]
        # Prose runs on from line to line, where each cell of a table starts afresh.
        if len(beside) >= 3 and any(not (line.text[0].isupper() or line.text[0].isdigit()) for line in right + left):
            return min(line.left for line in right) - 2
    return None


def _ordered(lines: list[Line]) -> list[Line]:
    """Columns from left to right, between the lines that span them. Other pages keep the order of drawing."""
    if (
        sum(bool(RIGHT_TO_LEFT.search(line.text)) for line in lines) * 2 > len(lines)
        or (edge := _gutter(lines)) is None
    ):
        return lines
    spanning = sorted(line.bottom for line in lines if line.left < edge < line.right)
    parts: dict[tuple[int, int], list[Line]] = {}
    for line in lines:
        band = bisect(spanning, line.bottom + line.size / 2)
        across = band and line.bottom - spanning[band - 1] < line.size / 2
        parts.setdefault((band, 0 if across else 1 if line.left < edge else 2), []).append(line)
    if len(parts) == 1:
        return lines
    return [line for key in sorted(parts) for line in _ordered(parts[key])]


def _rows(lines: list[Line]) -> list[Line]:
    rows: list[Line] = []
    for line in lines:
        if rows and rows[-1].level_with(line):
            rows[-1].absorb(line)
        else:
            rows.append(line)
    return rows


def _blocks(lines: list[Line]) -> list[list[Line]]:
    steps = [step for above, line in pairwise(lines) if (step := line.bottom - above.bottom) > 0]
    pitch = median_low(sorted(steps)[: len(steps) // 2 + 1]) if steps else 0
    blocks = [[line] for line in lines[:1]]
    for above, line in pairwise(lines):
        ended = _SENTENCE_END.search(above.text)
        widest = max(it.right - it.left for it in (line, *blocks[-1][-3:]))
        short = above.right - above.left < widest * (0.9 if ended else 0.6)
        apart = line.bottom - above.bottom > 1.3 * max(pitch, line.size)
        indented = ended and line.left - above.left > line.size / 2
        tabular = above.cells > 1 or line.cells > 1
        fresh = apart or short or _resized(above, line) or indented or tabular or _ITEM.match(line.text)
        if fresh and not _runs_on(above, line):
            blocks.append([])
        blocks[-1].append(line)
    return blocks


def _runs_on(above: Line, line: Line) -> bool:
    return not _SENTENCE_END.search(above.text) and line.text[0].islower()


def _resized(above: Line, line: Line) -> bool:
    return abs(line.size - above.size) > 0.14 * min(line.size, above.size)


def _joined(block: list[Line], compounds: set[str]) -> str:
    def mended(word: re.Match[str]) -> str:
        """The hyphen of "SKU-77B" or "Jean-Paul" is the word's own, as is one that it has elsewhere."""
        broken = word[1][-1:].isalpha() and word[2][:1].islower() and f"{word[1]}-{word[2]}".lower() not in compounds
        return word[1] + ("" if broken else "-") + word[2]

    text = re.sub(r"(?<!\w)(\w*)(?:\x02\s?|(?<=\w)[-\u2010]\n)(\w*)", mended, "\n".join(line.text for line in block))
    return re.sub(f"(?<={_UNSPACED})\n(?={_UNSPACED})|\xad\n?", "", text).replace("\n", " ")
