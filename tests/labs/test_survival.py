"""The labs, on short assignments: real processes, killed for real."""

import pytest

from labs import survival, tradeoff
from magallanes.report.model import Claim, Report, Section

# Both answers are in one document, so even an unkilled run reads it twice.
BRIEF = """\
1. On what date did Magellan's fleet put to sea from Sanlúcar de Barrameda?
2. Which ship was Magellan's flagship?
"""


def test_memory_loses_the_first_section_and_notes_alone_keep_it(postgres, forked):
    rows, note = survival.measure(postgres, BRIEF, 5, "extractive", ["in-memory", "new-thread"])
    assert note.endswith("searches 1, reads 1, sections 1.")
    assert rows == [
        {"configuration": "in-memory", "searches": 1, "reads": 1, "sections": 1},
        {"configuration": "new-thread", "searches": 0, "reads": 0, "sections": 0},
    ]


def test_notes_cost_a_third_of_the_history_and_lose_no_answer(postgres, forked, tmp_path):
    notes, history = rows = tradeoff.measure(postgres, [35], "extractive")
    assert notes["turns"] == history["turns"]
    assert 0 < notes["prompt_tokens"] <= history["prompt_tokens"] / 3
    assert notes["recall"] >= history["recall"] > 0.9
    tradeoff.draw(rows, tmp_path / "curve.svg")
    assert "full-history" in (tmp_path / "curve.svg").read_text()


@pytest.mark.parametrize(("see", "expected"), [(None, 0.5), ("Where?", 1)])
def test_an_answer_counts_only_in_its_own_section_or_by_reference(see, expected):
    sections = [
        Section(title="Where?", claims=[Claim(text="The Trinidad lay at San Julian.")]),
        Section(title="Was it the Trinidad?", see=see),
    ]
    report = Report(title="", brief="", language="en", model="", sections=sections)
    assert tradeoff.recall(report, [{"answer": "San Julián"}, {"answer": "Trinidad"}]) == expected
