"""What the extractive model quotes for a question."""

import re
from pathlib import Path

import pytest

import magallanes
from magallanes.checking.rules import Support
from magallanes.models.extractive.dates import date_in
from magallanes.models.extractive.revise import revise
from magallanes.models.tasks import RevisionTask
from magallanes.report.citations import Evidence
from magallanes.report.model import Citation
from magallanes.report.verify import verify
from magallanes.search.ranking import Ranker
from magallanes.settings import load_settings

DOCUMENTS = {
    "ada.md": """# Ada Brook

Ada Brook was born in Leeds. Ada Brook kept bees. Her patents brought in the money that financed her workshop.

In 1902 Brook patented a loom of her own design. Brook wrote to her sister:
""",
    "towns.md": "# Towns\n\n## Trade\n\nHuman capital drives trade.\n\n## Walls\n\nThe walls are of granite.\n",
    "rivers.md": "# Rivers\n\nRivers carry silt. Quantum effects play no part in a flood.\n",
}


@pytest.fixture
def sections(database_url, tmp_path):
    """Researches a brief and gives each section's text by its title."""
    (folder := tmp_path / "sources").mkdir()
    for name, text in DOCUMENTS.items():
        (folder / name).write_text(text)

    def run(brief, source=folder):
        magallanes.research(brief, [source], out="report.md")
        return dict(re.findall(r"^## (.+)\n\n(.+)", Path("report.md").read_text(), re.M))

    return run


def test_two_questions_on_one_subject_get_their_own_sentences(sections):
    born, funded = sections("Where was Ada Brook born, and how was she financed?").values()
    assert born.startswith("Ada Brook was born in Leeds.")
    assert "workshop" not in born
    assert "financed her workshop" in funded
    assert "Leeds" not in funded


def test_meaning_finds_paraphrases_and_translations_but_invents_no_evidence(sections, monkeypatch):
    monkeypatch.setenv("MAGALLANES_EMBEDDINGS", "local")
    questions = {
        "How was Ada Brook funded?": "financed her workshop",
        "¿De qué piedra son los muros?": "granite",
        "What was Ada Brook's favourite opera?": "No se encontró evidencia",
        "What is the capital of Australia?": "No se encontró evidencia",
        "¿Cómo se cocina una paella?": "No se encontró evidencia",
    }
    found = sections("\n".join(f"- {question}" for question in questions))
    assert {it: found[it] for it, expected in questions.items() if expected not in found[it]} == {}
    assert "loom" not in found["How was Ada Brook funded?"]


def test_a_clear_answer_is_not_padded(sections, corpus, monkeypatch):
    monkeypatch.setenv("MAGALLANES_EMBEDDINGS", "local")
    (text,) = sections("Which chief led the warriors of Mactan against Magellan?", corpus / "philippines.md").values()
    assert "Lapulapu" in text
    assert text.count("[^") == 1


@pytest.mark.parametrize(
    "brief", ["What is the capital of Australia?", "What was Ada Brook's favourite opera?", "Quantum computing"]
)
def test_a_shared_word_is_not_evidence(sections, brief):
    (text,) = sections(brief).values()
    assert "No evidence" in text
    assert "[^" not in Path("report.md").read_text()


def test_a_summary_covers_every_document_in_whole_sentences(sections):
    found = sections("Summarize these documents")
    assert list(found) == ["Ada Brook", "Rivers", "Trade", "Walls"]
    assert "granite" in found["Walls"]
    assert "granite" not in found["Trade"]
    assert "sister" not in found["Ada Brook"]


def test_a_summary_keeps_openings_and_like_headings(sections, tmp_path):
    (folder := tmp_path / "kits").mkdir()
    for kit in ("Oak", "Elm"):
        (folder / f"{kit}.md").write_text(f"# {kit} kit\n\nThe {kit} kit makes a boat.\n\n## Costs\n\n{kit} is dear.\n")
    said = " ".join(sections("Summarize these documents", folder).values())
    assert [kit for kit in ("Oak", "Elm") if f"{kit} kit makes" in said and f"{kit} is dear" in said] == ["Oak", "Elm"]


def test_what_looks_like_a_mark_or_a_label_is_quoted_as_it_stands(sections, tmp_path):
    lines = [
        "GAP: tar is short.",
        "CONFLICT: tar is dear.",
        "Tar was added (0123456789ab).",
        "Tar [inference] is black.",
    ]
    table = "| Sign | Meaning |\n|---|---|\n| * | more tar |\n| % | less tar |\n"
    (file := tmp_path / "a.md").write_text(
        "# Tar\n\n## Notes\n\n" + "".join(f"- {it}\n" for it in lines) + f"\n## Signs\n\n{table}"
    )
    sections("- List the notes\n- List the signs", file)
    body, closing = re.sub(r"\[\^\d+\]|\\", "", Path("report.md").read_text()).split("\n---\n")
    assert [line for line in [*lines, "| * | more tar |", "| % | less tar |"] if line not in body] == []
    assert "No section reported a gap" in closing and "removed" not in closing and "unsupported" not in body


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("于1799年3月4日下水", (1799, 3, 4)),
        ("1805年，沉没", (1805, 0, 0)),
        ("Le 4 mars 1799.", (1799, 3, 4)),
        ("In 1801 prices rose.", (1801, 0, 0)),
        ("It carried 1200 barrels.", None),
    ],
)
def test_dates_are_told_from_counts(text, date):
    found = date_in(text)
    assert (found and (found.year, found.month, found.day)) == date


def test_a_pronoun_brings_its_antecedent(sections, tmp_path):
    (log := tmp_path / "log.md").write_text(
        "The fleet had five ships. Francisco Albo came from Rhodes. He was the pilot."
    )
    assert list(sections("Who was the pilot?", log).values()) == [
        "Francisco Albo came from Rhodes.[^1] He was the pilot.[^1]"
    ]


def test_one_sentence_of_feedback_can_drop_and_add():
    titles = ["Who directs the Warsaw office?", "When did Tesla die?"]
    sections = [{"number": number, "title": it, "goal": it} for number, it in enumerate(titles, 1)]
    feedback = "Drop the Tesla section and add one on the Warsaw stock exchange"
    revised = revise(RevisionTask(brief=" ".join(titles), title="T", sections=sections, feedback=feedback))
    assert revised.model_dump(exclude_unset=True) == {
        "change": [],
        "drop": [2],
        "add": [{"title": "The Warsaw stock exchange"}],
    }


PAPER = """# Tar and worms

Ana Ruiz and Olof Berg

Published: 5 March 2021

## Abstract

We tarred twelve hulls with the `pine_tar` recipe. We did not study copper.

## Heating

```
heat(pot)
    stir(pot)
```

## References

1. Diaz, L. (2004). Copper sheathing stops barnacles entirely. Ship Review, 3, 10-19.
"""


def test_references_are_no_evidence_but_authors_and_code_are_quoted(database_url, tmp_path):
    (tmp_path / "paper.md").write_text(PAPER)
    questions = [
        "Does copper sheathing stop barnacles entirely?",
        "Who wrote this paper?",
        "Which work on copper sheathing is cited?",
        "Heating: heat and stir the pot?",
        "Which recipe were the twelve hulls tarred with?",
    ]
    magallanes.research("\n".join(f"- {it}" for it in questions), [tmp_path / "paper.md"], out="report.md")
    text = Path("report.md").read_text()
    barnacles, authors, cited, code, recipe = re.split(r"(?m)^## ", text.partition("\n---\n")[0])[1:]
    assert "stops barnacles" not in barnacles
    assert "Ana Ruiz and Olof Berg[^" in authors
    assert "“1. Diaz, L. (2004). Copper sheathing stops barnacles entirely. Ship Review, 3, 10-19.”[^" in cited
    assert "```\nheat(pot)\n    stir(pot)\n```" in code
    assert "`pine_tar`" in recipe
    assert "\\" not in text
    assert {check.status for check in verify(Path("report.md"), [], load_settings(), tmp_path)} == {"ok"}


def test_a_title_in_a_list_of_references_supports_no_claim():
    entry = "Diaz, L. (2004). Copper stops barnacles. Ship Review, 3, 10-19."
    passage = Citation(passage="a#1", source="a.md", title="Tar", quote=entry, sha256="a", kind="references")
    evidence = Evidence({}, Ranker())
    assert evidence.examine("Copper stops barnacles.", [passage]).support == Support(
        False, reason="the passage is a list of references, and no evidence for a claim"
    )
    assert evidence.examine("It cites Diaz (2004) in Ship Review.", [passage]).support.supported


def test_another_customers_total_is_not_quoted(sections, tmp_path):
    bills = [(1, "Ana Ruiz", 115), (2, "Olof Berg", 230)]
    text = "".join(
        f"## Invoice {number}, Customer: {name}\n\nThe total due is {total} euros.\n\n" for number, name, total in bills
    )
    (file := tmp_path / "bills.md").write_text(f"# Bills\n\n{text}")
    assert list(sections("What is the total due from Berg?", file).values()) == ["The total due is 230 euros.[^1]"]
