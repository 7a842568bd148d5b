"""`verify`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from magallanes.cli.app import AsJson, print_json
from magallanes.text import clean, clean_json, clip, counted, one_line

if TYPE_CHECKING:
    from magallanes.report.verify import FootnoteCheck

_ADVICE = {
    "missing": "If the files are elsewhere, name their folder with --source.",
    "changed": "The run's owner can bring the report up to date with `magallanes refresh`.",
}


def verify(
    report: Annotated[Path, typer.Argument(metavar="REPORT", help="A report in Markdown, HTML or JSON.")],
    source: Annotated[
        list[str] | None,
        typer.Option(help="A folder that holds the cited files, or the URL of a private site to allow. Repeats."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check every quotation in a report against its source. Exits 1 if any fails."""
    from magallanes.report.verify import verify
    from magallanes.settings import load_settings

    findings = verify(report, source or [], load_settings(), Path.cwd())
    failed = [it for it in findings if it.status != "ok"]
    remarkable = [it for it in findings if it.reason]
    if as_json:
        counts = {"ok": not failed, "citations": len(findings), "failed": len(failed)}
        print_json(counts | {"findings": clean_json([asdict(it) for it in remarkable])})
    else:
        for line in _lines(remarkable):
            print(line)
        checked = f"{counted(len(findings), 'citation')} checked, {len(failed) or 'none'} failed."
        print(checked if findings else "The report cites nothing, so there is nothing to check.")
        for status, advice in _ADVICE.items():
            if any(it.status == status for it in failed):
                print(advice)
    if failed:
        raise typer.Exit(1)


def _lines(findings: list["FootnoteCheck"]) -> Iterator[str]:
    """One line for each cause, and under it the quotations that their source does not bear out."""
    causes = defaultdict(list)
    for it in findings:
        causes[f"{it.status}: {it.source}{it.source and ':'} {it.reason}."].append(it)
    for cause, alike in causes.items():
        yield one_line(clean("".join(f"[^{it.footnote}]" for it in alike) + f" {cause}"))
        yield from (f"    “{clip(one_line(clean(it.quote)), 200)}”" for it in alike if it.lost)
