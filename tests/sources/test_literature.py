"""OpenAlex, PubMed and arXiv, and one paper among them. Every request goes to a loopback server of the test's own."""

from dataclasses import replace
from itertools import permutations
from pathlib import Path

import pytest

import magallanes
from labs.stand_ins.literature_server import SERVICES, LiteratureServer, Paper
from labs.stand_ins.web_server import KEY, Answer
from magallanes.errors import AccessError, DeadLeadError, TransientError
from magallanes.memory.store import NAMESPACES
from magallanes.progress import Progress
from magallanes.report.verify import verify
from magallanes.search.index import Index
from magallanes.search.passages import Details
from magallanes.service.doctor import DoctorRequest
from magallanes.service.run_requests import RefreshRequest
from magallanes.settings import load_settings
from magallanes.sources.library import Library
from magallanes.sources.papers import id_in
from magallanes.sources.selection import Selection
from magallanes.sources.services import _KINDS, connect
from tests.documents import pdf

SUMMARY = "Kelp extract shortened the healing of coral wounds by 12 days."
FINDING = "The kelp extract was brewed at 41 degrees for the coral wounds."
QUESTION = "How much did kelp extract shorten the healing of coral wounds?"
KELP = Paper("Kelp extract and coral wounds", SUMMARY, work=7, doi="10.5555/Kelp(21)7", pmid="301")
BODY, PDF = f"<sec><title>Methods</title><p>{FINDING}</p></sec>", pdf([(50, 700, FINDING)])
HTML = {"Content-Type": "text/html"}
PMC, PUBMED = "https://pmc.ncbi.nlm.nih.gov/articles/PMC88/", "https://pubmed.ncbi.nlm.nih.gov/301/"


@pytest.fixture
def web(isolated, monkeypatch):
    with LiteratureServer([KELP]) as web:
        for name, value in (web.environment | {"MAGALLANES_RETRIES": "0", "no_proxy": "*"}).items():
            monkeypatch.setenv(name, value)
        for service in _KINDS.values():
            monkeypatch.setattr(service, "pause", 0)
        monkeypatch.setattr("magallanes.calls.paid.Sender.sleep", lambda *_: None)
        yield web


@pytest.fixture
def library(web, db):
    """Makes a library of these services, in which the publisher's host may be reached."""

    def make(*services, assignment="a"):
        selection = Selection(services=sorted(services), urls=[web.url])
        return Library(Index(db), selection, load_settings(), assignment)

    return make


def only_paper(library, query="kelp"):
    [found] = library.search(query, 5)
    return library.open(found.doc_id)


@pytest.mark.parametrize(
    ("service", "copies", "address", "is_whole"),
    [
        ("pubmed", {"pmcid": "88", "body": BODY}, PMC, True),
        ("pubmed", {"pmcid": "88"}, PUBMED, False),
        ("openalex", {"pmcid": "88", "body": BODY, "pdf": PDF}, PMC, True),
        ("openalex", {"pmcid": "88", "pdf": PDF}, "/publisher/7.pdf", True),
        ("openalex", {"arxiv": "2011.00007", "pdf": PDF}, "https://arxiv.org/pdf/2011.00007", True),
        ("openalex", {"pdf": b"<html><p>Sign in to read about the kelp extract.</p>"}, "openalex.org/W7", False),
        ("arxiv", {"arxiv": "2011.00007", "pdf": PDF}, "https://arxiv.org/pdf/2011.00007v1", True),
        ("arxiv", {"arxiv": "q-bio/0601007"}, "http://arxiv.org/abs/q-bio/0601007v1", False),
    ],
)
def test_a_paper_is_read_in_its_open_text_or_else_its_abstract(web, library, service, copies, address, is_whole):
    web.papers = [replace(KELP, **copies)]
    web.script["/publisher/7.pdf"] = lambda: None if copies["pdf"] == PDF else Answer(copies["pdf"], headers=HTML)
    opened = only_paper(library(service))
    assert opened.location.endswith(address) and opened.document.title == KELP.title
    assert opened.document.passages[-1].text == (FINDING if is_whole else SUMMARY)
    details = opened.document.details
    assert (details.abstract_only, details.doi, details.retracted) == (not is_whole, "10.5555/kelp(21)7", False)
    assert details.authors[0].endswith("Roca") and details.date[:7] in ("2021-03", "2020-11")


@pytest.mark.parametrize("doi_known_to", [SERVICES, ("openalex",), ()])
def test_one_paper_is_the_same_whichever_service_finds_it(web, library, doi_known_to):
    paper = replace(KELP, arxiv="2011.00007", pdf=PDF, retracted_in=("pubmed",), doi_known_to=doi_known_to)
    seen = []
    for finders in [SERVICES, *permutations(SERVICES, 1)]:
        web.papers = [replace(paper, found_by=finders)]
        sources = library(*SERVICES, assignment=str(finders))
        [found] = sources.search("kelp", 5)
        opened = sources.open(found.doc_id)
        seen.append((found.doc_id, opened.location, opened.document))
    assert seen == seen[:1] * 4
    assert replace(opened.document.details, doi="") == Details(("Inés Roca",), "2021-03", retracted=True)


def test_a_resumed_run_asks_nothing_again(web, library):
    first = only_paper(library(*SERVICES))
    web.papers, web.requests = [], []
    assert only_paper(library(*SERVICES)) == first and not web.requests


def test_a_web_result_that_is_a_known_paper_is_that_paper(web, library):
    web.papers = [replace(KELP, found_by=(), retracted_in=("pubmed",))]
    results = [{"url": url, "title": "Kelp"} for url in (PUBMED, "https://doi.org/10.5555/KELP%2821%297")]
    web.script["/search"] = lambda: Answer({"results": results})
    assert only_paper(library("pubmed", f"searxng:{web.url}")).document.details.retracted


@pytest.mark.parametrize(("doi", "is_retracted"), [("", True), (KELP.doi, False)])
def test_a_withdrawn_preprint_is_flagged_unless_a_journal_has_it(web, library, doi, is_retracted):
    web.papers = [replace(KELP, arxiv="2011.00007", doi=doi, retracted_in=("arxiv",))]
    assert only_paper(library("arxiv")).document.details.retracted == is_retracted


def test_a_paper_with_no_text_is_a_dead_lead(web, library):
    web.papers = [replace(KELP, abstract="")]
    with pytest.raises(DeadLeadError, match="no abstract"):
        only_paper(library("openalex", "pubmed"))


def test_a_service_that_cannot_be_asked_about_a_paper_is_named(web, library):
    sources = library("openalex", "pubmed")
    web.papers = [replace(KELP, found_by=("pubmed",))]
    [found] = sources.search("kelp", 5)
    web.script["/openalex"] = lambda: Answer(status=503)
    assert sources.open(found.doc_id).location == PUBMED
    assert "503" in sources.web.unread()["openalex"]


def test_an_outage_during_a_refresh_costs_no_full_text(web, library):
    web.papers = [replace(KELP, pdf=PDF)]
    first = only_paper(library("openalex"))
    web.script["/publisher"] = lambda: Answer(status=503)
    (sources := library("openalex")).web.reread(["kelp"], Progress())
    assert only_paper(sources) == first


def test_a_report_says_what_was_read_and_a_refresh_flags_a_retraction(web, db, service):
    run = magallanes.research(QUESTION, ["openalex", "pubmed"])
    text = run.report.read_text()
    assert SUMMARY in text and "abstract only" in text and "retracted" not in text.lower()
    web.papers = [replace(KELP, retracted_in=("openalex",), found_by=("pubmed",))]
    service().research.refresh(RefreshRequest(thread_id=run.thread_id))
    for form in ("md", "html", "json"):
        magallanes.export(run.thread_id, out := Path(f"copy.{form}"))
        reference = ("Inés Roca", "2021-03", KELP.title, "doi:10.5555/kelp(21)7 (abstract only, retracted)")
        assert [part for part in reference if part not in out.read_text()] == []
        assert {(check.status, check.reason) for check in verify(out, [], load_settings(), Path.cwd())} == {("ok", "")}
    assert "(retracted source)" in run.report.read_text() and "[retracted source]" in Path("copy.html").read_text()
    assert '"retracted": true' in Path("copy.json").read_text()
    assert magallanes.ask(run.thread_id, QUESTION).citations[0].retracted
    assert KEY not in str([db.rows(f"SELECT * FROM {table}") for table in ("events", "searches", "leads", "ledger")])


def test_a_file_is_flagged_if_a_service_knows_that_its_paper_is_retracted(web, db):
    meta = f'<article-id pub-id-type="doi">{KELP.doi}</article-id>'
    Path("kelp.nxml").write_text(
        f"<article><front><article-meta>{meta}</article-meta></front><body>{BODY}</body></article>"
    )
    web.papers = [replace(KELP, abstract="", retracted_in=("pubmed",))]
    run = magallanes.research("At how many degrees was the kelp extract brewed?", ["kelp.nxml", "pubmed"])
    [footnote] = [line for line in run.report.read_text().splitlines() if line.startswith("[^1]: kelp.nxml")]
    assert "retracted" in footnote.lower()
    remembered = str([db.store.search(namespace) for namespace in NAMESPACES])
    assert "read, not cited" in remembered and FINDING not in remembered


def test_failures_are_told_apart(web, monkeypatch):
    def search(name):
        return connect(name, load_settings()).search("Does kelp* heal wounds?")

    assert [len(search(name)) for name in ("openalex", "pubmed")] == [1, 1]
    web.searches_left = 0
    with pytest.raises(TransientError, match="midnight UTC") as spent:
        search("openalex")
    assert spent.value.retry_after == "43200"
    web.script["/pubmed"] = lambda: Answer({"esearchresult": {"ERROR": "Search Backend failed"}})
    with pytest.raises(TransientError, match="Backend"):
        search("pubmed")
    web.script.clear()
    for name, variable in (("openalex", "OPENALEX_API_KEY"), ("pubmed", "NCBI_API_KEY")):
        monkeypatch.setenv(variable, "a-mistyped-key")
        with pytest.raises(AccessError, match=variable) as refused:
            search(name)
        assert "mistyped" not in str(refused.value)


def test_a_folder_keeps_its_name_and_doctor_still_tries_the_service(web, service):
    Path("pubmed").mkdir()
    assert Selection.parse(["pubmed"], Path.cwd()).services == ["pubmed"]
    Path("pubmed/notes.txt").write_text(FINDING)
    both = Selection.parse(["pubmed", "pubmed:"], Path.cwd())
    assert (list(both.folders.values()), both.services) == (["pubmed"], ["pubmed"])
    said = [
        finding.detail.split()[0] for finding in service().doctor.examine(DoctorRequest()) if finding.check == "source"
    ]
    assert said == ["tavily", "brave", "openalex", "pubmed"]


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        ("10.1000/A<1>;2 doi:10.1000/a<1>;2 http://dx.doi.org/10.1000/a%3C1%3E;2", "doi:10.1000/a<1>;2"),
        ("https://arxiv.org/pdf/2011.00007v3.pdf https://doi.org/10.48550/arXiv.2011.00007", "arxiv:2011.00007"),
        ("PMC88 https://www.ncbi.nlm.nih.gov/pmc/articles/PMC88/pdf/a.pdf", "pmcid:88"),
        ("301 2011.00007 https://example.org/10.1000/a https://arxiv.org.example.org/abs/2011.00007", ""),
    ],
)
def test_an_id_is_known_in_any_spelling(spellings, expected):
    assert set(map(id_in, spellings.split())) == {expected}
