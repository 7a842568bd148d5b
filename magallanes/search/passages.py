"""Documents as lists of passages: the unit that is searched, read and cited."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import regex
import sentencex

from magallanes.search.language import detect
from magallanes.text import clean, one_line

PASSAGE_BYTES = 1000
_TINY_BYTES = 80
_JOINED_BYTES = 400  # about what the embedder reads

# Reference marks copied from the web ("[3]", "[citation needed]", ":121,154") hide the end of a sentence.
_REFERENCE_MARKS = regex.compile(r"(?<=[.!?][\"”')]?)(?:\[[^\[\]]{1,20}\]|:\s?\d[\d,–-]*)+(?:\s+(?=[\p{Lu}¿¡\"“])|$)")


@dataclass(frozen=True)
class Passage:
    text: str
    heading: str = ""
    page: int | None = None


@dataclass(frozen=True)
class Document:
    doc: str
    title: str
    language: str
    passages: list[Passage]

    @classmethod
    def of(cls, doc: str, title: str, paragraphs: Iterable[Passage]) -> "Document":
        """Clean a reader's paragraphs and cut or join them to the size of passages."""
        tidy = [
            Passage(text, one_line(clean(paragraph.heading))[:200], paragraph.page)
            for paragraph in paragraphs
            if (text := one_line(clean(paragraph.text)))
        ]
        language = detect(" ".join(paragraph.text[:1000] for paragraph in tidy[:50]))
        passages = [
            Passage(text, paragraph.heading, paragraph.page)
            for paragraph in tidy
            for text in _cut(paragraph.text, language)
        ]
        return cls(doc, one_line(clean(title))[:200], language, _joined(passages))


def sentences(text: str, language: str) -> list[str]:
    """Split a paragraph. Each sentence is a verbatim part of it."""
    return [
        sentence
        for line in text.split("\n")
        for part in _REFERENCE_MARKS.split(line)
        for segment in sentencex.segment(language, part)
        if (sentence := segment.strip())
    ]


def _joined(passages: list[Passage]) -> list[Passage]:
    """Runs of tiny paragraphs, such as list items and rows, become the lines of one passage."""
    joined: list[Passage] = []
    joinable = False
    for passage in passages:
        tiny = len(passage.text.encode()) < _TINY_BYTES
        if tiny and joinable and ((last := joined[-1]).heading, last.page) == (passage.heading, passage.page):
            joined[-1] = Passage(f"{last.text}\n{passage.text}", last.heading, last.page)
        else:
            joined.append(passage)
        joinable = (tiny or passage.text.endswith(":")) and len(joined[-1].text.encode()) < _JOINED_BYTES - _TINY_BYTES
    return joined


def _cut(text: str, language: str) -> Iterator[str]:
    """Parts of about equal size, ending at a sentence if possible and at a word if not."""
    parts = -(-len(text.encode()) // PASSAGE_BYTES)
    size = len(text) // parts
    start = 0
    while parts > 1 and len(text) - start > size * 1.4:
        window = text[start : start + int(size * 1.4)]
        ends = [window.rfind(sentence) for sentence in sentences(window, language)[1:]]
        ends = [end for end in ends if end > size / 4] or [window.rfind(" ", size // 2, size) + 1 or size]
        end = min(ends, key=lambda end: abs(end - size))
        yield window[:end].strip()
        start += end
    yield text[start:].strip()
