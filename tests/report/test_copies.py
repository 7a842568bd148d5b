"""A cell that is copied from its source's row needs no judge, and one that has moved is no copy."""

import pytest

from magallanes.report.citations import Evidence
from magallanes.report.model import Citation
from magallanes.search.ranking import Ranker
from magallanes.tools.draft_check import CheckedDraft, DraftChecker

ID = "0123456789ab#1"
ROWS = "Tar; 1801: 410; 1802: 455; (in thousands)\nRope; 1801: 120; 1802: 135; (in thousands)"
PASSAGE = Citation(passage=ID, source="costs.md", title="Yard", heading="Costs", quote=ROWS, sha256="0", kind="table")


def check_of_cell(corner, column, row, value):
    draft = f"| {corner} | {column} |\n|---|---|\n| {row} [{ID}] | {value} [{ID}] |"
    checker = DraftChecker(Evidence({ID: PASSAGE}, Ranker()), [], None, CheckedDraft(), True)
    return checker.check(draft, []).section.claims[-1].check


def test_a_cell_under_its_own_labels_counts_as_quoted():
    assert check_of_cell("(in thousands)", 1802, "Tar", 455) == "quoted"


@pytest.mark.parametrize(
    "cell",
    [("(in thousands)", 1801, "Tar", 455), ("(in thousands)", 1802, "Rope", 455), ("(in millions)", 1802, "Tar", 455)],
)
def test_a_cell_under_other_labels_or_units_does_not(cell):
    assert check_of_cell(*cell) != "quoted"
