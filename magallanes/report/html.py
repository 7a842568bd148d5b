"""The report as one self-contained page."""

import base64
import hashlib
import os
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from magallanes.report.model import Citation, Report
from magallanes.report.phrases import INFERENCE_MARK, phrase
from magallanes.report.printed import Printed
from magallanes.search.sentences import INLINE_CODE
from magallanes.text import clean

_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)


def render(report: Report, roots: dict[str, str], folder: Path) -> str:
    """Render the page. Its links to local sources are relative to `folder`, where it will be kept."""
    return _page(report, partial(_link, roots, folder))


def article(report: Report, link: Callable[[Citation], str]) -> str:
    """The page's text and footnotes, to be set in another page. No escaped text can hold the tags around them."""
    return _page(report, link).partition("<main>")[2].partition("</main>")[0]


def _page(report: Report, link: Callable[[Citation], str | None]) -> str:
    script = files(__package__).joinpath("page.js").read_text(encoding="utf-8")
    page = _TEMPLATES.get_template("page.html").render(
        report=report,
        printed=Printed.of(report),
        marked=set(),  # the footnotes whose first mark is written
        inference_mark=INFERENCE_MARK,
        split_at_code=INLINE_CODE.split,
        phrase=partial(phrase, report),
        link=link,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return clean(page) + "\n"


def _link(roots: dict[str, str], folder: Path, citation: Citation) -> str | None:
    """Where a citation links to: a web address, a relative path, or nowhere."""
    cited = Path(citation.source)
    containing = {label: root for root, label in roots.items() if cited.is_relative_to(label)}
    if citation.url:
        target = citation.url
    elif citation.retrieved or not containing:
        return None
    else:
        label = max(containing, key=len)
        target = quote(os.path.relpath(containing[label] / cited.relative_to(label), folder), errors="surrogateescape")
    return f"{target.partition('#')[0]}#page={citation.page}" if citation.page else target
