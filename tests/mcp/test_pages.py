import re

import pytest

from magallanes.mcp.pages import paginate

NOTES = [f"[^{number}]: log.md: “Day {number} was calm.”" for number in range(1, 41)]
SENTENCES = [f"Day {number} passed.[^{number}]" for number in range(1, 41)]
BODIES = {
    "sections": "\n\n".join(f"## Part\n\n{sentence}" for sentence in SENTENCES),
    "paragraph": " ".join(SENTENCES),
    "list": "\n".join(f"- {sentence}" for sentence in SENTENCES),
}


@pytest.mark.parametrize("shape", BODIES)
def test_pages_are_short_lose_nothing_and_hold_their_own_footnotes(shape):
    body = f"# Log\n\n{BODIES[shape]}\n\nAgain.[^1] Not a mark: \\[^2]"
    pages = paginate("\n\n".join([body, *NOTES]) + "\n", size=300)

    assert len(pages) > 5 and max(map(len, pages)) <= 300
    texts = [re.sub(r"(?m)^\[\^.*", "", page) for page in pages]
    assert " ".join(texts).split() == body.split()
    for page, text in zip(pages, texts, strict=True):
        assert [NOTES[int(number) - 1] for number in re.findall(r"\.\[\^(\d+)", text)] == re.findall(r"(?m)^\[.*", page)
        assert not text.rstrip().endswith("## Part")
