"""`verify`. Every request goes to a loopback server of the test's own."""

import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import magallanes
from labs.stand_ins.web_server import Answer, WebServer
from magallanes.cli import app
from magallanes.errors import InputError
from magallanes.report.formats import render
from magallanes.report.model import Citation, Claim, Report, Section
from magallanes.report.quotations import Original, quotes
from magallanes.report.verify import verify
from magallanes.search.passages import Document, Passage
from magallanes.settings import load_settings
from magallanes.sources.formats import Parsed
from magallanes.sources.readers import content_id
from tests.documents import pdf

LAMP = "The Orvane lighthouse was first lit in 1871."
FERRY = "The Tessaly ferry carries 240 passengers."
MARKUP = "Write <b>*a_b*</b> &amp; `c\\d`, ![x](y)[^9] or “z” (sha256 00): “w” at www.example.com."
WHEN = "When was the Orvane lighthouse first lit?"
FORMATS = pytest.mark.parametrize("name", ["report.md", "report.html", "report.json"])


def cite(source, quote, content, page=None):
    if content is not None:
        Path(source).parent.mkdir(exist_ok=True)
        Path(source).write_bytes(content)
    return Citation(passage="p", source=source, title="T", page=page, quote=quote, sha256=content_id(content or b""))


def write(name, *citations):
    claims = [Claim(text="It says so [^7].", citations=[it], check="rules") for it in citations]
    section = Section(title="S", claims=claims, written_by="m")
    report = Report(title="T", brief="B", language="en", model="m", sections=[section])
    (path := Path(name).resolve()).write_bytes(render(report, path, {}))
    return path


def harbour(name="report.md"):
    return write(name, cite("docs/lamp.txt", LAMP, LAMP.encode()), cite("docs/ferry.txt", FERRY, FERRY.encode()))


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def statuses(report, *sources):
    return [it.status for it in verify(report, sources, load_settings(), Path.cwd())]


@FORMATS
def test_an_edit_a_change_and_a_loss_are_told_apart(name):
    report = harbour(name)
    assert statuses(report) == ["ok", "ok"]
    edit(report, "1871", "1872")
    assert statuses(report) == ["edited", "ok"]
    edit("docs/ferry.txt", "passengers.", "passengers. It is blue.")
    assert statuses(report) == ["edited", "changed"]
    Path("docs/lamp.txt").unlink()
    assert statuses(report) == ["missing", "changed"]


@FORMATS
@pytest.mark.process
def test_markup_odd_names_and_pages_are_read_back(name):
    book = pdf([(50, 700, LAMP)], [(50, 700, FERRY)])
    odd = cite("docs/a  _[b](c)_ <i>, p. 3 & e\u0301.txt", MARKUP, MARKUP.encode())
    report = write(name, odd, cite("docs/book.pdf", FERRY, book, 2), cite("docs/book.pdf", LAMP, book, 2))
    assert statuses(report) == ["ok", "ok", "edited"]


def test_a_citation_that_leads_nowhere_fails():
    edit(report := harbour(), "[^1]: ", "")
    edit(report, f"“{FERRY}”", "")
    assert statuses(report) == ["malformed", "malformed"]
    edit(report := harbour("report.html"), 'id="note-1"', "")
    assert statuses(report) == ["malformed", "ok"]
    data = json.loads((report := harbour("report.json")).read_text())
    report.write_text(json.dumps(data | {"citations": data["citations"][1:]}))
    assert statuses(report) == ["malformed", "ok"]


def test_files_are_found_near_the_report_or_in_a_named_folder(tmp_path, monkeypatch):
    Path("out").mkdir()
    report = harbour("out/report.md")
    monkeypatch.chdir(shutil.copytree("docs", "elsewhere/docs").removesuffix("docs"))
    edit("docs/lamp.txt", "1871", "1900")  # a namesake in the current folder does not hide the real one
    assert statuses(report) == ["ok", "ok"]
    shutil.rmtree("docs")
    copy = (tmp_path / "docs").rename(tmp_path / "copy")
    assert statuses(report) == ["missing", "missing"]
    (copy / "lamp.txt").rename(copy / "renamed.txt")
    edit(copy / "ferry.txt", "240", "250")
    assert statuses(report, str(copy)) == ["ok", "changed"]


@pytest.mark.parametrize(
    ("quotation", "holds"),
    [
        ("It  holds\n1,240 people", True),
        ("Its key is [secret].", True),
        ("It holds 1,24", False),
        ("It holds 1", False),
        ("240 people", False),
        ("It [secret] 1,240 people", False),
        ("it holds 1,240 people", False),
        ("[secret]", False),
        (" ", False),
    ],
)
def test_a_quotation_is_whole_words(quotation, holds):
    assert quotes(quotation, "It holds 1,240\npeople. Its key is open.sesame.please.") is holds


@pytest.mark.parametrize("name", ["a.md", "a.html", "a.json"])
@pytest.mark.parametrize("content", [None, b"", b"\xff\xfe", b"[1]"])
def test_what_is_not_a_report_is_refused(name, content):
    if content is not None:
        Path(name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        statuses(Path(name))


@pytest.fixture
def web(isolated, monkeypatch):
    with WebServer({"Orvane lighthouse": f"The Orvane lighthouse stands on a granite reef.\n{LAMP}"}) as web:
        for name, value in (web.environment | {"no_proxy": "*"}).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("magallanes.sources.services.wikipedia.Wikipedia.pause", 0)
        yield web


def test_a_private_page_is_fetched_only_if_named_and_only_once(web):
    def serve(text):
        web.script["/page"] = lambda: Answer(text, headers={"Content-Type": "text/plain"})

    serve(f"{LAMP} {FERRY} Served at noon.")
    report = write("report.md", *(cite(f"{web.url}/page", quote, None) for quote in (LAMP, FERRY)))
    assert statuses(report) == ["unreadable", "unreadable"] and not web.requests
    assert statuses(report, web.url) == ["ok", "ok"] and len(web.requests) == 1
    serve(LAMP)
    assert statuses(report, web.url) == ["ok", "changed"]


def test_wikipedia_is_read_as_the_run_read_it(web, database_url):
    report = magallanes.research(WHEN, ["wikipedia"]).report
    assert {(it.status, it.reason) for it in verify(report, [], load_settings(), Path.cwd())} == {("ok", "")}
    web.articles.clear()
    assert set(statuses(report)) == {"unreadable"}


def test_the_command_needs_no_database(database_url, monkeypatch, tmp_path):
    cite("docs/lamp.txt", LAMP, LAMP.replace("1871", "1871 by sk-a1b2c3d4e5f6g7h8i9j0").encode())
    report = magallanes.research(WHEN, ["docs"]).report
    assert "[secret]" in report.read_text()
    monkeypatch.delenv("MAGALLANES_DATABASE_URL")
    passed = CliRunner().invoke(app, ["verify", str(report), "--json"])
    assert (passed.exit_code, json.loads(passed.stdout)) == (
        0,
        {"ok": True, "citations": 1, "failed": 0, "findings": []},
    )
    edit(report, "1871", "\x1b[2J1872")
    failed = CliRunner().invoke(app, ["verify", str(report)])
    assert failed.exit_code == 1 and "[^1] edited: docs/lamp.txt" in failed.stdout and "\x1b" not in failed.stdout
    assert not (tmp_path / "home/postgres").exists()


def test_one_cause_gets_one_line_and_plain_markdown_is_no_report(tmp_path):
    notes = "".join(f"[^{n}]: gone.md (sha256 abc): “Words {n}.”\n" for n in (1, 2))
    (report := tmp_path / "r.md").write_text(f"# Title\n\nOne.[^1] Two.[^2]\n\n{notes}")
    shown = CliRunner().invoke(app, ["verify", str(report)]).stdout
    assert shown.startswith("[^1][^2] missing: gone.md: the file was not found.\n2 citations checked")
    report.write_text("# Warsaw\n\nA city.\n")
    with pytest.raises(InputError, match="not a report"):
        statuses(report)


@FORMATS
def test_a_place_is_shown_and_checked_and_so_are_cautions(name, monkeypatch):
    slides = Parsed("", [Passage(LAMP, place="slide 1"), Passage(FERRY, place="sheet A, (b)*, row 2", page=4)])
    monkeypatch.setattr("magallanes.sources.formats.plain.parse", lambda text: slides)
    lamp, ferry = (cite("docs/a.md, v1.2, b.txt", quote, b"deck") for quote in (LAMP, FERRY))
    report = write(
        name,
        lamp.model_copy(update={"place": "slide 1", "abstract_only": True, "retracted": True}),
        ferry.model_copy(update={"place": "sheet A, (b)*, row 2", "page": 4}),
        ferry.model_copy(update={"place": "slide 1"}),
    )
    assert statuses(report) == ["ok", "ok", "edited"]
    if name == "report.md":
        assert f"b.txt, slide 1 (sha256 {lamp.sha256}, abstract only, retracted): " in report.read_text()
    if name != "report.json":
        assert report.read_text().count("retracted source") == 1


ACCOUNTS = b"""# Accounts

Do this:

1. Count the `coins`.
2. Sign the book.

<table><tr><td><td colspan=6>Year<tr><td><td colspan=2>2021<td><td colspan=2>2020<td>
<tr><td>Result<td>$<td>71<td><td>$<td>(4,208<td>)<tr><td>Tax<td><td>5<td><td><td>-6</table>
"""


@pytest.mark.parametrize(
    ("quote", "status"),
    [
        ("Do this: Count the coins. Sign the book.", "ok"),
        ("Result; $; 71; $; (4,208; )", "ok"),
        ("2021 2020 Result $ 71 $ (4,208) Tax 5 -6", "ok"),
        ("Tax; Year 2021: 5; Year 2020: -6", "ok"),
        ("Tax; Year 2020: 5; Year 2021: -6", "edited"),
        ("Tax; 5; 6", "edited"),
        ("Result; $; 71; $; 4,208", "edited"),
        ("Do this: Sign the book.", "edited"),
    ],
)
def test_a_quotation_as_earlier_readers_spelt_it_holds_unless_it_says_something_else(quote, status):
    assert statuses(write("report.md", cite("docs/accounts.md", quote, ACCOUNTS))) == [status]


def test_a_quotation_runs_past_a_table_to_the_next_page_but_no_further():
    table = Passage("Ship: Victoria; Tons: 85", page=2, kind="table")
    passages = [Passage(LAMP, page=1), table, Passage(FERRY, page=2), Passage("Oğuz saw it.", page=3)]
    original = Original(Document("a", "Harbour", "en", passages), str)
    assert original.holds(f"{LAMP} {FERRY}", page=2)
    assert original.holds("Oguz ˘ saw it.")
    assert not original.holds(f"{LAMP} Oğuz saw it.")
    assert not original.holds("Oguz saw it.")


def test_a_heading_with_a_word_left_out_is_no_quotation():
    original = Original(Document("a", "Log", "en", [Passage("It was oak.", "Why the ship did not sink")]), str)
    assert original.holds("the ship did not sink It was oak.")
    assert not original.holds("the ship did sink")
