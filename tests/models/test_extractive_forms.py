"""The forms of a keyless report, with the real search models: overviews, comparisons, lists, links and refusals."""

import re
from pathlib import Path

import pytest

import magallanes
from labs import BRIEFS
from magallanes.report.verify import verify
from magallanes.settings import load_settings

YARD = {
    "tar.md": """# Tar

Tar is a black coating that is boiled from pine roots and brushed on a hull.

## Life

Tar lasts for two years before the hull must be coated again.

## Tools

A shipwright needs these tools for tarring:

- an iron kettle
- a long brush
- a caulking mallet
- a scraper
""",
    "copper.md": """# Copper

Copper is a metal sheathing that is nailed to a hull in thin plates.

## Life

Copper lasts for twelve years before the plates must be replaced.
""",
    "costs.md": """# Yard costs

| Work | 1801 | 1802 |
|---|---|---|
| Rigging | 410 | 455 |
| Caulking | 120 | 135 |
| Painting | 75 | 80 |
""",
    "heron.md": "# The Heron\n\nThe Heron was a brig that Ilse Varga designed in 1799.\n",
    "varga.md": "# Ilse Varga\n\nIlse Varga was born in Tornio, and died at sea.\n",
    "berg.md": "# Olof Berg\n\nOlof Berg was born in Visby, and kept the accounts of the yard.\n",
}


@pytest.fixture
def write(database_url, tmp_path, monkeypatch):
    """Researches a brief. Gives the report without its footnotes, whose every quotation is in its source."""
    monkeypatch.setenv("MAGALLANES_EMBEDDINGS", "local")
    (yard := tmp_path / "yard").mkdir()
    for name, text in YARD.items():
        (yard / name).write_text(text)

    def research(brief, source=yard, **options):
        report = magallanes.research(brief, [source], out="report.md", memory=False, **options).report
        assert {check.status for check in verify(report, [], load_settings(), tmp_path)} <= {"ok"}
        text = re.sub(r"(?m)^\[\^\d+\]:.*|\[\^\d+\]", "", report.read_text())
        assert "removed for failing" not in text
        return text

    return research


def test_an_overview_opens_with_its_best_lines_and_has_a_timeline_and_a_table(write, corpus):
    body = write((BRIEFS / "overview.md").read_text(), corpus).partition("\n---\n")[0]
    opening, *parts = body.split("\n## ")
    sections = dict(part.split("\n", 1) for part in parts)
    prose = "".join(text for title, text in sections.items() if title != "Timeline")
    lines = opening.split("\n\n")[1:]
    assert lines and not any(line.strip() in prose for line in lines)

    years = re.findall(r"(?m)^\| \D*(?:\d\d? \D+)?(\d{4}) \|", sections["Timeline"])
    assert years == sorted(years) and {"1519", "1520", "1521", "1522"} <= set(years)
    assert len(re.findall(r"(?m)^\| [\w ]+ \| \d+ \|", sections["Table of the five ships"])) == 5
    assert "18 Europeans" in sections["The return to Spain"]


def test_a_topic_is_told_in_facets_within_its_length(write, corpus):
    body = write("The mutiny", corpus / "mutiny.md", words=120).partition("\n---\n")[0]
    assert re.findall(r"(?m)^## (.+)", body)[:2] == ["What it is", "How it works"]
    assert "Puerto San Julián" in body
    assert len(re.sub(r"(?m)^[#*].*", "", body).split()) <= 120


def test_a_comparison_sets_like_beside_like(write):
    text = write("Compare tar and copper")
    assert re.search(r"\| Tar is a black coating[^|]+\| Copper is a metal sheathing", text)
    assert re.search(r"\| Tar lasts for two years[^|]+\| Copper lasts for twelve years", text)


def test_a_list_is_whole_a_figure_has_its_headings_and_a_link_is_followed(write):
    questions = [
        "Which tools does a shipwright need for tarring?",
        "How much did caulking cost in 1802?",
        "In which town was the person who designed the Heron born?",
    ]
    _, tools, cost, town = write("\n".join(f"- {question}" for question in questions)).split("\n## ")
    assert "- an iron kettle\n- a long brush\n- a caulking mallet\n- a scraper" in tools
    assert "| Work | 1801 | 1802 |\n| --- | --- | --- |\n| Caulking | 120 | 135 |" in cost and "Rigging" not in cost
    assert town.index("Ilse Varga designed") < town.index("born in Tornio") and "Visby" not in town


def test_a_question_on_the_subject_without_an_answer_cites_nothing_and_names_its_search(write):
    question = "How much does a barrel of tar weigh?"
    text = write(question)
    assert "No evidence" in text and f"Searched for “{question}”" in text

    assert "[^" not in Path("report.md").read_text()
