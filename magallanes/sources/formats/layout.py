"""From lines placed on pages to paragraphs in reading order."""

import re
from bisect import bisect
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

_PROSE = 22  # characters; shorter lines side by side are a table, not columns
_SENTENCE_END = re.compile(r"[.!?:。！？][\"”»')\]]?$")
_ITEM = re.compile(r"[•◦▪●■\uf0b7] ?|[-–*] |\d{1,2}[.)] ")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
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
        self.cells += other.left - self.right > 2 * self.size
        self.text += " " + other.text
        self.left, self.right = min(self.left, other.left), max(self.right, other.right)


def paragraphs(pages: list[list[Line]]) -> tuple[str, list[tuple[str, str, int]]]:
    """The headline, and each paragraph with its heading and page."""
    pages = [_rows(_ordered(lines)) for lines in _without_margins(pages)]
    sizes: Counter[float] = Counter()
    for lines in pages:
        for line in lines:
            sizes[round(line.size, 1)] += len(line.text)
    large = 1.15 * max(sizes, key=sizes.__getitem__, default=0)
    headline, heading, found = "", "", []
    for number, lines in enumerate(pages, 1):
        blocks = _blocks(lines)
        for place, block in enumerate(blocks, 1):
            text = _joined(block)
            if block[0].size > large and len(text) < 150 and not text.endswith("."):
                if number == place == 1:
                    headline = text
                if place < len(blocks) and blocks[place][0].size <= large:
                    heading = text
                    continue
            found.append((text, heading, number))
    return headline, found


def _without_margins(pages: list[list[Line]]) -> list[list[Line]]:
    """Drop page numbers, and the headers and footers that most pages repeat."""

    def marks(lines: list[Line]) -> dict[int, tuple[str, int]]:
        heights = [line.bottom for line in lines] or [0]
        top, bottom = min(heights), max(heights)
        return {
            place: (re.sub(r"(?i)^\d+$|(?<=page )\d+|(?<=página )\d+|^\d+(?= ?/)", "#", line.text), round(line.bottom))
            for place, line in enumerate(lines)
            if min(line.bottom - top, bottom - line.bottom) < 1 and len(line.text) < 100
        }

    edges = [marks(lines) for lines in pages]
    seen = Counter(mark for edge in edges for mark in set(edge.values()))
    return [
        [
            line
            for place, line in enumerate(lines)
            if not (place in edge and (line.text == str(number) or seen[edge[place]] >= max(3, len(pages) * 0.4)))
        ]
        for number, (lines, edge) in enumerate(zip(pages, edges, strict=True), 1)
    ]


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
        sum(bool(_RIGHT_TO_LEFT.search(line.text)) for line in lines) * 2 > len(lines)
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
        resized = abs(line.size - above.size) > 0.14 * min(line.size, above.size)
        indented = ended and line.left - above.left > line.size / 2
        runs_on = not ended and line.text[0].islower()
        tabular = above.cells > 1 or line.cells > 1
        if not runs_on and (apart or short or resized or indented or tabular or _ITEM.match(line.text)):
            blocks.append([])
        blocks[-1].append(line)
    return blocks


def _joined(block: list[Line]) -> str:
    text = "\n".join(line.text for line in block)
    # A word broken at the margin is mended, but the hyphen of "SKU-77B" or "Jean-Paul" is its own.
    text = re.sub(
        r"(.?)\x02\s?(.?)", lambda it: it[1] + ("" if (it[1].isalpha() and it[2].islower()) else "-") + it[2], text
    )
    return re.sub(f"(?<={_UNSPACED})\n(?={_UNSPACED})|(?<=\\w-)\n|\xad\n?", "", text).replace("\n", " ")
