"""The service works for the owner, settings and folder that it is given, whatever the process's are."""

from pathlib import Path

from magallanes.progress import Progress
from magallanes.service.app import Magallanes
from magallanes.service.reports import ExportRequest, VerifyRequest
from magallanes.service.run_requests import Limits, RunRequest
from magallanes.service.runs import ListRequest
from magallanes.settings import Owner, load_settings


def test_nothing_is_read_from_the_process(database_url, langfuse, tmp_path, monkeypatch):
    settings, folder = load_settings(), tmp_path / "ana"
    (folder / "notes").mkdir(parents=True)
    (folder / "notes" / "elcano.md").write_text("Elcano was born in Getaria.")
    monkeypatch.setenv("MAGALLANES_DATABASE_URL", "not a URL")
    monkeypatch.setenv("MAGALLANES_MODEL", "not a model")

    with Magallanes(settings, Owner("museum", "ana"), folder, Progress()) as ana:
        request = RunRequest(brief="Where was Elcano born?", sources=["notes"], limits=Limits(out="report.md"))
        run = ana.research.run(request)
        exported = ana.reports.export(ExportRequest(thread_id=run.thread_id, out="copy.md"))
        checks = ana.reports.verify(VerifyRequest(report="copy.md"))
        assert ana.runs.all(ListRequest()) == [run]

    assert (run.report, exported.report) == (folder / "report.md", folder / "copy.md")
    assert [check.status for check in checks] == ["ok"]
    assert {row["userId"] for row in langfuse.observations} == {"ana"}
    assert not list(Path().glob("*.md"))
    with Magallanes(settings, settings.owner, folder, Progress()) as someone_else:
        assert someone_else.runs.all(ListRequest()) == []
