"""Where a report's file goes."""

from pathlib import Path

from magallanes.progress import Progress
from magallanes.report.model import Report
from magallanes.runs import report_file
from magallanes.storage.spec import Spec


def test_a_report_goes_beside_the_file_that_was_edited(db, bare_run):
    log, folder = bare_run(db), Path("out").resolve()
    report = Report(title="Dues", brief="", language="en", model="m", sections=[])
    spec = Spec(brief="", model="m", directory=str(Path.cwd()))
    report_file.write(log, spec.model_copy(update={"out": str(folder / "plan-2024.md")}), report, Progress())
    for name in ("plan-2024.md", "plan-2024-2.md"):
        (folder / name).write_text("Mine.")
        report_file.write(log, spec, report, Progress())
    kept = {path.name: path.read_text()[:6] for path in folder.iterdir()}
    assert kept == {"plan-2024.md": "Mine.", "plan-2024-2.md": "Mine.", "plan-2024-3.md": "# Dues"}
