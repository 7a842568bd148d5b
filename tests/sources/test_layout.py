"""Words placed on pages become tables, paragraphs and headings. The pages here are drawn in plain text."""

import random
import re
from collections import Counter
from dataclasses import replace
from textwrap import dedent

import pytest

from magallanes.search.passages import Details
from magallanes.search.rows import Row
from magallanes.sources.formats.layout import Line, lay_out

PROSE = "The harbour board met in March and agreed that the northern quay should be rebuilt in stone."


def page(drawing):
    """The words of a drawing, in 10 points. A line that ends in "!" is bold, and in "!!" large too."""
    words = []
    for row, line in enumerate(dedent(drawing).split("\n")):
        size = 14 if line.endswith("!!") else 10
        for word in re.finditer(r"\S+", line.rstrip("!")):
            words.append(Line(word[0], 4 * word.start(), 4 * word.end(), 12 * row, size, bold=line.endswith("!")))
    return words


def passages(*drawings):
    return list(lay_out([page(drawing) for drawing in drawings]).paragraphs)


def rows(*drawings):
    return [passage.text for passage in passages(*drawings) if passage.kind == "table"]


def test_a_figure_stands_under_every_level_of_its_header_and_in_its_units():
    found = passages("""
        The year was a good one for freight, and the board proposes a dividend.

        Statement of Earnings!
        (in millions)

                             Three Months Ended        Six Months Ended
                            June 30,    June 30,     June 30,    June 30,
                              2031        2030         2031        2030
        Revenue:
           Freight         $   1,200   $     900    $   2,300   $   1,750
           Salvage                           (12 )          —          40
        Profit from ships that were
           sold abroad             5           6            7           8
    """)[1:]
    three, six = "Three Months Ended › June 30,", "Six Months Ended › June 30,"
    assert [passage.text.removesuffix("; (in millions)") for passage in found[1:]] == [
        f"Revenue › Freight; {three} 2031: $1,200; {three} 2030: $900; {six} 2031: $2,300; {six} 2030: $1,750",
        f"Revenue › Salvage; {three} 2030: (12); {six} 2031: —; {six} 2030: 40",
        f"Profit from ships that were sold abroad; {three} 2031: 5; {three} 2030: 6; {six} 2031: 7; {six} 2030: 8",
    ]
    assert all(passage.text.endswith("(in millions)") for passage in found)
    assert {passage.heading for passage in found} == {"Statement of Earnings"}


@pytest.mark.parametrize(
    "years",
    ["         2031                2030", "    2031                2030", "               2031                2030"],
    ids=["centred", "left", "right"],
)
def test_a_year_spans_its_columns_however_it_is_aligned(years):
    assert rows(f"""
               {years}
                   Tons      Share     Tons      Share
        Cloves      120        60%       90        45%
        Pepper       80        40%      110        55%
    """)[0] == ("Cloves; 2031 › Tons: 120; 2031 › Share: 60%; 2030 › Tons: 90; 2030 › Share: 45%")


def test_a_name_does_not_spread_over_columns_that_are_not_its_own():
    assert rows("""
                                                Paid to
                       Year ended May 31,       foreign
                     2031     2030     2029     owners      Change
        Tolls         410      380      350         20          8%
        Rents          75       70       65          5          7%
    """)[0] == (
        "Tolls; Year ended May 31 › 2031: 410; Year ended May 31 › 2030: 380; Year ended May 31 › 2029: 350; "
        "Paid to foreign owners: 20; Change: 8%"
    )


def test_a_second_header_ends_the_years_of_the_first():
    assert rows("""
                      2031      2030
        Tolls          410       380
        Rents           75        70
                      2029      2028
        Tolls          350       320
                     North     South
        Berths          12        14
    """)[2:] == ["Tolls; 2029: 350; 2028: 320", "Berths; North: 12; South: 14"]


def test_a_header_with_units_over_its_labels_is_known_among_figures():
    assert rows("""
        £m            31.12.2031    31.12.2030
        Tolls               2000          1999
        Rents                 75            70
        € million     31.12.2029    31.12.2028
        Tolls                350           320
    """) == [
        "Tolls; 31.12.2031: 2000; 31.12.2030: 1999; (£m)",
        "Rents; 31.12.2031: 75; 31.12.2030: 70; (£m)",
        "Tolls; 31.12.2029: 350; 31.12.2028: 320; (€ million)",
    ]


def test_tables_side_by_side_are_two():
    assert rows("""
                   2031    2030                    2031    2030
        Cash        100      90        Loans         10       9
        Stock        60      55        Wages          6       5
    """)[1:3] == ["Stock; 2031: 60; 2030: 55", "Loans; 2031: 10; 2030: 9"]


def test_formulae_are_neither_tables_nor_headings():
    found = passages(f"""
        {PROSE}

                    h = a + b t                   (1)
                    v = dh / dt                   (2)

                    Z ⊗ X!!

        {PROSE}
    """)
    assert {(passage.kind, passage.heading) for passage in found} == {("paragraph", "")}


def test_a_table_keeps_its_header_over_a_page_break_but_not_past_prose():
    first = """
                      2031      2030
        Tolls          410       380
        Rents           75        70
    """
    rest = """
        Fines           11        13
        Gifts           21        23
    """
    assert rows(first, rest)[2] == "Fines; 2031: 11; 2030: 13"
    assert rows(first, f"\n        {PROSE}\n{rest}")[2] == "Fines; 11; 13"


def test_a_header_that_every_page_repeats_is_no_running_header():
    def sheet(first):
        lines = [f"Berth {number}      {number + 100}       {number + 200}" for number in range(first, first + 5)]
        return "\n\n".join(["             2031      2030", *lines])

    assert rows(*map(sheet, range(10, 70, 10)))[-1] == "Berth 64; 2031: 164; 2030: 264"


def test_cells_of_a_sparse_table_keep_their_columns():
    assert rows("""
        Ship        Berth     Loaded     Short     State!

        Aurora      A-1       450

                    B-7                  -23       late

        Boreas                780                  sailed
    """) == [
        "Ship: Aurora; Berth: A-1; Loaded: 450",
        "Berth: B-7; Short: -23; State: late",
        "Ship: Boreas; Loaded: 780; State: sailed",
    ]


def test_a_table_that_reads_leftward_has_its_labels_on_the_right():
    words = page("""
        שם הסעיף     שנת 2031     שנת 2030
        דמי נמל          410          380
        דמי שכירות        75           70
        קנסות             11           13
    """)
    leftward = [replace(word, left=400 - word.right, right=400 - word.left) for word in words]
    assert list(lay_out([leftward]).paragraphs)[-1].text == "שם הסעיף: קנסות; שנת 2031: 11; שנת 2030: 13"


def test_years_can_be_values():
    assert rows("""
        Ship        Built     Sold     Crew!
        Aurora       1990     2004
        Boreas       1995     2011       14
        Calypso      2001     2019
        Dido         2003     2020
        Electra      2008     2024
    """)[3] == ("Ship: Dido; Built: 2003; Sold: 2020")


def test_a_table_of_words_keeps_its_wrapped_cells():
    assert rows("""
        Rank        Duty!
        Pilot       Brings ships over the bar and
                    into the inner basin
        Purser      Keeps the accounts
    """) == [
        "Rank: Pilot; Duty: Brings ships over the bar and into the inner basin",
        "Rank: Purser; Duty: Keeps the accounts",
    ]


def test_a_wide_table_over_two_columns_of_prose_keeps_whole_rows():
    table = page("""
                            Outward                                 Homeward
        Ship         Days      Stops      Storms         Days      Stops      Storms
        Aurora         41          3           2           38          2           0
        Boreas         45          4           1           52          5           3
        Table 2: Passages of the season. The days include those that were spent in port.
    """)
    prose = page("""\n\n\n\n\n\n
        The ships left in the same week and met       but the second lost a mast off the
        much the same weather on the way out,         cape and had to put in for repairs
        and neither had any sickness aboard,          that took nearly two weeks.
    """)
    found = list(lay_out([table + sorted(prose, key=lambda word: word.left > 170)]).paragraphs)
    assert found[1].text.startswith("Ship: Boreas; Outward › Days: 45; Outward › Stops: 4;")
    assert found[1].text.endswith("Homeward › Stops: 5; Homeward › Storms: 3")
    assert found[1].heading == "Table 2: Passages of the season"
    assert "sickness aboard, but the second lost a mast off the cape" in found[-1].text


def test_justified_prose_and_lists_are_no_tables():
    found = passages(
        """
        The harbour board met in March and agreed
        unanimously     that     reconstruction,
        notwithstanding     its     expensiveness,
        represented     an     incontrovertible
        need of the town. It gave these reasons:
        1.    The quay is rotten.
        2.    The ships are larger, and more of
              them come each year.
        •     Stone is cheap.
    """.replace("reconstruction,", " reconstruction,")
        .replace("    its", "   its")
        .replace("  an", "    an")
    )
    assert [(passage.kind, passage.text[:60]) for passage in found] == [
        ("paragraph", "The harbour board met in March and agreed unanimously that r"),
        ("list", "1. The quay is rotten."),
        ("list", "2. The ships are larger, and more of them come each year."),
        ("list", "Stone is cheap."),
    ]


def test_contents_are_known():
    entries = "\n".join(f"Voyage {name} ...............    {3 * at + 1}" for at, name in enumerate("ABCDEF"))
    chapters = "".join(f"\nVoyage {name}!\n\n{PROSE}\n" for name in "ABCDEF")
    found = passages(f"\n{PROSE}\n\n{entries}", chapters)
    assert [passage.kind for passage in found[:7]] == ["paragraph"] + ["contents"] * 6
    assert {passage.kind for passage in passages(entries)} == {"table"}  # as rising prices are


@pytest.mark.parametrize(
    ("years", "names", "expected"),
    [
        ("2030            2031", "Q3 Q4 Q1 Q2 Q3 Q4", "0 0 1 1 1 1"),
        ("    2030                    2031", "Q3 Q4 Q1 Q2 Q3 Q4", "0 0 1 1 1 1"),
        ("2031                    2030", "Q1 Q4 Q3 Q2 Q1 Trend", "1 0 0 0 0 -"),
        ("2030                    2031", "Oct Nov Dec Jan Feb Mar", "0 0 0 1 1 1"),
        ("2030                    2031", "Oak Ash Elm Oak Ash", "0 0 - 1 1"),
        ("2030                    2031", "Oak Ash Elm Fir Yew Box", "0 - - 1 - -"),
    ],
)
@pytest.mark.parametrize("gap", ["\n", "\n\n\n"])
def test_years_are_parted_where_the_names_under_them_start_again(years, names, expected, gap):
    def line(label, cells):
        return label.ljust(12) + "".join(cell.ljust(8) for cell in cells)

    names = names.split()
    body = [line(port, ["11.5"] * len(names)) for port in ("Vigo", "Brest")]
    row = Row.parse(rows(gap.join([line("", [years]), line("Port", names), *body]))[0])
    found = [re.search(r"203(\d)", " ".join(field.labels)) for field in row.fields[1:]]
    assert " ".join(year[1] if year else "-" for year in found) == expected


def test_a_name_over_an_empty_column_shifts_no_other():
    assert rows("""
        Port       Ships           Tonnes          Remarks!
        Vigo             120              4,500
        Brest             98              3,900
    """) == ["Port: Vigo; Ships: 120; Tonnes: 4,500", "Port: Brest; Ships: 98; Tonnes: 3,900", "Remarks"]


def test_a_long_row_of_signed_numbers_does_not_hang_the_reader():
    matrix = "1" + " -1" * 40 + " x"
    prose = "word " * 25 + "ends"
    assert matrix in " ".join(passage.text for passage in passages(f"{prose}\n{matrix}    end\n{prose}"))


@pytest.mark.parametrize(
    "clause", ["2.2 The Owner may end this charter if:", "THE OWNER IS NOT LIABLE FOR LOST CARGO.!"]
)
def test_a_clause_is_no_heading(clause):
    assert clause.rstrip("!") in [passage.text for passage in passages(f"{PROSE}\n{PROSE}\n\n{clause}\n\n{PROSE}")]


def test_headings_nest_by_their_numbers_and_their_type():
    def paths(*headings):
        drawing = f"{PROSE}\n" * 4 + "".join(f"\n{heading}\n\n{PROSE}\n" for heading in headings)
        return [passage.heading for passage in passages(drawing)[-len(headings) :]]

    assert paths("2 Method!", "2.1 Soundings!", "2.2 Tides!", "References!") == [
        *("2 Method", "2 Method › 2.1 Soundings", "2 Method › 2.2 Tides", "References")
    ]
    assert paths("Item 1. Business!", "OUR FLEET!", "Tugs!", "Item 2. Properties!") == [
        *("Item 1. Business", "Item 1. Business › OUR FLEET", "Item 1. Business › OUR FLEET › Tugs"),
        "Item 2. Properties",
    ]


def test_a_paragraph_in_bold_stays_in_the_text():
    bold = "항구 사용료는 매월 말일까지 납부하여야 하며 연체한 경우에는 다음 달의 입항이 제한될 수 있음"
    assert bold in [passage.text for passage in passages(f"{PROSE}\n" * 4 + f"\n{bold}!\n\n{PROSE}")]


def test_the_first_page_of_a_paper_gives_its_details():
    paper = page(f"""
        Tides of the Southern Straits!!

        Ana de Vega*, Li Wei and Tom O'Hara!
        Institute of Marine Science

        Published online 5 March 2021. https://doi.org/10.5555/tides.2021.7.

        Abstract!

        {PROSE}
    """)
    parsed = lay_out([paper], "Quarterly template", Details(("typist",), "2024-01-01"))
    assert parsed.title == "Tides of the Southern Straits"
    assert parsed.details == Details(("Ana de Vega", "Li Wei", "Tom O'Hara"), "2021-03-05", "10.5555/tides.2021.7")
    assert [passage.kind for passage in parsed.paragraphs] == ["authors", "authors", "paragraph", "paragraph"]


def test_a_filing_is_named_for_its_company_and_period():
    cover = page("""
        SECURITIES AND EXCHANGE COMMISSION!!

        FORM 10-K!!
        For the fiscal year ended May 31, 2031
        Austral Shipping Co.
        (Exact name of registrant as specified in its charter)
    """)
    assert lay_out([cover]).title == "Austral Shipping Co., Form 10-K, May 31, 2031"


def test_an_upright_stamp_over_the_text_goes():
    words = page(f"{PROSE}\n" * 8)
    assert lay_out([[*words, Line("SPECIMEN", 60, 300, 70, 50)]]) == lay_out([words])


def test_a_sideways_note_on_every_page_goes():
    pages = [page(f"{PROSE}\n{name} signed it.") for name in ("Ana", "Li", "Tom")]
    note = Line("Downloaded by the library", 100, 200, 590, 8, angle=90)
    assert lay_out([[*words, note] for words in pages]) == lay_out(pages)


def test_an_unknown_glyph_is_a_ligature_only_if_that_gives_a_known_word():
    assert passages("Fjord fibres and \ufffdbres, x\ufffdy.")[0].text == "Fjord fibres and fibres, x\ufffdy."
    whole = "The first traffic affects inflation, reflects a difficult deficit, and differs if modified by an officer."
    assert passages(re.sub("ffi|f[fil]", "\ufffd", whole))[0].text == whole


@pytest.mark.parametrize("seed", range(3))
def test_no_word_is_lost_however_the_page_is_set(seed):
    chance = random.Random(seed)
    cells = ["$", "2031", "2030", "1,234", "(56)", "—", "Year ended", "Costs:", "1.", "Total", PROSE, *["word"] * 4]
    for _ in range(60):
        starts = sorted(chance.sample(range(0, 90, 15), chance.randint(1, 5)))
        lines = []
        for row in range(chance.randint(2, 12)):
            line = ""
            for start in (start for start in starts if chance.random() < 0.8):
                line = f"{line}   ".ljust(start) + chance.choice(cells).replace("word", f"w{row}x{start}")
            lines.append((line or "Total") + chance.choice(["", "", "", "!", "\n"]))
        parsed = lay_out([page("\n".join(lines))])
        text = " ".join([parsed.title, *(f"{passage.heading} {passage.text}" for passage in parsed.paragraphs)])
        drawn, found = (Counter(re.findall(r"w\d+x\d+|1,234", words)) for words in ("\n".join(lines), text))
        assert not drawn - found, "\n".join(lines)


def test_the_last_line_of_a_paragraph_that_ends_many_pages_is_kept():
    pages = [f"{PROSE}\n" * count + "\nThe board will meet again when\nthe quay is finished." for count in (2, 4, 6)]
    assert sum(passage.text.endswith("the quay is finished.") for passage in passages(*pages)) == 3
