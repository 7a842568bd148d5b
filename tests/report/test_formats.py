import json
import shutil
from pathlib import Path

import lxml.html
import pytest

import magallanes
from magallanes.errors import InputError
from magallanes.progress import Progress
from magallanes.report import drafts, formats
from magallanes.report.footnotes import read_footnotes
from magallanes.report.model import Citation, Claim, Report, Section
from magallanes.report.repeats import sharing_footnotes
from magallanes.runs import publishing
from magallanes.service.reports import DownloadRequest
from magallanes.storage.events import EventLog
from magallanes.storage.spec import Spec

BRIEF = "How many Europeans returned to Spain aboard the Victoria?"
MARKUP = "\"'></title></blockquote><script>document.title='run'</script><img src=http://127.0.0.1:9/x>{{ 7*7 }}&amp;"


def cited(source="docs/fleet.md", quote="Five ships sailed.", **more):
    return Citation(passage="d#1", source=source, title=quote, quote=quote, sha256="0123456789ab", **more)


def report_of(*claims, text="Fleet"):
    section = Section(title=text, claims=list(claims), gaps=[text], written_by=text)
    return Report(title=text, brief=text, language="en", model=text, sections=[section])


def roots():
    return {str(Path.cwd()): ".", str(Path.cwd() / "home/notes"): "~/notes"}


def page(report, path="report.html"):
    return lxml.html.fromstring(formats.render(report, Path.cwd() / path, roots()))


def test_markup_stays_text():
    def filled(text):
        return page(report_of(Claim(text=text, problem=text, citations=[cited(text, text)]), text=text))

    marked, plain = filled(MARKUP), filled("Fleet")
    assert [(it.tag, it.keys()) for it in marked.iter()] == [(it.tag, it.keys()) for it in plain.iter()]
    assert marked.findtext(".//h1") == marked.findtext(".//blockquote") == MARKUP


@pytest.mark.parametrize(
    ("citation", "link"),
    [
        (cited("docs/a #1?.pdf", page=3), "../docs/a%20%231%3F.pdf#page=3"),
        (cited("~/notes/a.md"), "../home/notes/a.md"),
        (cited("out/javascript:alert(1).md"), "javascript%3Aalert%281%29.md"),
        (cited("https://example.org/a?b=1&c=2", retrieved="2026-01-01"), "https://example.org/a?b=1&c=2"),
        (cited("javascript:alert(1)", retrieved="2026-01-01"), None),
    ],
)
def test_a_citation_links_to_its_source_from_the_folder_of_the_page(citation, link):
    [anchor] = page(report_of(Claim(text="A.", citations=[citation])), "out/report.HTML").find_class("path")
    assert anchor.get("href") == link


def test_only_unsupported_sentences_are_marked_and_every_inner_link_leads_somewhere():
    good = Claim(text="Five sailed.", citations=[cited()], check="rules", starts="item")
    bad = Claim(text="Six sailed.", citations=[cited()], problem="6 is not in the source", starts="item")
    tree = page(report_of(good, bad))
    assert [it.text for it in tree.find_class("unsupported")] == [bad.text]
    assert bad.problem in tree.find_class("flag")[0].text
    assert len(tree.xpath("//main/section[1]/ul/li")) == 2
    ids = tree.xpath("//@id")
    assert len(ids) == len(set(ids))
    assert {link[1:] for link in tree.xpath("//@href") if link.startswith("#")} <= set(ids)


DRAFT = """### Ships

**They were these:**

1. The `Trinidad` led. @
   - It leaked. @
2. So it stayed behind. [inference] @

| Ship | Fate |
| --- | --- |
| Victoria | Home \\| safe @ |

```
if leak:
    stay()
```"""


def test_blocks_and_kinds_are_the_same_in_every_format():
    sentences = drafts.parse(DRAFT.replace("@", "[0123456789ab#1]")).sentences
    claims = [
        Claim(**it.model_dump(exclude={"cites"}), check="judge", citations=[] if it.kind == "connective" else [cited()])
        for it in sentences
    ]
    report = report_of(*claims)
    markdown = formats.render(report, Path("r.md"), roots()).decode()
    assert DRAFT.replace(" [inference]", "†").replace(" @", "[^1]") in markdown

    [section] = page(report).xpath("//main/section[1]")
    for path, text in {
        "h3": "Ships",
        "p/strong": "They were these:",
        "ol/li[1]//code": "Trinidad",
        "ol/li[1]/ul/li": "It leaked.",
        ".//*[@class='inference']": "So it stayed behind.",
        ".//thead//th[2]": "Fate",
        ".//tbody//td[last()]": "Home | safe",
        ".//pre": "if leak:\n    stay()",
    }.items():
        assert section.xpath(path)[0].text_content().strip().startswith(text)

    [data] = json.loads(formats.render(report, Path("r.json"), roots()))["sections"]
    assert [block["type"] for block in data["blocks"]] == ["heading", "paragraph", "list", "table", "code"]
    assert [claim["kind"] for claim in data["claims"][1:5]] == ["connective", "fact", "fact", "inference"]


def test_citations_of_one_passage_share_a_footnote():
    passage = cited(quote="Five ships sailed. One came back. It carried cloves.")
    claims = [
        Claim(text=text, citations=[passage.model_copy(update={"quote": text})], check="quoted")
        for text in ("One came back.", "Five ships sailed.")
    ]
    shared = sharing_footnotes(report_of(*claims), lambda: {passage.passage: passage})
    assert [citation.quote for citation in shared.footnotes()] == ["Five ships sailed. One came back."]


@pytest.mark.parametrize(("kind", "quotes"), [("paragraph", ["Crew: 18\n5"]), ("table", ["Crew: 18", "5"])])
def test_a_shared_quotation_starts_inside_no_word_and_joins_no_rows(kind, quotes):
    passage = cited(quote="Year: 1522\nCrew: 18\n5", kind=kind)
    lines = [passage.model_copy(update={"quote": line}) for line in ("Crew: 18", "5")]
    report = report_of(*(Claim(text=line.quote, citations=[line], check="quoted") for line in lines))
    shared = sharing_footnotes(report, lambda: {passage.passage: passage})
    assert [citation.quote for citation in shared.footnotes()] == quotes


def test_a_run_keeps_its_format_and_exports_any_version_without_working(db, cli, service, corpus, tmp_path):
    result = magallanes.research(BRIEF, [corpus / "return.md"], out="report.html")
    first = Path("report.html").read_bytes()
    assert first.startswith(b"<!doctype html>")
    magallanes.research(BRIEF, [corpus / "return.md"])
    assert Path("report.html").read_bytes() == first
    Path("report.html").write_text("Mine now.")
    assert Path(magallanes.research(BRIEF, [corpus / "return.md"]).report).read_bytes() == first
    assert Path("report.html").read_text() == "Mine now."

    log, report = EventLog(db, result.thread_id, ""), publishing.latest(db, result.thread_id)
    elsewhere = Spec(brief=BRIEF, model="", directory="/on/another/machine")
    publishing.release(log, elsewhere, report.model_copy(update={"title": "Later"}), Progress(), is_remote=True)
    events = db.value("SELECT count(*) FROM events WHERE kind = 'call'")
    exported = cli("export", result.thread_id, "--out", "report.json", "--json")
    assert json.loads(exported.stdout)["version"] == 2
    data = json.loads(Path("report.json").read_text())
    quotes = {it["number"]: it["quote"] for it in data["citations"]}
    claims = [claim for section in data["sections"] for claim in section["claims"]]
    assert data["title"] == "Later"
    assert claims
    assert all(claim["text"] in quotes[claim["citations"][0]] for claim in claims)

    magallanes.export(result.thread_id, tmp_path / "first.html", version=1)
    assert Path("first.html").read_bytes() == first
    assert db.value("SELECT count(*) FROM events WHERE kind = 'call'") == events
    download = service().reports.download(DownloadRequest(thread_id=result.thread_id, format="json"))
    assert (download.name, download.content) == ("later.json", Path("report.json").read_bytes())
    with pytest.raises(InputError, match="2 versions"):
        magallanes.export(result.thread_id, tmp_path / "third.md", version=3)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
@pytest.mark.process
def test_the_page_in_a_browser(tmp_path):
    from playwright.sync_api import expect, sync_playwright

    claims = [Claim(text="x" * 200, citations=[cited(quote=it)], check="rules") for it in ("Five ships.", MARKUP)]
    path = tmp_path / "report.html"
    path.write_bytes(formats.render(report_of(*claims, text=MARKUP), path, roots()))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab, requests = browser.new_page(viewport={"width": 360, "height": 700}, offline=True), []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(path.as_uri())
        card, marks = tab.locator("#card"), tab.locator(".cite")

        marks.first.hover()
        expect(card).to_contain_text("Five ships.")
        expect(card).to_be_in_viewport(ratio=0.99)
        tab.keyboard.press("Escape")
        expect(card).to_be_hidden()
        marks.last.focus()
        expect(card).to_contain_text(MARKUP)
        tab.keyboard.press("Tab")
        assert tab.evaluate("document.activeElement.href") == (tmp_path / "docs/fleet.md").as_uri()
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360

        def ink(**media):
            tab.emulate_media(**media)
            return tab.evaluate("getComputedStyle(document.body).color")

        assert ink(color_scheme="light") != ink(color_scheme="dark")
        assert ink(media="print", color_scheme="dark") == ink(media="print", color_scheme="light")
        assert (tab.title(), requests) == (MARKUP, [path.as_uri()])


@pytest.mark.parametrize("name", ["report.md", "report.html"])
def test_a_row_is_cited_under_its_heading_and_is_read_back(name):
    row = cited(quote="Victoria; 1521: (85)", kind="table", page=4, heading="Accounts › Profit (loss), OCR, by ship")
    text = formats.render(report_of(Claim(text="It lost.", citations=[row])), Path.cwd() / name, roots())
    Path(name).write_bytes(text)
    [footnote], broken = read_footnotes(Path(name))
    assert "under “Profit" in text.decode() and not broken
    assert (footnote.quote, footnote.page, footnote.ocr) == (row.quote, 4, False)
