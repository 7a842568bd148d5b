"""How a keyless report is scored."""

import pytest

from benchmarks.briefs import Brief, Score
from benchmarks.keyless import Quotation, Written

FOOTNOTES = {1: Quotation("ships.md", 1, "Five ships sailed."), 2: Quotation("return.md", 7, "One came back.")}
REPORT = Written(
    "# Cloves\n\nFive ships sailed.[^1]\n\n## Nutmeg\n\nOne came back.[^2]\n\n[^1]: ships.md: “Mace”\n", FOOTNOTES, 0
)


def test_only_the_first_words_of_the_body_are_read():
    assert REPORT.body() == "Five ships sailed. One came back."
    assert (REPORT.body(4), REPORT.cited(4)) == ("Five ships sailed. One", [FOOTNOTES[1]])


@pytest.mark.parametrize(
    ("kind", "nuggets", "wrong", "is_usable"),
    [
        ("topic", [["six", "five SHIPS"], ["cloves"]], ["mace"], True),
        ("topic", [["five"], ["cloves"], ["nutmeg"]], [], False),
        ("topic", [["five"]], ["came back"], False),
        ("fact", [["five"], ["cloves"]], [], False),
        ("unanswerable", [], [], False),
    ],
)
def test_a_usable_report_has_enough_nuggets_and_nothing_wrong(kind, nuggets, wrong, is_usable):
    brief = Brief(id="", corpus="", kind=kind, brief="", words=80, nuggets=nuggets, wrong=wrong)
    assert Score.of(brief, REPORT).is_usable == is_usable
