"""`doctor`."""

from dataclasses import asdict, replace
from typing import Annotated

import typer

from magallanes.cli.app import AsJson, open_service, print_json
from magallanes.cli.options import Sources
from magallanes.cli.remedies import with_remedy
from magallanes.text import clean, one_line


def doctor(
    source: Sources = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Check this model instead of the default.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check the database, the model, the sources and Langfuse. It makes one tiny paid call to each."""
    from magallanes.service.doctor import DoctorRequest

    findings = []
    with open_service() as service:
        for found in service.doctor.examine(DoctorRequest(sources=tuple(source or ()), model=model)):
            findings.append(replace(found, detail=with_remedy(found.detail, found.code)))
            if not as_json:
                print(f"{found.status:<7}{found.check:<11}{one_line(clean(findings[-1].detail))}", flush=True)
    if as_json:
        print_json([asdict(finding) for finding in findings])
    if any(finding.status == "failed" for finding in findings):
        raise typer.Exit(1)
