"""The outline that comes with a part of a long document."""

from collections import Counter
from itertools import accumulate

from magallanes.search.rows import STEP
from magallanes.sources.results import ReadPassage
from magallanes.text import clip, tokens

_LONGEST_HEADING = 70


def outline(passages: list[ReadPassage], size: int) -> str | None:
    """Each heading after the number of its first passage. Of too many, those with most under them are listed."""
    entries: dict[str, str] = {}  # by heading path
    lengths: Counter[str] = Counter()
    for passage in passages:
        for path in _paths(passage.heading):
            lengths[path] += 1
            if path not in entries:
                entries[path] = _entry(path, passage)
    # Among equals, every eighth comes before every fourth, and so on, so that they span the document.
    spread = {path: position & -position for position, path in enumerate(entries, 1)}
    ranked = sorted(entries, key=lambda path: (-lengths[path], -spread[path]))
    needed = accumulate(tokens(entries[path]) for path in ranked)
    listed = {path for path, total in zip(ranked, needed, strict=True) if total <= size}
    caveat = f" (the {len(listed)} largest of {len(entries)} sections)" if len(listed) < len(entries) else ""
    text = "; ".join(entry for path, entry in entries.items() if path in listed) + caveat
    return text or None


def _paths(heading: str | None) -> list[str]:
    """A heading path, after each of those that it stands under."""
    return list(accumulate(heading.split(STEP), lambda above, step: above + STEP + step)) if heading else []


def _entry(path: str, first: ReadPassage) -> str:
    where = f"p. {first.page}" if first.page else first.place
    entry = f"#{first.number} {clip(path.rpartition(STEP)[2], _LONGEST_HEADING)}"
    return f"{entry} ({where})" if where else entry
