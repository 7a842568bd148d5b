"""Office files give the text that they show, with its place, or the reason why they cannot."""

import pytest

from magallanes.report.quotations import Original
from magallanes.search.passages import Details, Document
from magallanes.sources import formats, readers
from magallanes.sources.readers import UnreadableError, parse, read
from tests.packages import blocks, docx, epub, opendocument, placed, pptx, saved, texts, xlsx, zipped

CREW = [
    "Port: Seville; 2020 › out: 45; 2020 › home: 18; 2021 › out: 50; 2021 › home: 20",
    "Port: Cadiz; 2020 › out: 60; 2021 › out: 61; 2021 › home: 9",
]


def run(text, properties=""):
    return f'<r><rPr>{properties}</rPr><t xml:space="preserve">{text}</t></r>'


def p(text, properties=""):
    return f"<p><pPr>{properties}</pPr>{run(text)}</p>"


def sheet(rows, after=""):
    """Rows by number, each with its cells from column B. A pair is a value and its style."""

    def cell(reference, value):
        value, style = value if isinstance(value, tuple) else (value, 0)
        if isinstance(value, str):
            return f'<c r="{reference}" s="{style}" t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c r="{reference}" s="{style}"><v>{value}</v></c>'

    data = ""
    for number, values in rows.items():
        cells = "".join(cell(f"{column}{number}", value) for column, value in zip("BCDEFGH", values, strict=False))
        data += f'<row r="{number}" hidden="{int("HIDDEN" in values)}">{cells}</row>'
    return f"<sheetData>{data}</sheetData>{after}"


def test_word_shows_what_a_reader_sees():
    styles = '<style w:type="paragraph" w:styleId="T1"><name w:val="heading 1"/></style>'
    styles += '<style w:type="paragraph" w:styleId="TDC1"><name w:val="toc 1"/></style>'
    styles += '<style w:type="character" w:styleId="Secret"><rPr><vanish/></rPr></style>'
    changed = f"{run('It had ')}<del>{run('four')}</del><ins>{run('five')}</ins>{run(' ships of 10')}"
    changed += run("2", '<vertAlign w:val="superscript"/>') + run(" tons in 1519.", "<i/>")
    changed += run("Hidden", "<vanish/>") + run("Styled", '<rStyle w:val="Secret"/>') + run("Struck", "<strike/>")
    heading = '<pStyle w:val="T1"/>'
    body = p("Fleet", heading) + p("Ships 3", '<pStyle w:val="TDC1"/>') + p("Ships", heading)
    body += f'<p>{changed}<r><footnoteReference w:id="2"/></r></p>{p("The end.")}'
    notes = f'<footnote w:id="2">{p("A note.")}</footnote><footnote w:id="3">{p("Its mark is gone.")}</footnote>'
    stated = "<creator>Ana Ruiz; Luis Vega</creator><modified>2021-03-05T10:00:00Z</modified>"
    parsed = parse("a.docx", docx(body, stated, styles=styles, footnotes=notes))
    assert (parsed.title, parsed.details) == ("Fleet", Details(("Ana Ruiz", "Luis Vega"), "2021-03-05"))
    assert [(block.heading, block.text) for block in parsed.paragraphs] == [
        ("Ships", text) for text in ("It had five ships of 10² tons in 1519.", "A note.", "The end.")
    ]


def test_word_keeps_automatic_numbers():
    levels = "".join(
        f'<lvl w:ilvl="{level}"><start w:val="1"/><numFmt w:val="{style}"/><lvlText w:val="{label}"/></lvl>'
        for level, (style, label) in enumerate([("decimal", "Article %1"), ("lowerRoman", "%1(%2)")])
    )
    numbering = f'<abstractNum w:abstractNumId="0">{levels}</abstractNum>'
    numbering += '<num w:numId="1"><abstractNumId w:val="0"/></num>'
    items = [(0, "Pay"), (0, "Leave"), (1, "Ask first."), (1, "Return in a week.")]
    body = "".join(p(text, f'<numPr><ilvl w:val="{level}"/><numId w:val="1"/></numPr>') for level, text in items)
    expected = ["Article 1 Pay", "Article 2 Leave", "2(i) Ask first.", "2(ii) Return in a week."]
    assert texts("a.docx", docx(body, numbering=numbering)) == expected


def test_word_equations_keep_their_brackets():
    def m(text):
        return f"<m:r><m:t>{text}</m:t></m:r>"

    power = f"<m:sSup><m:e><m:d><m:e>{m('a-b')}</m:e></m:d></m:e><m:sup>{m('n')}</m:sup></m:sSup>"
    fraction = f"<m:f><m:num>{m('k+1')}</m:num><m:den>{m('2k')}</m:den></m:f>"
    data = docx(f"<p><m:oMath>{power}{m('=')}{fraction}</m:oMath></p>")
    assert texts("a.docx", data) == ["(a-b)ⁿ=((k+1)/(2k))"]
    original = Original(Document.of("id", "", blocks("a.docx", data)), str, "a.docx", data)
    assert original.holds("a-bn=k+1/2k"), "as an earlier report quoted it"
    assert not original.holds("a-bn=k+2/2k")


def test_old_word_files_are_read_like_new_ones():
    parsed = parse("a.doc", saved("harbour.doc"))
    assert parsed.details.authors == ("Ana Ruiz",)
    assert [block.text for block in parsed.paragraphs][1:] == [
        *("It holds 10⁶ litres in 2021 of H2O.", "Italic style 1999 and 5³", "Quote 77", "Table 1. Crew 12"),
        *(*CREW, "1. First", "2. Second"),
    ]


def test_raised_and_hidden_text_in_other_documents():
    styles = "".join(
        f'<style:style style:name="{name}" style:family="text"><style:text-properties {properties}/></style:style>'
        for name, properties in [
            ("up", 'style:text-position="super 58%"'),
            ("gone", 'text:display="none"'),
            ("it", 'fo:font-style="italic"'),
        ]
    )
    spans = [("up", "6"), ("gone", "Hidden"), ("it", " in 2021")]
    text = "".join(f'<text:span text:style-name="{style}">{words}</text:span>' for style, words in spans)
    files = {
        "a.odt": opendocument("text", f"<text:p>10{text}</text:p>", styles),
        "a.rtf": rb"{\rtf1\ansi 10\super 6\nosupersub {\v Hidden}{\i  in 2021}\par}",
        "a.epub": epub("<p>10<sup>6</sup><span hidden='hidden'>Hidden</span>&#32;<i>in 2021</i></p>"),
    }
    for name, data in files.items():
        assert texts(name, data) == ["10⁶ in 2021"], name
    assert parse("a.epub", files["a.epub"]).details == Details(("Ana Ruiz",), "1998-04")


def test_slides_have_numbers_and_notes():
    runs = '<a:r><a:t>10</a:t></a:r><a:r><a:rPr baseline="30000"/><a:t>6</a:t></a:r>'
    runs += '<a:r><a:rPr i="1"/><a:t> in 2021</a:t></a:r>'
    deck = pptx(("", "Water", runs, "Say it."), ('show="0"', "Hidden", runs, "Hidden"), ("", "End", "", ""))
    assert [(block.place, block.heading, block.text) for block in blocks("a.pptx", deck)] == [
        ("slide 1", "Water", "10⁶ in 2021"),
        ("slide 1", "Water › Speaker's notes", "Say it."),
        ("slide 3", "", "End"),
    ]
    frame = "<draw:frame><draw:text-box><text:p>{}</text:p></draw:text-box></draw:frame>"
    page = (
        f"<draw:page>{frame.format('Shown')}<presentation:notes>{frame.format('Said')}</presentation:notes></draw:page>"
    )
    assert placed("a.odp", opendocument("presentation", f"<draw:page/>{page}")) == [
        ("slide 2", "Shown"),
        ("slide 2", "Said"),
    ]


def test_old_slides_have_numbers_notes_and_tables():
    assert placed("a.ppt", saved("deck.ppt")) == [
        *(("slide 1", text) for text in ("Holds 10⁶ in 2021", "Note 1.")),
        *(("slide 4", text) for text in ("Holds 10⁶ in 2021", "Ship: Victoria; Tons: 85")),
        *(("slide 4", text) for text in ("Ship: Trinidad; Tons: 110", "Note 4.")),
    ]


def test_a_sheet_keeps_every_header_and_its_row_numbers():
    rows = {
        4: ["Port", 2020, "", 2021],
        5: ["", "out", "home", "out", "home"],
        6: ["Seville", 45, 18, 50, 20],
        7: ["HIDDEN", 1, 2, 3, 4],
        8: ["Cadiz", 60, "", 61, 9],
        11: ["Item", "Share", "Sold", "", "City", "People"],
        12: ["Oil", (0.125, 1), (44260, 2), "", "Lima", 1234567890123],
        13: ["Wine", (1e300, 2), "", "", "Quito", 0.1 + 0.2],
    }
    merged = "".join(f'<mergeCell ref="{cells}"/>' for cells in ("B4:B5", "C4:D4", "E4:F4"))
    sheets = {"Crew": sheet(rows, f"<mergeCells>{merged}</mergeCells>"), "Old": sheet({1: ["Gone"]})}
    assert placed("a.xlsx", xlsx(sheets, ["0.0%", "d mmm yyyy"], hidden=["Old"])) == [
        ("sheet Crew, row 6", CREW[0]),
        ("sheet Crew, row 8", CREW[1]),
        ("sheet Crew, row 12", "Item: Oil; Share: 12.5%; Sold: 5 Mar 2021"),
        ("sheet Crew, row 13", "Item: Wine; Share: 1e+300"),
        ("sheet Crew, row 12", "City: Lima; People: 1234567890123"),
        ("sheet Crew, row 13", "City: Quito; People: 0.3"),
    ]


def bold(*values):
    return [(value, 1) for value in values]


SHIPS = {1: bold("Ship", "Master"), 2: ["Victoria", "Elcano"], 3: ["Trinidad", "Espinosa"]}


@pytest.mark.parametrize(
    ("rows", "last"),
    [
        (SHIPS | {5: ["Ports"], 6: bold("Port", "Land"), 7: ["Cebu", "Visayas"]}, "Port: Cebu; Land: Visayas"),
        (SHIPS | {5: ["Lost"], 6: ["Santiago", "Serrano"], 7: ["Lucia", "Vega"]}, "Ship: Lucia; Master: Vega"),
        (SHIPS | {5: ["Source: the log."]}, "Source: the log."),
        ({1: bold("Depth", 10, 20), 2: ["Noon", 18, 14]}, "Depth: Noon; 10: 18; 20: 14"),
        ({1: ["Ship", "01/05/24", "02/05/24"], 2: ["Lucia", 3, 4]}, "Ship: Lucia; 01/05/24: 3; 02/05/24: 4"),
        ({1: ["Owner", "Haro"], 2: ["Share", "8%"], 3: ["Port", "Lima"], 4: ["Loan", "$90"]}, "Loan: $90"),
        ({1: ["Item", "2020"], 2: ["Share", "8%"], 3: ["Port", "Lima"], 4: ["Loan", "$90"]}, "Item: Loan; 2020: $90"),
    ],
)
def test_no_cell_of_a_sheet_stands_under_a_wrong_name(rows, last):
    assert texts("a.xlsx", xlsx({"S": sheet(rows)}))[-1] == last


def test_a_note_under_one_table_is_not_the_title_of_the_next():
    rows = SHIPS | {5: ["Source: the log."], 7: ["Cargo"], 9: ["Good", "Tons"], 10: ["Cloves", 26]}
    assert blocks("a.xlsx", xlsx({"S": sheet(rows)}))[-1].heading == "S › Cargo"


def test_an_old_workbook_is_read_like_a_new_one():
    rows = placed("a.xls", saved("crew.xls"))
    assert rows[1:3] == [
        (f"sheet Sales, row {n}", f"{row}; (in thousands)") for n, row in zip((6, 8), CREW, strict=True)
    ]
    assert rows[3][1].endswith("Share: 12.5%; Price: $1,234.50; When: 3/5/2021; Vol: 10⁶")
    assert "HIDDEN" not in str(rows)


def ods(*rows):
    """Each row is its attributes and its cells' texts, which a billion empty cells follow."""
    xml = ""
    for attributes, *cells in rows:
        filled = "".join(f"<table:table-cell><text:p>{text}</text:p></table:table-cell>" for text in cells)
        empty = '<table:table-cell table:number-columns-repeated="1000000000"/>'
        xml += f"<table:table-row {attributes}>{filled}{empty}</table:table-row>"
    return opendocument("spreadsheet", f'<table:table table:name="Crew">{xml}</table:table>')


def test_empty_cells_cost_nothing_however_far_they_reach():
    rows = [('table:number-rows-repeated="1000000"',), ("", "Ship", "Tons"), ("", "Victoria", "85")]
    rows += [('table:visibility="collapse"', "Hidden", "1"), ('table:number-rows-repeated="1000000000"',)]
    assert placed("a.ods", ods(*rows)) == [("sheet Crew, row 1000002", "Ship: Victoria; Tons: 85")]
    corners = '<row r="1"><c r="A1"><v>1</v></c></row><row r="1048576"><c r="XFD1048576"><v>2</v></c></row>'
    far = xlsx({"S": f'<sheetData>{corners}</sheetData><mergeCell ref="A1:XFC1048575"/>'})
    assert placed("a.xlsx", far) == [("sheet S, row 1", "1"), ("sheet S, row 1048576", "2")]


@pytest.mark.parametrize(
    ("table", "row"),
    [
        ("Port,2020,,2021,\n,out,home,out,home\nSeville,45,18,50,20", CREW[0]),
        (
            "Crew\nShip,,Size,\nname,port,tons,built\nVictoria,Cadiz,85,1519-01-02",
            "Ship › name: Victoria; Ship › port: Cadiz; Size › tons: 85; Size › built: 1519-01-02",
        ),
        (
            ",2020,,2021,,\nPort,out,home,out,lost,Change\nSeville,45,18,50,2,5",
            "Port: Seville; 2020 › out: 45; 2020 › home: 18; 2021 › out: 50; 2021 › lost: 2; Change: 5",
        ),
        ("name,,port\nAna,Ruiz,Lima\nLuis,Vega,Quito", "name: Luis; Vega; port: Quito"),
    ],
)
def test_stacked_headers_in_csv(table, row):
    assert placed("a.csv", table)[-1] == (f"row {len(table.splitlines())}", row)


def test_a_file_is_known_by_its_content():
    assert texts("a.doc", docx(p("New."))) == ["New."]
    assert texts("a.doc", rb"{\rtf1 Rich.\par}") == ["Rich."]
    assert texts("a.xls", "Ship\tTons\nVictoria\t85\nTrinidad\t110\n")[0] == "Ship: Victoria; Tons: 85"


def test_no_entity_is_expanded_or_fetched(tmp_path):
    (secret := tmp_path / "secret.txt").write_text("Secret")
    entities = f'<!DOCTYPE html [<!ENTITY file SYSTEM "{secret.as_uri()}">]>'
    chapter = f'{entities}<html xmlns="http://www.w3.org/1999/xhtml"><body><p>A&file;&nbsp;B</p></body></html>'
    assert texts("a.epub", epub("", **{"c.xhtml": chapter})) == ["A B"]
    assert "Secret" not in str(texts("a.xml", f"{entities}<html>A &file;</html>"))


LOCKED_PART = "<manifest><entry><encryption-data/></entry></manifest>"
BAD_FILES = {
    "locked.xlsx": (lambda: saved("locked.xlsx"), "encrypted"),
    "locked.odt": (lambda: opendocument("text", "", **{"META-INF/manifest.xml": LOCKED_PART}), "encrypted"),
    "locked.epub": (lambda: epub("", **{"META-INF/encryption.xml": '<e><c URI="c.xhtml"/></e>'}), "DRM"),
    "cut.docx": (lambda: docx(p("Text"))[:200], "damaged"),
    "cut.ppt": (lambda: saved("deck.ppt")[:3000], "damaged"),
    "other.pptx": (lambda: zipped({"a.txt": "Text"}), "not the kind of file"),
    "bomb.docx": (lambda: docx(" " * 200_000), "expands"),
    "bomb.ods": (lambda: ods(('table:number-rows-repeated="1000000000"', "Again")), "expands"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_names_its_cause(name, monkeypatch):
    monkeypatch.setattr(formats, "MOST_CHARACTERS", 100_000)
    make, cause = BAD_FILES[name]
    with pytest.raises(UnreadableError, match=cause):
        parse(name, make())


@pytest.mark.process
def test_files_are_read_in_another_process_which_may_die():
    assert read("a.docx", docx(p("One."))).passages[0].text == "One."
    for reader in readers._APART.readers:
        if reader.process:
            reader.process.kill()
    assert read("a.rst", b"*Two.*").passages[0].text == "Two."
    with pytest.raises(UnreadableError, match="encrypted"):
        read("a.xlsx", saved("locked.xlsx"))
