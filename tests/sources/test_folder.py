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
from magallanes.progress import Progress
from magallanes.search.index import Index
from magallanes.search.passages import Passage
from magallanes.sources import readers
from magallanes.sources.folder import Folder, Indexed
from magallanes.sources.formats import Parsed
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
    return lambda: Folder.named("notes", Path.cwd()).sync(Index(db), Progress())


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
        earlier.setattr(readers, "FORMATS", [replace(file_format, edition=2) for file_format in readers.FORMATS])
        folder.sync(Index(db), Progress())
    monkeypatch.setattr("magallanes.sources.folder.read", read := Mock(wraps=readers.read))
    folder.sync(Index(db), Progress())
    (root / "a.pdf").touch()
    (root / "mill.md").touch()
    folder.sync(Index(db), Progress())
    assert [call.args[0] for call in read.call_args_list] == expected


def test_what_is_left_alone_is_named_unless_it_is_hidden(db, root, sync, tmp_path):
    (root / ".git").mkdir()
    for path in (root / ".git" / "a.md", root / ".a.md", tmp_path / "outside.md", root / "a.xlsx", root / "bad.pdf"):
        path.write_text("Not to be read.")
    (root / "link.md").symlink_to(tmp_path / "outside.md")
    (root / "up").symlink_to(tmp_path)
    (root / "loop").symlink_to(root)
    os.mkfifo(root / "pipe.txt")
    with (root / "huge.txt").open("wb") as file:
        file.truncate(10**10)
    causes = {"a.xlsx": "not supported", "bad.pdf": "damaged", "huge.txt": "larger than 50 MB"}
    causes |= {"link.md": "leads out", "up": "leads out", "pipe.txt": "not a regular file"}
    for outcome in (sync(), sync()):
        assert outcome.skipped.keys() == {f"notes/{name}" for name in causes}
        assert all(cause in outcome.skipped[f"notes/{name}"] for name, cause in causes.items())
    assert texts(db) == ["The loom was built in Lyon.", "The mill was built in Leeds."]


def test_many_skipped_files_take_one_line():
    skipped = {f"{number}.jpg": "unsupported" for number in range(500)} | {"a.pdf": "encrypted"}
    photographs, locked = Indexed(skipped=skipped).notices()
    assert photographs.endswith("9.jpg and 490 more: unsupported.")
    assert locked == "Skipped a.pdf: encrypted."


KILLED = """
import os, sys
from pathlib import Path
from magallanes.progress import Progress
from magallanes.search.index import Index
from magallanes.search.ranking import Ranker
from magallanes.sources import folder
from magallanes.storage.database import Database

class Fatal(Progress):
    def advance(self, label, done, total):
        os.kill(os.getpid(), 9)

folder._BATCH = 1
with Database(sys.argv[1], "default", "default") as db:
    folder.Folder.named("notes", Path.cwd()).sync(Index(db), Fatal())
"""


def test_indexing_continues_after_a_kill(database_url, sync):
    assert subprocess.run([sys.executable, "-c", KILLED, database_url]).returncode == -signal.SIGKILL
    assert sync() == Indexed(indexed=1, unchanged=1)


@pytest.mark.parametrize("name", ["report.md", "long " * 30 + ".md"], ids=["short", "long"])
def test_a_report_is_no_source_until_a_person_edits_it(root, sync, name):
    magallanes.research("Where was the loom built?", sources=["notes"], out=(out := Path("notes", name)))
    assert sync().skipped == {str(out): "it is a report that Magallanes wrote"}
    out.write_text(out.read_text() + "\nMy own remark.\n")
    assert sync() == Indexed(indexed=1, unchanged=2)
