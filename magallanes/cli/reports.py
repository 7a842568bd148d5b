"""`show`, `verify`, `ask` and `export`."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from magallanes.cli.app import AsJson, ThreadId, open_service, print_json
from magallanes.cli.options import LimitOptions, MaxCost, MaxTokens, Timeout
from magallanes.cli.signals import stop_on_signal
from magallanes.text import clean, clean_json, clip, counted, one_line

if TYPE_CHECKING:
    from magallanes.service.reports import FootnoteCheck

Version = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="An earlier version, from 1. Default: the latest.")
]

_ADVICE = {
    "missing": "If the files are elsewhere, name their folder with --source.",
    "changed": "The run's owner can bring the report up to date with `magallanes refresh`.",
}


def show(
    thread_id: ThreadId,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Print a run's report. It is laid out for a terminal, and is plain Markdown in a pipe."""
    from magallanes.service.reports import ShowRequest

    with open_service() as service:
        shown = service.reports.show(ShowRequest(thread_id=thread_id, version=version))
    if as_json:
        print_json(asdict(shown))
    elif sys.stdout.isatty():
        from magallanes.cli.layout import print_markdown

        print_markdown(clean(shown.markdown))
    else:
        print(clean(shown.markdown), end="")
    if shown.status != "done":
        print(f"The run is {shown.status}. This is what it had published before.", file=sys.stderr)


def verify(
    report: Annotated[Path, typer.Argument(metavar="REPORT", help="A report in Markdown, HTML, JSON or Word.")],
    source: Annotated[
        list[str] | None,
        typer.Option(help="A folder that holds the cited files, or the URL of a private site to allow. Repeats."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check every quotation in a report against its source. Exits 1 if any fails."""
    from magallanes.service.reports import VerifyRequest

    with open_service() as service:
        checks = service.reports.verify(VerifyRequest(report=report, sources=source or []))
    failed = [check for check in checks if check.status != "ok"]
    remarked = [check for check in checks if check.reason]
    if as_json:
        counts = {"ok": not failed, "citations": len(checks), "failed": len(failed)}
        print_json(counts | {"findings": clean_json([asdict(check) for check in remarked])})
    else:
        for line in _by_cause(remarked):
            print(line)
        checked = f"{counted(len(checks), 'citation')} checked, {len(failed) or 'none'} failed."
        print(checked if checks else "The report cites nothing, so there is nothing to check.")
        for status, advice in _ADVICE.items():
            if any(check.status == status for check in failed):
                print(advice)
    if failed:
        raise typer.Exit(1)


def ask(
    thread_id: ThreadId,
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="It may follow on from earlier questions.")],
    *,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Ask about a finished report, and get a cited answer. It counts towards the run's limits."""
    from magallanes.service.run_requests import AskRequest

    limits = LimitOptions(max_tokens=max_tokens, max_cost=max_cost, timeout=timeout).limits()
    request = AskRequest(thread_id=thread_id, question=question, limits=limits)
    with open_service() as service:
        research = service.research  # a signal during its imports ends the command at once
        stop_on_signal(service)
        answer = research.ask(request)
    numbered = list(enumerate(answer.citations, 1))
    if as_json:
        citations = [{"number": number, **citation.model_dump(exclude={"passage"})} for number, citation in numbered]
        print_json({"answer": answer.text, "citations": citations})
        return
    print(clean(answer.text), end="\n\n" if numbered else "\n")
    for number, citation in numbered:
        cautions = f" ({', '.join(citation.cautions)})" if citation.cautions else ""
        print(one_line(clean(f"[{number}] {citation.source}{citation.location}{cautions}: “{citation.quote}”")))


def export(
    thread_id: ThreadId,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The report: .md, .html, .docx, .pdf, .json or .bib.")],
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Write a run's report again, in any format, with no new calls."""
    from magallanes.service.reports import ExportRequest

    with open_service() as service:
        exported = service.reports.export(ExportRequest(thread_id=thread_id, out=out, version=version))
    if as_json:
        print_json(asdict(exported))
    else:
        print(exported.report)


def _by_cause(checks: list["FootnoteCheck"]) -> Iterator[str]:
    """Yield one line for each cause, and under it the quotations that their source does not bear out."""
    causes = defaultdict(list)
    for check in checks:
        source = f"{check.source}:" if check.source else ""
        causes[f"{check.status}: {source} {check.reason}."].append(check)
    for cause, alike in causes.items():
        footnotes = "".join(f"[^{check.footnote}]" for check in alike)
        yield one_line(clean(f"{footnotes} {cause}"))
        yield from (f"    “{clip(one_line(clean(check.quote)), 200)}”" for check in alike if check.lost)
