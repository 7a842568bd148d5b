"""A report's Markdown in pages that each fit an agent's context and hold the footnotes that they cite."""

import re
from collections.abc import Iterator

PAGE = 20_000  # characters: about 5,000 tokens of English

_MARK = re.compile(r"(?<!\\)\[\^(\d+)\]")
_BLOCK_END = re.compile(r"(?<=\n\n)")
_LINE_OR_SENTENCE_END = re.compile(r"(?<=\n)|(?<=\d\] )")


def paginate(markdown: str, size: int = PAGE) -> list[str]:
    """Only a sentence that is longer than `size` with its footnotes makes a longer page."""
    if len(markdown) <= size:
        return [markdown]
    blocks, footnotes = _BLOCK_END.split(markdown), {}
    while blocks and (mark := _MARK.match(blocks[-1])):
        footnotes[mark[1]] = blocks.pop().strip()

    def with_footnotes(text: str) -> str:
        cited = [footnotes[number] for number in dict.fromkeys(_MARK.findall(text)) if number in footnotes]
        return "\n\n".join([text.rstrip(), *cited]) + "\n"

    pages = [""]
    for block in _under_their_headings(blocks):
        for piece in [block] if len(with_footnotes(block)) <= size else _LINE_OR_SENTENCE_END.split(block):
            if pages[-1].strip() and piece.strip() and len(with_footnotes(pages[-1] + piece)) > size:
                pages.append("")
            pages[-1] += piece
    return [with_footnotes(page) for page in pages]


def _under_their_headings(blocks: list[str]) -> Iterator[str]:
    """Join each heading to the block after it, so that no page ends with one."""
    joined = ""
    for block in blocks:
        joined += block
        if not block.startswith("#"):
            yield joined
            joined = ""
    yield joined
