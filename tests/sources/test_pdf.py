"""What only a real PDF shows: its fonts, glyphs, angles and metadata."""

import pytest

from magallanes.search.passages import Details
from magallanes.sources.formats import pdfium
from magallanes.sources.readers import read
from tests.documents import pdf, typeset

pytestmark = pytest.mark.process

BODY = [
    (50, 700, "The lighthouse stands on a reef two miles out and was"),
    (50, 688, "first lit in the winter of 1874."),
]


def texts(data):
    return [passage.text for passage in read("a.pdf", data).passages]


def test_a_statement_has_its_heading_and_its_years():
    cells = [("", "2031", "2030"), ("Tolls", "1,410", "\\(380\\)"), ("Rents", "75", "70")]
    table = [(50 + 150 * x, 600 - 14 * y, cell) for y, row in enumerate(cells) for x, cell in enumerate(row)]
    last = read("a.pdf", pdf([*BODY, (50, 640, ") Tj /B 10 Tf (Harbour income"), *table])).passages[-1]
    assert (last.heading, last.kind, last.page) == ("Harbour income", "table", 1)
    assert last.text.split("\n") == ["Tolls; 2031: 1,410; 2030: (380)", "Rents; 2031: 75; 2030: 70"]


def test_a_slanted_stamp_is_dropped_and_a_sideways_note_cuts_no_sentence():
    stamp = (0, 0, ") Tj .7 .7 -.7 .7 100 600 Tm (DRAFT", 60)
    note = (0, 0, ") Tj 0 1 -1 0 20 600 Tm (Copy 7")
    assert texts(pdf([BODY[0], stamp, BODY[1]])) == texts(pdf(BODY))
    assert texts(pdf([BODY[0], note, BODY[1]])) == [*texts(pdf(BODY)), "Copy 7"]


def test_a_mark_that_was_drawn_last_returns_to_its_line():
    page = [(50, 700, "The toll was raised"), (141, 700, "in May."), (50, 688, "It stayed."), (134.5, 704, "2", 6)]
    assert texts(pdf(page))[0].startswith("The toll was raised² in May.")


def test_a_glyph_with_no_unicode_value_shows_as_unknown():
    assert texts(pdf([(50, 700, "The potential was \\0030.9393 volts.")])) == ["The potential was \ufffd0.9393 volts."]


def test_ligatures_are_spelt_out_and_accents_join_their_letters():
    assert texts(typeset("The \ufb02eet's o\ufb03cers")) == ["The fleet's officers"]
    assert texts(pdf([(50, 700, "Captain Ram) Tj [(\\302) 305 (irez sailed.)] TJ (")])) == ["Captain Ramírez sailed."]


@pytest.mark.parametrize(
    ("info", "title", "details"),
    [
        (
            "/Title(The Skerry light)/Author(Ana Vega, Li Wei)/CreationDate(D:20210305120000Z)/Subject(doi:10.5555/a1)",
            "The Skerry light",
            Details(("Ana Vega", "Li Wei"), "", "10.5555/a1"),
        ),
        ("/Title(\\(anonymous\\))/Author(\\(anonymous\\))/CreationDate(D:00000000)", "a", Details()),
        ("/Title(0001-23-000041)/Author(Vega, Ana)", "a", Details(("Vega, Ana",))),
    ],
)
def test_metadata_is_kept_unless_a_program_made_it_up(info, title, details):
    document = read("a.pdf", pdf(BODY, info=info))
    assert (document.title, document.details) == (title, details)


@pytest.mark.process
def test_a_long_document_reads_the_same_when_its_pages_are_shared_out(monkeypatch):
    data = pdf(*([(50, 700, f"The {ship} sailed.")] for ship in ("Victoria", "Trinidad", "Santiago")))
    monkeypatch.setattr(pdfium, "allow_seconds", lambda seconds: None)  # its timer would end the tests
    alone = pdfium.read(data, {})
    for name, value in {"_FEWEST_SHARED": 3, "_STRETCH": 2, "AT_ONCE": 2}.items():
        monkeypatch.setattr(pdfium, name, value)
    assert pdfium.read(data, {}) == alone
    assert [passage.page for passage in alone.parsed.paragraphs] == [1, 2, 3]
