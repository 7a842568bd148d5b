"""Listing runs, naming one, reading its report, and completing its id."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from rich.cells import cell_len
from typer.testing import CliRunner

import magallanes
from magallanes.cli import app, reports
from magallanes.errors import InputError
from magallanes.report.model import Citation, Claim, Report, Section
from magallanes.storage.reports import Reports
from magallanes.storage.runs import Runs


def invoke(*args, **env):
    return CliRunner().invoke(app, list(args), prog_name="magallanes", env=env, catch_exceptions=False).stdout


@pytest.fixture
def runs(database_url):
    """Two runs that wrote the same file, one after the other."""
    Path("notes").mkdir()
    Path("notes/harbour.md").write_text("The harbour of Sanlúcar charges 12 ducats. Its master is Inés Prado.")
    briefs = {"port": "What does the harbour of Sanlúcar charge?", "port-master": "Who is the harbour's master?"}
    for thread_id, brief in briefs.items():
        magallanes.research(brief, ["notes"], thread_id=thread_id, out="out/report.md", memory=False)


def test_a_run_is_found_by_words_and_named_by_a_prefix_or_a_file(runs, monkeypatch):
    def found(*options):
        return [run["thread_id"] for run in json.loads(invoke("status", "--json", *options))]

    assert found("--search", "SANLUCAR notes") == ["port"]
    assert "port" in found("--search", "ducats notes") and found("--search", "ducats florins") == []
    assert found("--search", "out/report", "--state", "done", "--limit", "1") == ["port-master"]
    assert found("--search", Path.cwd().name) == found("--search", "%") == []
    assert re.search(r"port  done  20\d\d-.*\n  .+\n  sources  notes\n  report   out/report.md\n", invoke("status"))

    Path("link").symlink_to("out")
    exported = magallanes.export("port", Path("a" * 130 + ".html"))
    shutil.copy(exported, "sent.html")
    exported.write_text("edited")
    meant = {"port": "port", "port-": "port-master", "link/report.md": "port-master", "sent.html": "port"}
    for name, thread_id in (meant | {exported: "port"}).items():
        assert magallanes.status(name).thread_id == thread_id
    assert invoke("show", "port-") == Path("out/report.md").read_text()
    for name, message in {
        "po": r"2 runs.*\n  port  .*\n  port-master",
        "notes/harbour.md": "None of",
        "": "no run",
    }.items():
        with pytest.raises(InputError, match=message):
            magallanes.cancel(name)
    assert magallanes.research("Harbour?", ["notes"], thread_id="port-m", approve="plan").thread_id == "port-m"

    def completed(words):
        return invoke(_MAGALLANES_COMPLETE="complete_bash", COMP_WORDS=words, COMP_CWORD="2").split()

    assert completed("magallanes show port-") == ["port-master", "port-m"]
    monkeypatch.setenv("MAGALLANES_USER", "ana")
    assert completed("magallanes show port-") == found() == []
    for name in ("port-", "sent.html", "out/report.md"):
        with pytest.raises(InputError, match=r"no run|None of"):
            magallanes.status(name)


def test_a_stopped_run_is_shown_with_the_command_that_continues_it(db, bare_run):
    log = bare_run(db, "my run")
    Runs(db).move(log, "running")  # and no process holds it
    assert "  next     magallanes resume 'my run'\n" in invoke("status")
    Runs(db).move(log, "paused", "It is over its limit.", "cost_limit")
    assert "next       magallanes resume 'my run' --max-cost USD\n" in invoke("status", "my run")


def test_a_repeated_erasure_cannot_reach_a_second_run(runs):
    def forget(name):
        return CliRunner().invoke(app, ["forget", "--run", name, "--yes"]).exception

    assert "fits 2 runs" in str(forget("out/report.md"))
    assert forget("port") is None
    assert "If you mean port-master" in str(forget("port"))
    with pytest.raises(InputError, match="whole id"):
        magallanes.cancel("port")
    assert magallanes.status("port").status == "done"
    assert forget("out/report.md") is None and not magallanes.list_runs()


def test_a_terminal_gets_numbered_citations_within_its_width_and_no_control_character(
    db, bare_run, capsys, monkeypatch
):
    hostile = "\x1b]0;title\x07 &#27;[2J [^9] [red]"
    cited = Citation(passage="d#1", source="log.md", title="", quote=hostile, sha256="0")
    claims = [Claim(text=f"The log says {hostile}", citations=[cited], check="quoted")]
    claims += [Claim(text=text, kind="connective", starts=start) for text, start in [("A", "table"), ("9" * 99, "row")]]
    sections = [Section(title="Log", claims=claims)]
    report = Report(title=hostile + "船" * 60, brief="", language="en", model="m", sections=sections)
    bare_run(db)
    Reports(db, "t").add(report.model_dump())
    listed = invoke("status", COLUMNS="80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    reports.show("t")
    shown = re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out)
    assert "&#27;[2J [^9] [red][1]" in shown and "\n[1] log.md" in shown and "## " not in shown
    assert re.search(r"9{20,} *\n *9{20,}", shown) and "…" not in shown
    for text in (listed, shown):
        assert not re.search("[\x07\x1b]", text) and max(map(cell_len, text.splitlines())) <= 80
