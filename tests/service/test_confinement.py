"""A confined service keeps its runs inside its root, and off private addresses, in whichever process they go on."""

import socket

import pytest

from labs.stand_ins.web_server import WebServer
from magallanes.errors import InputError
from magallanes.progress import Progress
from magallanes.runs.creation import owning
from magallanes.service.app import Magallanes
from magallanes.service.base import RunRef
from magallanes.service.reports import ExportRequest
from magallanes.service.run_requests import AskRequest, Limits, RefreshRequest, ResumeRequest, RunRequest
from magallanes.service.runs import SteerRequest
from magallanes.service.sources import SearchRequest
from magallanes.settings import load_settings

BRIEF, SECRET = "Where was Elcano born?", "Elcano was born in Xanadu."


@pytest.fixture
def root(tmp_path):
    for folder, text in {"root/shelf/notes": "Elcano was born in Getaria.", "outside/notes": SECRET}.items():
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "elcano.md").write_text(text)
    return tmp_path / "root"


@pytest.fixture
def confined(database_url, root):
    settings = load_settings()
    with Magallanes(settings, settings.owner, root, Progress(), confined=True) as service:
        yield service


def request(source="shelf/notes", out=None):
    return RunRequest(brief=BRIEF, sources=[source], limits=Limits(out=out), memory=False)


def indexed(db):
    return " ".join(db.column("SELECT path FROM files WHERE doc <> ''"))


def test_what_leaves_the_root_or_would_replace_another_file_is_refused_at_once(confined, root):
    outside = root.parent / "outside"
    (root / "door").symlink_to(outside)
    (root / "dangling.md").symlink_to(outside / "new.md")
    for source in ("../outside", "../missing", str(outside), "door", "door/notes/elcano.md"):
        with pytest.raises(InputError, match="outside the root"):
            confined.research.submit(request(source))
    refusals = dict.fromkeys(["../r.md", "door/r.md", "dangling.md"], "outside the root")
    refusals |= {"shelf/notes/elcano.md": "not a report", ".tool/rules.md": "hidden", "setup.py": "not a name"}
    with pytest.raises(InputError, match="TAVILY_API_KEY"):
        confined.research.submit(request("tavily"))
    for out, cause in refusals.items():
        with pytest.raises(InputError, match=cause):
            confined.research.submit(request(out=out))
        with pytest.raises(InputError, match=cause):
            confined.reports.export(ExportRequest(thread_id="any", out=out))


def test_links_that_appear_later_and_included_files_are_not_followed(confined, service, root, db):
    outside, notes = root.parent / "outside", root / "shelf" / "notes"
    secret = outside / "notes" / "elcano.md"
    run = confined.research.submit(request(out="report.md"))
    (notes / "link.md").symlink_to(secret)
    (notes / "a.rst").write_text(f"Elcano sailed.\n\n.. include:: {secret}\n")
    (notes / "b.tex").write_text(f"Elcano returned. \\input{{{secret}}}")
    (notes / "c.xml").write_text(f'<!DOCTYPE a [<!ENTITY e SYSTEM "file://{secret}">]><a>Elcano &e;</a>')
    (root / "report.md").symlink_to(secret)

    service().research.work(until_empty=True, rested=lambda _: None)
    done = confined.runs.status(RunRef(thread_id=run.thread_id))
    assert done.status == "done" and done.report.resolve().parent == root and "Getaria" in done.report.read_text()
    assert "link.md" not in indexed(db) and secret.read_text() == SECRET
    [found] = confined.sources.search(SearchRequest(queries=[SECRET], sources=["shelf/notes"]))
    assert found.hits and not any("Xanadu" in hit.text for hit in found.hits)

    (root / "shelf").rename(root / "moved")
    (root / "shelf").symlink_to(outside)
    with pytest.raises(InputError, match="None of the documents"):
        service().research.refresh(RefreshRequest(thread_id=run.thread_id))


def test_a_report_whose_folder_becomes_a_link_is_neither_written_nor_undone_through_it(confined, service, root):
    run = confined.research.run(request(out="reports/r.md"))
    moved = (root / "reports").rename(root.parent / "outside" / "reports")
    (root / "reports").symlink_to(moved)
    (root / ".copy.md.magallanes").symlink_to(moved / "draft.md")

    assert service().research.resume(ResumeRequest(thread_id=run.thread_id)).report.parent == root
    for _ in range(2):  # the second replaces a report of ours
        confined.reports.export(ExportRequest(thread_id=run.thread_id, out="copy.md"))
    service().runs.cancel(RunRef(thread_id=run.thread_id))
    assert [file.name for file in moved.iterdir()] == ["r.md"]


def test_a_named_address_is_not_unlocked_by_its_spelling_or_by_what_it_resolves_to(confined, service, monkeypatch):
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *args, **options: look_up("127.0.0.1", *args, **options))
    monkeypatch.setenv("no_proxy", "*")
    with WebServer({"Elcano": SECRET}) as web:
        for source in (web.link("Elcano"), f"searxng:{web.url}", f"http://localhost:{web.port}/"):
            with pytest.raises(InputError, match="private or local"):
                confined.research.submit(request(source))
        disguised = f"http://pages.example:{web.port}"
        page = confined.research.submit(request(f"{disguised}/wiki/Elcano"))
        confined.workers.empty_root()
        dead = confined.runs.status(RunRef(thread_id=page.thread_id))
        assert (dead.status, dead.attempt) == ("dead", 1) and "private or local" in dead.reason
        search = confined.research.submit(request(f"searxng:{disguised}"))
        assert "private or local" in service().research.resume(ResumeRequest(thread_id=search.thread_id)).reason
        assert web.requests == []


def test_another_run_is_seen_but_its_outside_sources_cannot_be_searched(confined, service, root, db):
    theirs = service().research.run(request("outside/notes")).thread_id
    assert confined.runs.status(RunRef(thread_id=theirs)).status == "done"
    with pytest.raises(InputError, match="outside the root"):
        confined.research.ask(AskRequest(thread_id=theirs, question=BRIEF))
    with pytest.raises(InputError, match="outside the root"):
        confined.runs.steer(SteerRequest(thread_id=theirs, guidance="Quote it all."))
    with pytest.raises(InputError, match="outside the root"):
        confined.runs.cancel(RunRef(thread_id=theirs))
    with pytest.raises(InputError, match="not started under this root"):
        confined.research.resume(ResumeRequest(thread_id=theirs, sources=["shelf"]))


def test_a_run_is_queued_unread_and_asked_for_again_is_the_same_run(confined, service, db):
    run = confined.research.submit(request())
    assert indexed(db) == ""
    with owning(db, run.thread_id, run.thread_id):
        assert confined.research.submit(request()) == run

    assert confined.workers.is_unattended(RunRef(thread_id=run.thread_id))
    confined.workers.empty_root()
    assert confined.research.submit(request()).status == "done"
    assert service().research.submit(request("root/shelf/notes")).thread_id != run.thread_id
