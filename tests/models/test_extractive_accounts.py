"""How the extractive model sets out an account, and how it reads a wish for a shorter one."""

import re
from pathlib import Path

import pytest

import magallanes
from magallanes.models.extractive.brief import understood
from magallanes.models.extractive.draft import quoted
from magallanes.models.extractive.goal import Goal
from magallanes.models.extractive.opening import opening
from magallanes.models.extractive.quotes import quotes_of, with_small_tables
from magallanes.models.extractive.revise import revise
from magallanes.models.extractive.work import Shown, Work
from magallanes.models.tasks import RevisionTask, SummaryTask
from magallanes.search.ranking import Ranker

UNITS = "(amounts in thousands, except the price of a barrel, the count of the ships and the wages of a single sailor)"
ACCOUNTS = f"""# Acme

## Review {UNITS}

For a discussion of the tolls in 1801 refer to our last report on tolls. Tolls rose in 1802 with the new bridge.

### Trade

| Item | 1802 | 1801 |
|---|---|---|
| Net sales | $940 | $870 |

## Staff

The staff numbered 120 at the end of 1802.
"""


def shown(text, heading="", number=1, kind="paragraph"):
    return Shown("a", number, "Acme", text, heading, kind)


def test_a_briefing_has_figures_with_their_units_and_no_signposts(database_url, tmp_path):
    (tmp_path / "acme.md").write_text(ACCOUNTS)
    brief = "Prepare an investor briefing on Acme: tolls, financial results and staff"
    magallanes.research(brief, [tmp_path / "acme.md"], out="report.md")
    body = re.sub(r"\[\^\d+\]|\\", "", Path("report.md").read_text()).partition("\n---\n")[0]
    title, tolls, results, staff = re.split(r"(?m)^## ", body)
    assert title.startswith("# Investor briefing on Acme\n")
    assert "### Review — Acme\n\nTolls rose" in tolls
    assert UNITS in results
    assert "| Net sales | $940 | $870 |" in results
    assert staff.startswith("Staff\n\n### Acme\n")


@pytest.mark.parametrize(
    ("size", "chosen", "last", "expected"),
    [(4, 3, "Total", 4), (4, 2, "Total", 2), (40, 3, "Total", 3), (4, 3, "Cebu", 3)],
)
def test_several_rows_of_a_small_table_bring_the_rest_if_one_is_its_total(size, chosen, last, expected):
    labels = [*(f"Port {number}" for number in range(1, size)), last]
    rows = [shown(f"{label}; Ships: {number}", "Ports", number, "table") for number, label in enumerate(labels, 1)]
    work = Work(0, [], set(), set(), [], {row.id: row for row in rows}, rows, rows, [], [])
    assert len(with_small_tables([quotes_of(row)[0] for row in rows[-chosen:]], work)) == expected


def test_a_request_after_a_question_gets_a_section_unless_it_is_about_the_form():
    request = understood("Who founded Acme? Summarize Acme's risks. Explain in Spanish.")
    assert [part.title for part in request.questions] == ["Who founded Acme?", "Acme's risks"]


def test_a_heading_as_long_as_a_sentence_gives_way_to_the_one_above():
    passage = shown("Tar is black.", "Stores › " + "word " * 30)
    assert quoted(list(quotes_of(passage)), "tar").startswith("### Stores — Acme\n")


def test_a_question_on_financial_results_keeps_its_words():
    assert "net income" in Goal("Acme › financial results").query
    assert Goal("Who audits the financial results?").query == "Who audits the financial results?"


@pytest.mark.parametrize(
    ("heading", "line", "is_taken"),
    [
        ("Trade", "Our trade grew by $40 in the ports of the north.", True),
        ("Trade (in millions)", "Our trade grew by $40 in the ports of the north.", False),
        ("Trade", "Our trade is the same in every port (see Note 11).", False),
        ("Trade", "We also trade in tar with the ports of the north.", False),
    ],
)
def test_a_summary_takes_no_line_that_needs_its_place(heading, line, is_taken):
    def section(number, title, heading, line):
        text = f"### {heading}\n\n{line} [0123456789ab#1]\nShips carry it all. [0123456789ab#1]"
        return {"number": number, "title": title, "text": text}

    other = "Every sailor of the fleet was paid in the spring."
    sections = [section(1, "Trade", heading, line), section(2, "Pay", "Pay", other), section(3, "Crew", "Crew", other)]
    summary = opening(SummaryTask(brief="Acme", title="Acme", language="en", sections=sections), Ranker())
    assert other in summary
    assert (line[:20] in summary) == is_taken


@pytest.mark.parametrize(
    ("feedback", "lengths"),
    [
        ("Add a section on tar. Keep the risks short.", {2: 100}),
        ("Add a section on tar and shorten section 1", {1: 60}),
        ("Make it shorter, please. Add a section on tar.", {1: 60, 2: 100}),
        ("Add a section on tar. Keep the preface short.", {}),
    ],
)
def test_a_wish_for_less_changes_a_length_and_no_goal(feedback, lengths):
    sections = [
        {"number": 1, "title": "Sales", "goal": "Acme › sales", "words": 120},
        {"number": 2, "title": "The main risks", "goal": "Acme › the main risks", "words": 200},
    ]
    revised = revise(RevisionTask(brief="Brief me on the firm", title="T", sections=sections, feedback=feedback))
    assert {change.number: change.words for change in revised.change} == lengths
    assert not any(change.goal for change in revised.change)
    assert [section.title for section in revised.add] == ["Tar"]


def test_the_word_short_alone_asks_for_no_cut():
    sections = [{"number": 1, "title": "Risks", "goal": "Acme › risks", "words": 120}]
    feedback = "Make the risks cover short sellers"
    (change,) = revise(RevisionTask(brief="Brief me on Acme", title="T", sections=sections, feedback=feedback)).change
    assert "short sellers" in change.goal
    assert not change.words
