"""Page numbers, and the headers and footers that pages repeat."""

import re
from collections import Counter
from itertools import pairwise

from magallanes.sources.formats.layout import Line

_MARGIN_ROWS = 2  # that a header or a footer may take
_PAGE = re.compile(r"(?i)^(?:\d+|[ivx]+)$|(?<=page )\d+|(?<=página )\d+")


def without_margins(pages: list[list[Line]]) -> list[list[Line]]:
    edges = [_edges(lines, number) for number, lines in enumerate(pages, 1)]
    seen = Counter(mark for edge in edges for mark in set().union(*edge.values()))
    often = max(3, min(len(pages) * 0.4, 5))  # each chapter may have a header of its own
    return [
        [line for place, line in enumerate(lines) if not any(seen[it] >= often or not it for it in edge.get(place, ()))]
        for lines, edge in zip(pages, edges, strict=True)
    ]


def _edges(lines: list[Line], number: int) -> dict[int, set[tuple[object, ...]]]:
    """What would show each line at the top or foot of a page to be repeated. The page's own number needs nothing."""
    heights = sorted({round(line.bottom) for line in lines})
    outer, near = heights[:1] + heights[-1:], heights[:_MARGIN_ROWS] + heights[-_MARGIN_ROWS:]
    edges: dict[int, set[tuple[object, ...]]] = {}
    for place, line in enumerate(lines):
        if (height := round(line.bottom)) not in near or len(line.text) > 150:
            continue
        edges[place] = {(height, _PAGE.sub("", line.text))} if _in_margin(line, heights) else set()
        if height in outer and line.text.strip("-–— ") == str(number):
            edges[place].add(())
        if edges[place]:
            # A number that keeps step with the pages is theirs, wherever the count began.
            for it in re.finditer(r"\d{1,5}", line.text):
                edges[place].add((height, line.text[: it.start()], int(it[0]) - number, line.text[it.end() :]))
    return edges


def _in_margin(line: Line, heights: list[int]) -> bool:
    """Whether blank space parts it from the body. The first row of a table repeats too, and must stay."""
    inward = heights if line.bottom - heights[0] < heights[-1] - line.bottom else heights[::-1]
    steps = [abs(a - b) for a, b in pairwise(inward[inward.index(round(line.bottom)) : _MARGIN_ROWS + 1])]
    return not steps or max(steps) > 1.6 * line.size
