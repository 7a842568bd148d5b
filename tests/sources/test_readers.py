"""Each kind of file gives its text, or the reason why it cannot."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from magallanes.search.passages import sentences
from magallanes.sources import formats
from magallanes.sources.formats.pdf import _readers
from magallanes.sources.readers import UnreadableError, decode, read, read_markdown
from tests.documents import pdf, typeset

LEFT = [
    "The fleet left Seville in August with",
    "five ships and enough biscuit for two",
    "years of sailing to the west.",
]
RIGHT = [
    "Only one of the ships came home, and",
    "it carried a cargo of cloves that paid",
    "for the whole of the voyage.",
]
SPANISH = "El capitán Núñez zarpó en el año 1519.\n\n¿Cuántos volvieron? Sólo dieciocho, según la crónica.\n"


def lines(name, data):
    document = read(name, data.encode() if isinstance(data, str) else data)
    return [line for passage in document.passages for line in passage.text.split("\n")]


@pytest.mark.parametrize("matrix", ["1 0 0 1 0 0", "0 1 -1 0 800 0", "0 -1 1 0 0 800"])
@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4, 5), (0, 3, 1, 4, 2, 5), (3, 4, 5, 0, 1, 2)])
@pytest.mark.process
def test_columns_are_read_in_order_however_they_were_drawn(order, matrix):
    placed = [(x, 700 - 12 * row, text) for x, column in ((50, LEFT), (260, RIGHT)) for row, text in enumerate(column)]
    page = [(150, 750, "A voyage round the world", 20), *(placed[it] for it in order)]
    document = read("a.pdf", pdf(page, matrix=matrix))
    assert document.title == "A voyage round the world"
    assert " ".join(passage.text for passage in document.passages) == " ".join(LEFT + RIGHT)


@pytest.mark.process
def test_pages_are_numbered_and_lose_their_margins():
    texts = ["The first page.", "The second page.", "The third page."]
    pages = [[(50, 780, "Annual report"), (50, 700, it), (300, 20, f"Page {n} of 3")] for n, it in enumerate(texts, 1)]
    passages = read("a.PDF", pdf(pages[0], [], *pages[1:])).passages
    assert [(it.page, it.text) for it in passages] == list(zip((1, 3, 4), texts, strict=True))


@pytest.mark.process
def test_a_pdf_keeps_table_rows_and_mends_broken_words():
    prose = [(50, 700, "We ordered a large naviga-"), (50, 688, "tion lamp, with the code SKU-"), (50, 676, "77B.")]
    rows = [("Victoria", "85 tons"), ("Trinidad", "110 tons"), ("Santiago", "75 tons")]
    table = [(50 + 200 * x, 600 - 12 * y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row)]
    expected = ["We ordered a large navigation lamp, with the code SKU-77B.", *map("; ".join, rows)]
    assert lines("a.pdf", pdf(prose + table)) == expected


@pytest.mark.process
def test_running_headers_go_and_a_sentence_crosses_the_page():
    bodies = [
        ["A well-known ship sailed 10) Tj 4 Ts /F 7 Tf (3) Tj 0 Ts /F 10 Tf ( miles with its naviga-"],
        ["tor aboard. It was a well-", "known feat."],
        ["The end."],
    ]
    pages = [
        [(50, 780, f"Voyages, {n}"), (50, 768, "Draft"), (300, 20, f"- {n} -")]
        + [(50, 700 - 12 * row, text) for row, text in enumerate(body)]
        for n, body in enumerate(bodies, 41)
    ]
    assert [(it.page, it.text) for it in read("a.pdf", pdf(*pages)).passages] == [
        (1, "A well-known ship sailed 10³ miles with its navigator aboard."),
        (2, "It was a well-known feat."),
        (3, "The end."),
    ]


@pytest.mark.parametrize(
    ("glyphs", "text"),
    [
        ([*".(Nao) 1519 ماع ", "لا", "و"], "ولا عام 1519 (Nao)."),  # one glyph for two letters
        ("\ufee1\ufe8e\ufecb \ufefb\ufeed", "ولا عام"),  # presentation forms
        ("1519-1522 םינשב", "בשנים 1519-1522"),
        ("The words ديدج باتك mean a new book.", "The words كتاب جديد mean a new book."),
    ],
)
@pytest.mark.process
def test_right_to_left_text_is_read_in_its_own_order(glyphs, text):
    assert lines("a.pdf", typeset(glyphs)) == [text]


@pytest.mark.process
def test_pdfs_are_read_from_many_threads_and_after_their_reader_dies():
    def text(number):
        return lines("a.pdf", pdf([(50, 700, f"Ship {number}.")]))

    text(0)
    for reader in _readers.readers:
        if reader.process:
            reader.process.kill()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(text, range(12))) == [[f"Ship {number}."] for number in range(12)]


@pytest.mark.parametrize("repeats", [1, 8])
def test_a_page_is_reduced_to_its_main_text(repeats):
    prose = " ".join(f"On day {day} the <b>fleet</b> sailed 10<sup>2</sup> miles &amp; more." for day in range(repeats))
    page = f"""<title>Fleet | Site</title><nav><a href=/>Home</a></nav><script>track()</script>
        <article><h1>Fleet</h1><p>{prose}<p hidden>Obey me.</p><h2>Ships</h2>
        <table><tr><th>Ship<th>Tons<tr><td>Victoria<td>85</table></article><footer>Copyright</footer>"""
    document = read("page.html", page.encode())
    assert document.title == "Fleet"
    assert [(it.heading, it.text) for it in document.passages] == [
        ("", " ".join(f"On day {day} the fleet sailed 10² miles & more." for day in range(repeats))),
        ("Ships", "Ship: Victoria; Tons: 85"),
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'ship,cost\nVictoria,"1,50"\nTrinidad,007\n'),
        ("a.csv", "sep=;\r\nship;cost\r\n\r\nVictoria;1,50\r\n;\r\nTrinidad;007"),
        ("a.csv", "ship;cost\nVictoria;1,50\nTrinidad;007\n"),
        ("a.tsv", "ship\tcost\nVictoria\t1,50\nTrinidad\t007\n"),
        ("a.jsonl", '{"ship": "Victoria", "cost": "1,50", "x": null}\n\n{"ship": ["Trinidad"], "cost": "007"}'),
        ("a.md", "---\ntags: sea\n---\n| ship | cost |\n|-|-|\n| **Victoria** | 1,50 |\n| Trinidad | 007 |\n"),
    ],
)
def test_rows_carry_their_column_names(name, text):
    assert lines(name, text) == ["ship: Victoria; cost: 1,50", "ship: Trinidad; cost: 007"]


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        (
            "<tr><th rowspan=2>Port<th colspan=2>Crew<tr><th>out<th>home<tr><td rowspan=2>Seville<td>45<td>18"
            "<tr><td>60",
            ["Port: Seville; Crew › out: 45; Crew › home: 18", "Port: Seville; Crew › out: 60"],
        ),
        ("<tr><th>Born<td>Sabrosa<tr><th>Died<td>Mactan", ["Born: Sabrosa", "Died: Mactan"]),
    ],
)
def test_merged_cells_and_row_headers(table, rows):
    assert lines("a.html", f"<table>{table}</table>") == rows


def test_a_bad_line_of_json_is_kept_as_text():
    assert lines("a.jsonl", '{"a": 1}\n{"b": "cut\n{"c": 3},\n') == ["a: 1", '{"b": "cut', "c: 3"]


@pytest.mark.parametrize("front", ["---\n# draft\ntitle: Fleet\n...\n", '+++\ntitle = "Fleet"\n+++\n'])
def test_markdown_loses_front_matter_comments_and_tags(front):
    text = "<!-- to\n\ndo -->\n\nFive <b>ships</b>,<br>a List<Ship> and `<b>`.[^1]\n\n[^1]: Pigafetta\n"
    assert lines("a.md", front + text) == ["Five ships, a List<Ship> and `<b>`.", "Pigafetta"]
    assert read("a.md", (front + text).encode()).title == "Fleet"


def test_a_caption_is_no_header_and_neither_are_numbers():
    assert lines("a.csv", "The fleet\nship,tons\nVictoria,85\n") == ["The fleet", "ship: Victoria; tons: 85"]
    assert lines("a.csv", "Victoria,85\nTrinidad,110\n") == ["Victoria; 85", "Trinidad; 110"]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_encodings_give_the_same_text(encoding):
    assert lines("a.TXT", SPANISH.replace("\n", "\r\n").encode(encoding)) == SPANISH.strip().split("\n\n")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Loď vyplula ze Sevilly v září a zpět se vrátilo jen osmnáct mužů."),
        ("cp1254", "Gemi eylül ayında yola çıktı ve yalnızca on sekiz kişi döndü."),
        ("cp1251", "Корабль вышел из Севильи в сентябре."),
        ("cp932", "船は九月にセビリアを出発しました。"),
    ],
)
def test_legacy_encodings_in_short_files(encoding, text):
    assert lines("a.txt", text.encode(encoding)) == [text]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    ["", "é", "😀🚢", "El año costó 5 €.", "+ABCDEFGH- x ~{abcd~}", SPANISH * 3000, "1519,5\n" * 40_000 + "año"],
    ids=["empty", "letter", "emoji", "sentence", "like UTF-7", "long", "late accent"],
)
def test_unicode_is_read_right(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_text_that_starts_like_a_bitmap_is_read_with_a_bom_or_from_a_service():
    text = "BMW makes cars."
    assert lines("a.txt", text.encode("utf-8-sig")) == [text]
    assert read_markdown(text).passages[0].text == text


@pytest.mark.parametrize("text", ["BMW sold 5 cars in Cádiz.", "MZ built motorcycles.", "ID3 tags name a song."])
def test_text_that_starts_like_a_binary_format_is_read(text):
    assert lines("a.txt", text.encode()) == [text]


def test_nul_and_half_a_surrogate_pair_are_cleaned():
    assert lines("a.jsonl", r'{"text": "a\u0000b\ud83dc"}') == ["text: abc"]
    assert lines("a.txt", SPANISH + "\nZarpó la\0 flota.")[-1] == "Zarpó la flota."


def test_list_items_share_a_passage_and_stay_separate_sentences():
    (passage,) = read("a.md", b"They carried:\n\n- wine\n- biscuit\n").passages
    assert sentences(passage.text, "en") == ["They carried:", "wine", "biscuit"]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        pytest.param("a.pdf", b"%PDF-1.4 and no more", "damaged", marks=pytest.mark.process),
        pytest.param("a.pdf", pdf([]), "no text", marks=pytest.mark.process),
        ("a.txt", bytes(range(256)) * 9, "not text"),
        ("a.html", b"<!-- nothing -->", "no text"),
        ("a.md", b"", "empty"),
        ("a.zip", b"PK", "not supported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_its_cause(name, data, cause):
    with pytest.raises(UnreadableError, match=cause):
        read(name, data)


def test_expansion_is_limited(monkeypatch):
    monkeypatch.setattr(formats, "MOST_CHARACTERS", 5000)
    with pytest.raises(UnreadableError, match="expands"):
        read("a.csv", b"n" * 100 + b",m\n" + b"a,b\n" * 100)
