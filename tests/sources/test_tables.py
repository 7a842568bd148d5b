"""Each value of a table stands with its row's label and all its column's labels."""

import pytest

from magallanes.search.rows import Field, Row
from magallanes.sources.formats import Outline
from magallanes.sources.formats.tables import Cell, Table, passages


def lines(*rows, **options):
    cells = [row.split("|") if isinstance(row, str) else row for row in rows]
    return [passage.text for passage in passages(Table(cells, **options))]


def test_a_statement_keeps_its_years_signs_sections_and_units():
    assert lines(
        ["", Cell("Year to June 30,", 6)],
        ["(in thousands)", Cell("1521", 2), "", Cell("1520", 2), ""],
        "Costs:||||||",
        "Biscuit|$|1,200||$|(300|)",
        "Total costs||1,200|||—|",
        "Margin||12|%||9|%",
        header_rows=2,
    ) == [
        "Costs › Biscuit; Year to June 30 › 1521: $1,200; Year to June 30 › 1520: $(300); (in thousands)",
        "Costs › Total costs; Year to June 30 › 1521: 1,200; Year to June 30 › 1520: —; (in thousands)",
        "Margin; Year to June 30 › 1521: 12%; Year to June 30 › 1520: 9%; (in thousands)",
    ]


@pytest.mark.parametrize(
    "header",
    [
        [[Cell("Port", rows=2), Cell("2020", 2), Cell("2021", 2)], "out|in|out|in"],
        ["|2020||2021|", "Port|out|in|out|in"],
        ["Port|2020|2020|2021|2021", "|out|in|out|in"],
    ],
)
def test_stacked_headers_are_found(header):
    assert lines(*header, "Cádiz|1|2|3|4") == ["Port: Cádiz; 2020 › out: 1; 2020 › in: 2; 2021 › out: 3; 2021 › in: 4"]


def test_a_second_period_replaces_the_first():
    rows = [["", Cell("2021", 2)], "|North|South", "Sales|1|2", ["", Cell("2020", 2)], "Sales|3|4"]
    assert lines(*rows)[1] == "Sales; 2020 › North: 3; 2020 › South: 4"


def test_a_year_on_a_line_of_its_own_heads_its_rows_past_a_total():
    rows = ["|North|South", "2021||", "Total sales|1|2", "Profit|3|4", "2020||", "Profit|5|6"]
    assert [line.partition(";")[0] for line in lines(*rows, header_rows=1)] == [
        "2021 › Total sales",
        "2021 › Profit",
        "2020 › Profit",
    ]


def test_a_figure_between_two_years_gets_neither():
    assert lines("|2021|2020", ["Sales", Cell("7", 2)]) == ["Sales; 7", "2021; 2020"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["Item|Currency|Price", "Rope|$|5"], ["Item: Rope; Currency: $; Price: 5"]),
        (["Name|Age", "Ana|", "Juan|30"], ["Name: Ana", "Name: Juan; Age: 30"]),
        (["|A|B", "Built|1999|2001", "Crew|10|20"], ["Built; A: 1999; B: 2001", "Crew; A: 10; B: 20"]),
        (["Ship:|Victoria|Tons:|85", "Port:|Seville"], ["Ship: Victoria; Tons: 85", "Port: Seville"]),
        (["The fleet", "ship|tons", "Victoria|85"], ["The fleet", "ship: Victoria; tons: 85"]),
        (["Victoria|85", "Trinidad|110"], ["Victoria; 85", "Trinidad; 110"]),
        (["ship|tons"], ["ship; tons"]),
        ([], []),
    ],
)
def test_plain_tables_stay_plain(rows, expected):
    assert lines(*rows) == expected


@pytest.mark.parametrize("text", ["plain", "a; b", "a: b", "ends:", "ends;", "(2,048)", "12:30"])
def test_a_line_is_read_back(text):
    row = Row((Field((), text), Field(("Year", text), text), Field((), text)), "in millions")
    assert Row.parse(str(row)) == row


def test_an_outline_keeps_the_path_the_place_and_a_heading_with_nothing_under_it():
    outline = Outline()
    outline.heading("Fleet")
    outline.heading("Lost at sea", 2)
    outline.heading("Ships", 2)
    outline.table(Table([["ship", "tons"], [], ["Victoria", "85"]], caption="Sizes"), lambda row: f"row {row + 1}")
    assert [(block.heading, block.place, block.text) for block in outline.parsed().paragraphs] == [
        ("Fleet", "", "Lost at sea"),
        ("Fleet › Ships", "", "Sizes"),
        ("Fleet › Ships › Sizes", "row 3", "ship: Victoria; tons: 85"),
    ]


def test_a_name_over_no_value_is_kept():
    assert lines("Ship|Tons|Remarks", "Ana|40|") == ["Ship: Ana; Tons: 40", "Remarks"]


@pytest.mark.parametrize("units", ["EUR thousands, except crew", "$ millions"])
def test_units_may_follow_a_currency(units):
    outline = Outline()
    outline.extend([units])
    outline.table(Table([["ship", "cost"], ["Victoria", "85"]]))
    assert outline.parsed().paragraphs[-1].text.endswith(f"85; ({units})")
