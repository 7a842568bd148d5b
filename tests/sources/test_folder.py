"""A folder and its index stay in step."""

import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

import magallanes
from magallanes.calls.stop import StopCause, Stopped
from magallanes.progress import Progress
from magallanes.search.index import Index
from magallanes.search.passages import Passage
from magallanes.service.reports import ExportRequest
from magallanes.settings import load_settings
from magallanes.sources import indexing, read_ahead, readers, unread
from magallanes.sources.folder import Folder
from magallanes.sources.formats import Parsed
from magallanes.sources.formats.process import stop_idle_readers
from magallanes.sources.indexing import Indexed
from magallanes.sources.library import Library
from magallanes.sources.ocr.reading import Ocr
from magallanes.sources.own_reports import OWN_REPORT, is_own_report
from magallanes.sources.selection import Selection
from magallanes.storage.database import Database
from tests.documents import pdf


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / "notes").mkdir()
    (root / "año uno").mkdir()
    (root / "año uno" / "loom.TXT").write_text("The loom was built in Lyon.")
    (root / "mill.md").write_text("The mill was built in Leeds.")
    return root


@pytest.fixture
def sync(db, root):
    return lambda: indexing.sync(Folder.named("notes", Path.cwd()), Index(db), Progress())


def texts(db):
    return sorted(db.column("SELECT text FROM passages"))


def test_only_changed_content_is_indexed_again(db, root, sync):
    assert sync() == Indexed(indexed=2)
    assert sync() == Indexed(unchanged=2)
    (root / "mill.md").rename(root / "moved.md")
    assert sync() == Indexed(unchanged=2, removed=1)
    (root / "moved.md").write_text("The mill was built in Derby.")
    (root / "año uno" / "loom.TXT").unlink()
    assert sync() == Indexed(indexed=1, removed=1)
    assert texts(db) == ["The mill was built in Derby."]


def test_a_new_edition_of_the_readers_reads_files_again(db, root, sync, monkeypatch):
    (root / "copy.md").write_bytes((root / "mill.md").read_bytes())
    with monkeypatch.context() as earlier:
        earlier.setattr(readers, "FORMATS", [replace(file_format, edition=1) for file_format in readers.FORMATS])
        earlier.setattr("magallanes.sources.formats.markdown.parse", lambda text: Parsed("", [Passage("Misread.")]))
        sync()
    assert "Misread." in texts(db)
    assert sync() == Indexed(indexed=1, unchanged=2)
    assert texts(db) == ["The loom was built in Lyon.", "The mill was built in Leeds."]


@pytest.mark.parametrize(
    ("source", "expected"), [("notes", ["loom.TXT", "mill.md"]), ("notes/mill.md", ["mill.md"]), ("notes/a.pdf", [])]
)
def test_only_the_formats_of_a_new_edition_are_read_again(db, root, monkeypatch, source, expected):
    (root / "a.pdf").write_bytes(pdf([(50, 700, "The kiln was built in Delft.")]))
    folder = Folder.named(source, Path.cwd())
    with monkeypatch.context() as earlier:
        older = [kind if ".pdf" in kind.suffixes else replace(kind, edition=0) for kind in readers.FORMATS]
        earlier.setattr(readers, "FORMATS", older)
        indexing.sync(folder, Index(db), Progress())
    monkeypatch.setattr(readers, "parse", read := Mock(wraps=readers.parse))
    indexing.sync(folder, Index(db), Progress())
    (root / "a.pdf").touch()
    (root / "mill.md").touch()
    indexing.sync(folder, Index(db), Progress())
    assert [call.args[0] for call in read.call_args_list] == expected


@pytest.mark.process
def test_files_that_are_read_ahead_give_what_they_hold_in_their_turn(db, root, monkeypatch):
    monkeypatch.setattr(read_ahead, "_MOST_FILES", 3)
    for name, ship in {"a": 1, "b": 2, "c": 2, "d": 2, "e": 2, "g": 3, "h": 4}.items():
        (root / f"z{name}.pdf").write_bytes(pdf([(50, 700, f"Ship {ship}.")]))
    (root / "zf.pdf").write_text("Not a PDF.")

    class Editor(Progress):
        def advance(self, label, done, total):
            if done == 1:
                (root / "za.pdf").write_bytes(pdf([(50, 700, "Ship 5.")]))

    outcome = indexing.sync(Folder.named("notes", Path.cwd()), Index(db), Editor())
    assert outcome == Indexed(indexed=6, unchanged=3, skipped={"notes/zf.pdf": "it is damaged"})
    assert texts(db)[:4] == ["Ship 2.", "Ship 3.", "Ship 4.", "Ship 5."]


def test_what_is_left_alone_is_named_unless_it_is_hidden(db, root, sync, tmp_path):
    (root / ".git").mkdir()
    for path in (root / ".git" / "a.md", root / ".a.md", tmp_path / "outside.md", root / "a.zip", root / "bad.pdf"):
        path.write_text("Not to be read.")
    (root / "link.md").symlink_to(tmp_path / "outside.md")
    (root / "up").symlink_to(tmp_path)
    (root / "loop").symlink_to(root)
    os.mkfifo(root / "pipe.txt")
    with (root / "huge.txt").open("wb") as file:
        file.truncate(10**10)
    causes = {"a.zip": "not supported", "bad.pdf": "damaged", "huge.txt": "larger than 50 MB"}
    causes |= {"link.md": "leads out", "up": "leads out", "pipe.txt": "not a regular file"}
    for outcome in (sync(), sync()):
        assert outcome.skipped.keys() == {f"notes/{name}" for name in causes}
        assert all(cause in outcome.skipped[f"notes/{name}"] for name, cause in causes.items())
    assert texts(db) == ["The loom was built in Lyon.", "The mill was built in Leeds."]


def test_many_skipped_files_take_one_line():
    skipped = {f"{number}.jpg": "unsupported" for number in range(500)} | {"a.pdf": "encrypted"}
    photographs, locked = unread.notices(skipped)
    assert photographs.endswith("9.jpg and 490 more: unsupported.")
    assert locked == "Skipped a.pdf: encrypted."


KILLED = """
import os, sys
from pathlib import Path
from magallanes.progress import Progress
from magallanes.search.index import Index
from magallanes.search.ranking import Ranker
from magallanes.sources import folder, indexing
from magallanes.storage.database import Database

class Fatal(Progress):
    def advance(self, label, done, total):
        os.kill(os.getpid(), 9)

indexing._BATCH = 1
with Database(sys.argv[1], "default", "default") as db:
    indexing.sync(folder.Folder.named("notes", Path.cwd()), Index(db), Fatal())
"""


def test_indexing_continues_after_a_kill(database_url, sync):
    assert subprocess.run([sys.executable, "-c", KILLED, database_url]).returncode == -signal.SIGKILL
    assert sync() == Indexed(indexed=1, unchanged=1)


def test_a_stop_ends_indexing_at_the_next_file_and_keeps_what_was_read(db, sync):
    ocr = Ocr.off()

    class Impatient(Progress):
        def advance(self, label, done, total):
            ocr.stop.request(StopCause("interrupted", "stopped", "Ctrl-C"))

    with pytest.raises(Stopped):
        indexing.sync(Folder.named("notes", Path.cwd()), Index(db), Impatient(), ocr)
    assert sync() == Indexed(indexed=1, unchanged=1)


@pytest.mark.parametrize("brief", ["Where was the loom built?", "¿Dónde se construyó el telar?"])
def test_a_report_is_known_without_the_log_even_when_edited(db, root, sync, service, brief):
    run = magallanes.research(brief, sources=["notes"], out="notes/report.md")
    for name in ("report.html", "report.txt", "report.json"):
        service().reports.export(ExportRequest(thread_id=run.thread_id, out=root / name))
    db.execute("DELETE FROM runs")
    run.report.write_text(run.report.read_text() + "\nMy own remark.\n", newline="\r\n")
    assert is_own_report("report.json", (root / "report.json").read_bytes())
    assert not is_own_report("inbox.mbox", run.report.read_bytes())
    assert {sync().skipped[f"notes/report.{suffix}"] for suffix in ("md", "html", "txt")} == {OWN_REPORT}
    assert not is_own_report("car.md", b"**What was checked**: the brakes. Written by Ana.")
    assert magallanes.research(brief, sources=["notes"], out="notes/report.md").status == "done"
    assert list(root.glob("*.bak")) and ".bak" not in str(sync().skipped)


@pytest.mark.process
@pytest.mark.parametrize(
    ("script", "cause", "later"),
    [
        ("#!/bin/sh\nkill -KILL $$", "was killed", 1),
        ("", "could not start", 1),
        ("#!/bin/sh\nulimit -c 0\nkill -SEGV $$", "damaged", 0),
    ],
)
def test_a_file_whose_reader_was_killed_is_read_again(root, sync, monkeypatch, script, cause, later):
    (root / "ship.pdf").write_bytes(pdf([(50, 700, "The ship was built in Leith.")]))
    stop_idle_readers()
    with monkeypatch.context() as patch:
        (dying := Path("dying").absolute()).write_text(script)
        dying.chmod(0o700)
        patch.setattr(sys, "executable", str(dying))
        assert cause in sync().skipped["notes/ship.pdf"]
    assert sync().indexed == later


@pytest.mark.parametrize("embeddings", ["none", "local"])
def test_a_reader_keeps_its_state_of_a_folder_while_another_process_syncs(database_url, root, embeddings):
    settings = load_settings(embeddings=embeddings)

    def library(db):
        opened = Library(Index.open(db, settings, Progress()), Selection.parse(["notes"], Path.cwd()), settings)
        opened.sync(Progress())
        return opened

    def connect():
        return Database(database_url, "default", "default")

    with connect() as first, connect() as second:
        earlier = library(first)
        before = earlier.search("Where was it built?", 5)
        (root / "mill.md").write_text("The mill was built in Derby, and built again.")
        for number in range(20):  # enough for segments to be merged
            (root / f"{number}.md").write_text(f"Shed {number} was built of wood.")
            later = library(second)
        meanwhile = later.search("the mill built in Leeds", 30)
        assert earlier.search("Where was it built?", 5) == before
        assert "Leeds" in earlier.search("mill", 1)[0].passage.text
        assert earlier.snapshots()[0].changed_files() == [root / "mill.md"]
        for db in (first, second):
            db.execute("SELECT pg_advisory_unlock_all()")  # as closing does, a moment later
    with connect() as third:
        assert library(third).search("the mill built in Leeds", 30) == meanwhile
        assert not any("Leeds" in text for text in texts(third))
