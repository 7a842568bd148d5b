"""Source code, in runs of whole lines. Indentation shows where a definition ends, in any language."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

from magallanes.search.passages import PASSAGE_BYTES, Passage
from magallanes.search.rows import STEP
from magallanes.sources.clutter import refuse_private_keys
from magallanes.sources.formats import Parsed, UnreadableError

_DEFINITION = re.compile(
    r"(?:[\w()]+ ){0,3}?(?:def|class|fn|func|fun|function\*?|sub|struct|enum|trait|impl|interface|module|namespace)"
    r"(?:<[^>]*>)? (?:\([^()]*\) )?([\w.$:]*\w)"
    r"|(?:export )?(?:const|let|var) ([\w$]+) = (?:async )?(?:function|\(.*=>)"
    r"|(?!(?:if|else|for|while|switch|return|catch|new|await|throw|using|with|match)\b)"
    r"(?:[\w<>\[\],:*&]+ +){0,6}[*&]?([\w:~]+)\([^;=]*\)[^;=(]*\{$"
)
_LONGEST_DEFINITION = 200  # characters that are looked at
_MINIFIED = 500  # characters in the mean line
_SHORTEST = 300  # bytes; a run that is shorter does not end at a definition


class _Opens(IntEnum):
    """What a line opens, and so how good a place it is to start a run."""

    NOTHING = 0
    BLOCK = 1  # it follows an empty line
    DEFINITION = 2  # with its comments


@dataclass(frozen=True, slots=True)
class _Line:
    number: int
    text: str
    heading: str  # the definitions that it is in
    opens: _Opens


def parse(text: str) -> Parsed:
    """Read a file in passages that each name their lines, under the names of the definitions that they are in."""
    refuse_private_keys(text)
    if len(text) > 10 * _MINIFIED and len(text) > _MINIFIED * (text.count("\n") + 1):
        raise UnreadableError("it is minified; use the code from which it was made")
    return Parsed("", [_passage(run) for run in _runs(_lines(text))])


def _lines(text: str) -> list[_Line]:
    """The lines that hold something."""
    lines: list[_Line] = []
    within: list[tuple[int, str]] = []  # the indentation and name of each open definition
    for number, line in enumerate(text.split("\n"), 1):
        code = line.strip()
        if not code:
            continue
        indentation = len(line) - len(line.lstrip())
        while within and indentation <= within[-1][0] and code[0] not in "(){}#":
            within.pop()
        definition = None if code.endswith(";") else _DEFINITION.match(code[:_LONGEST_DEFINITION])
        if definition:
            within = [*within[-5:], (indentation, next(filter(None, definition.groups())))]
        follows_gap = not lines or lines[-1].number < number - 1
        heading = STEP.join(name for _, name in within)
        lines.append(_Line(number, line.rstrip(), heading, _Opens.BLOCK if follows_gap else _Opens.NOTHING))
        if definition:
            _start_at_comments(lines)
    return lines


def _start_at_comments(lines: list[_Line]) -> None:
    """Let the definition on the last line start at the comments and decorators above it."""
    place = len(lines) - 1
    while not lines[place].opens and lines[place - 1].text.lstrip().startswith(("#", "/", "*", "@", "--")):
        place -= 1
    lines[place] = _Line(lines[place].number, lines[place].text, lines[-1].heading, _Opens.DEFINITION)


def _runs(lines: list[_Line]) -> Iterator[list[_Line]]:
    """Cut before definitions. A run that is still too long is cut at its last empty line, or else anywhere."""
    run: list[_Line] = []
    size = 0
    for line in lines:
        if line.opens == _Opens.DEFINITION and size > _SHORTEST:
            yield run
            run, size = [], 0
        while run and size + _size(line) > PASSAGE_BYTES:
            gaps = [place for place in range(len(run) // 3 + 1, len(run)) if run[place].opens]
            end = gaps[-1] if gaps and not line.opens else len(run)
            yield run[:end]
            run = run[end:]
            size = sum(map(_size, run))
        run.append(line)
        size += _size(line)
    if run:
        yield run


def _size(line: _Line) -> int:
    return len(line.text.encode()) + 1 + bool(line.opens)


def _passage(run: list[_Line]) -> Passage:
    first, last = run[0].number, run[-1].number
    text = run[0].text
    for above, line in pairwise(run):
        text += ("\n\n" if line.number > above.number + 1 else "\n") + line.text
    place = f"lines {first}–{last}" if last > first else f"line {first}"
    return Passage(text, run[0].heading, place=place, kind="code")
