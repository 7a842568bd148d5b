"""Word, PDF and BibTeX, a report's references, and the line that says where it comes from."""

import io
import json
import re
import shutil
import sys
import time
import tomllib
import zipfile
from functools import partial
from pathlib import Path

import docx
import lxml.html
import pypdfium2
import pytest
import typst

import magallanes
from magallanes.errors import InputError
from magallanes.report import drafts, formats, paper
from magallanes.report.footnotes import read_footnotes
from magallanes.report.layout import Table
from magallanes.report.model import Citation, Claim, Origin, Report, Section
from magallanes.search.passages import Document, Passage
from magallanes.service.reports import VerifyRequest
from magallanes.sources.own_reports import is_printed_report
from magallanes.storage.reports import Reports

BRIEF = "When was the lighthouse lit?"
HOSTILE = '#panic("x") $x$ </w:t> &amp; \\ *b* @ref // {7} 50%'
DRAFT = """The lamp was lit in 1858. @ So it is old. [inference] @

### Keepers

3. The `first` was Ada. @
   - She stayed. @

| Keeper | Years |
| --- | --- |
| Ada | 31 @ |

```
light(lamp)
```"""


def cited(source="papers/lamps.pdf", **more):
    fields = {"title": "Lamps", "quote": "It was lit in 1858."} | more
    return Citation(passage="d#1", source=source, sha256="0123456789ab", **fields)


def report_of(*claims, title="Lamps"):
    section = Section(title="History", claims=list(claims), written_by="m")
    origin = Origin(day="2026-01-02", run="abcdef0123", sources=["papers"])
    return Report(title=title, brief="", language="en", model="m", sections=[section], origin=origin)


def fact(*citations, text="It was lit."):
    return Claim(text=text, citations=list(citations), check="rules", starts="paragraph")


def rendered(report, suffix):
    return formats.render(report, Path(f"report.{suffix}"), {})


def pdf_text(data):
    text = " ".join(page.get_textpage().get_text_bounded() for page in pypdfium2.PdfDocument(data))
    return " ".join(text.replace("\N{WORD JOINER}", "").split())


@pytest.fixture
def structured():
    claims = [
        Claim(**it.model_dump(exclude={"cites"}), check="judge", citations=[] if it.kind == "connective" else [cited()])
        for it in drafts.parse(DRAFT.replace("@", "[0123456789ab#1]")).sentences
    ]
    page = cited("https://example.org/a?b=1&c", quote=HOSTILE, place="slide 2", retrieved="2026-01-01", retracted=True)
    failed = Claim(text=HOSTILE, citations=[cited(), page], problem="7 is not there", starts="paragraph")
    return report_of(*claims, failed)


@pytest.fixture
def notes(database_url):
    Path("notes").mkdir()
    Path("notes/lamp.md").write_text("The lighthouse was lit in 1858.")
    return ["notes"]


@pytest.fixture(autouse=True)
def only_built_in_fonts(monkeypatch):
    monkeypatch.setattr(typst, "Fonts", partial(typst.Fonts, include_system_fonts=False))


def test_every_format_says_the_same(structured):
    word = docx.Document(io.BytesIO(rendered(structured, "docx"))).element
    texts = [
        "".join(word.xpath("//w:t/text()")),
        pdf_text(rendered(structured, "pdf")),
        lxml.html.fromstring(rendered(structured, "html")).text_content(),
        re.sub(r"\\(.)|[*`]|\[\^(\d)\]", r"\1\2", rendered(structured, "md").decode()),
    ]
    said = ["So it is old.†", "† marks the writer's own", "The first was Ada.1", "light(lamp)", "Quoted code1", HOSTILE]
    said += ["retracted source", "unsupported: 7 is not there", "papers/lamps.pdf. Note 1.", "2026-01-02", "abcdef0123"]
    for text in texts:
        assert [words for words in said if "".join(words.split()) not in "".join(text.split())] == []


def test_word_has_real_parts_and_a_repeated_note_keeps_its_number(structured):
    Path("report.docx").write_bytes(rendered(structured, "docx"))
    document = docx.Document("report.docx")
    assert document.element.xpath("//w:footnoteReference/@w:id") == ["1", "2"]
    assert set(document.element.xpath("//w:fldSimple[contains(@w:instr, 'NOTEREF')]//w:t/text()")) == {"1"}
    assert [cell.text for cell in document.tables[0].rows[0].cells] == ["Keeper", "Years"]
    assert {"Title", "Heading 1", "Heading 2", "Code"} <= {paragraph.style.name for paragraph in document.paragraphs}
    assert document.element.xpath("//w:p[w:pPr/w:pStyle/@w:val='ListParagraph']//w:ilvl/@w:val") == ["0", "1"]
    footnotes, broken = read_footnotes(Path("report.docx"))
    assert not broken and [(note.source, note.place, note.quote) for note in footnotes] == [
        (citation.source, citation.place, citation.quote) for citation in structured.footnotes()
    ]


def test_word_sets_each_stretch_in_its_own_direction():
    report = report_of(fact(cited(), text="أضيئت المنارة Point Lamp في الشتاء."))
    [paragraph] = [it for it in docx.Document(io.BytesIO(rendered(report, "docx"))).paragraphs if "Point" in it.text]
    assert paragraph._p.xpath("w:pPr/w:bidi")
    assert [run.text for run in paragraph.runs if not run.font.rtl] == ["Point Lamp"]


def test_a_wide_table_turns_its_pages():
    cells = [Claim(text="Candlepower", kind="connective", check="rules", starts="cell") for _ in range(12)]
    report = report_of(cells[0].model_copy(update={"starts": "table"}), *cells)
    sections, pages = docx.Document(io.BytesIO(rendered(report, "docx"))).sections, rendered(report, "pdf")
    assert [section.page_width > section.page_height for section in sections] == [False, True, False]
    assert [page.get_width() > page.get_height() for page in pypdfium2.PdfDocument(pages)] == [False, True, False]


def test_a_long_header_takes_no_room_from_a_column_of_prose():
    def widths(header):
        rows = [["Position", header], ["Has been a director of the company since February 2010.", "1995"]]
        table = Table([[[Claim(text=text)] for text in row] for row in rows])
        return [column.width for column in paper.fit(table).columns]

    assert widths("Executive officer here since") == widths("Executive")


def test_no_note_in_a_pdf_comes_before_its_row():
    rows = [fact(cited(quote=f"Log {row}. " + "It was lit. " * 70), text=f"Row {row}.") for row in range(20)]
    cells = [row.model_copy(update={"starts": "row"}) for row in rows]
    text = pdf_text(rendered(report_of(Claim(text="Lamp", kind="connective", starts="table"), *cells), "pdf"))
    assert all(text.index(f"Row {row}.") < text.index(f"Log {row}.") for row in range(20))


def test_a_sign_without_a_font_is_spelt_out_and_a_letter_is_refused():
    assert "4879" in pdf_text(rendered(report_of(fact(cited(), text="נבנה בשנת 4879.")), "pdf"))  # built in
    assert "Lit [U+F0B7] at dusk." in pdf_text(rendered(report_of(fact(cited(), text="Lit \uf0b7 at dusk.")), "pdf"))
    with pytest.raises(InputError, match=r"letters 灯 塔.*fonts-noto-cjk"):
        rendered(report_of(fact(cited(quote="灯塔"))), "pdf")


def test_a_document_has_one_reference_and_no_address():
    authors = "Ana Ruiz <ana@example.org>, Holm, Per, bo@example.org, Coast and Harbour Board et al."
    paper = partial(cited, authors=authors, date="2021-03", doi="10.1000/a_b", title="Oil & {wick} at 5%")
    mail = cited("mail/a.eml", authors="bo@example.org", title="Lamps")
    report = report_of(fact(paper(page=1), paper(page=2), mail, paper(page=3), cited("b/lamps.md")))
    assert json.loads(rendered(report, "json"))["closing"][-1]["lines"] == [
        "Ana Ruiz, Holm, Per, Coast and Harbour Board et al. (2021-03). Oil & {wick} at 5%. papers/lamps.pdf. "
        "doi:10.1000/a_b. Notes 1–2, 4.",
        "Lamps. mail/a.eml. Note 3.",
        "Lamps. b/lamps.md. Note 5.",
    ]
    bibtex = rendered(report, "bib").decode()
    assert re.findall(r"@(.*)", bibtex) == ["misc{ruiz2021wick,", "misc{lamps,", "misc{lamps-2,"]
    assert "author = {Ana Ruiz and Holm, Per and {Coast and Harbour Board} and others}" in bibtex
    assert r"title = {{Oil \& \textbraceleft{}wick\textbraceright{} at 5\%}}" in bibtex
    assert b"References" not in rendered(report_of(), "md") and b"@" not in rendered(report_of(), "bib")


def test_a_pdf_that_another_program_made_of_a_report_is_known():
    printed = Document("d", "Lamps", "en", [Passage(pdf_text(rendered(report_of(fact(cited())), "pdf")))])
    assert is_printed_report("print.pdf", printed) and not is_printed_report("inbox.mbox", printed)


def test_the_bytes_depend_on_no_thread_person_folder_or_hour(notes, monkeypatch):
    def files(thread_id):
        magallanes.research(BRIEF, notes, thread_id=thread_id)
        return [magallanes.export(thread_id, f"notes/report{suffix}").read_bytes() for suffix in formats.SUFFIXES]

    first = files("first")
    fingerprint = re.search(r"on \d{4}-\d\d-\d\d, .* (\w+)\. Sources given: notes\.", first[0].decode())[1]
    assert magallanes.status(fingerprint).thread_id == "first"
    shutil.copytree("notes", "elsewhere/notes")  # with the reports, which are neither read nor listed as unread
    monkeypatch.chdir("elsewhere")
    monkeypatch.setenv("MAGALLANES_USER", "another")
    monkeypatch.setattr(time, "localtime", lambda *_: time.gmtime(1e9))
    assert files("second") == first and not list(Path("notes").glob("*.bak"))


def test_a_report_keeps_its_day_until_it_changes(notes, db):
    def day():
        report = magallanes.research(BRIEF, notes, thread_id="t", out="report.json").report
        return json.loads(report.read_text())["origin"]["day"]

    today, versions = day(), Reports(db, "t")
    versions.replace(1, versions.get() | {"origin": versions.get()["origin"] | {"day": "2020-01-01"}})
    db.execute("UPDATE events SET at = '2020-01-01'")
    Path("notes/soup.md").write_text("Leeks make a fine soup.")
    assert (day(), versions.count()) == ("2020-01-01", 1)
    Path("notes/lamp.md").write_text("The lighthouse was lit in 1859.")
    assert day() >= today


def test_what_cannot_be_written_is_refused_before_the_run(notes, monkeypatch):
    with pytest.raises(InputError, match=r"Cannot write \.XLSX files.*\.docx"):
        magallanes.research(BRIEF, notes, out="report.XLSX")
    with pytest.raises(InputError, match="No font"):
        magallanes.research("灯塔", notes, out="report.pdf")
    monkeypatch.setitem(sys.modules, "typst", None)
    project = tomllib.loads(Path(magallanes.__file__).parents[1].joinpath("pyproject.toml").read_text())["project"]
    with pytest.raises(InputError, match=f"pip install .*'{project['optional-dependencies']['pdf'][0]}'"):
        magallanes.research(BRIEF, notes, out="report.pdf")
    assert not magallanes.list_runs()


def test_a_missing_font_leaves_markdown_and_word_can_be_verified(notes, service, caplog):
    caplog.set_level("INFO", "magallanes")
    Path("notes/lamp.md").write_text("The lighthouse was lit in 1858, and named 灯塔.")
    Path("report.md").write_text("Mine.")
    result = magallanes.research(BRIEF, notes, out="report.pdf")
    assert (result.status, result.report.name, Path("report.md").read_text()) == ("done", "report-2.md", "Mine.")
    assert "No font" in caplog.text and "灯塔" in result.report.read_text() and not Path("report.pdf").exists()

    word = magallanes.export(result.thread_id, "report.docx")
    with zipfile.ZipFile(word) as ours, zipfile.ZipFile("edited.docx", "w") as edited:
        for name in ours.namelist():
            edited.writestr(name, ours.read(name).replace(b"1858", b"1958"))
    for name, status in {"report.docx": "ok", "edited.docx": "edited"}.items():
        assert [check.status for check in service().reports.verify(VerifyRequest(report=name))] == [status]
    with pytest.raises(InputError, match="cannot be read back"):
        service().reports.verify(VerifyRequest(report=magallanes.export(result.thread_id, "report.bib")))
