"""The citation check by itself. It is apart from the functions on runs, which load the graph."""

from collections.abc import Sequence

from magallanes.api.process import open_service
from magallanes.service.reports import SupportsRequest


def supports(claim: str, evidence: str | Sequence[str]) -> bool:
    """Whether `evidence`, a text or a list of texts, supports `claim`. Needs no key and no database."""
    with open_service() as service:
        return service.reports.supports(SupportsRequest(claim=claim, evidence=evidence))
