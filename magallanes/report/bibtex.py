"""A report's references as BibTeX."""

import re
from collections import Counter
from pathlib import PurePath
from urllib.parse import quote

from magallanes.report.bibliography import Reference, cited_documents
from magallanes.report.model import Report
from magallanes.report.phrases import provenance
from magallanes.search.terms import fold
from magallanes.sources.own_reports import BIBTEX_OPENING
from magallanes.text import clean, one_line

# BibTeX counts braces even after a backslash, so they are written as words.
_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_"}
    | {"\\": r"\textbackslash{}", "{": r"\textbraceleft{}", "}": r"\textbraceright{}"}
    | {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}", ">": r"\textgreater{}"}
)
_MONTHS = dict(zip(range(1, 13), "jan feb mar apr may jun jul aug sep oct nov dec".split(), strict=True))  # noqa: SIM905
_DATE = re.compile(r"(\d{4})(?:-(\d\d))?")
_ORGANISATION = re.compile(
    r"(?i)\b(?:and|of|for|the|inc|ltd|llc|gmbh|group|team|staff|office|agency|bank|council|committee|commission"
    r"|consortium|collaborat\w+|contributors|company|corporation|foundation|institut\w*|organi[sz]ation|universi\w+)\b"
)
_FAMILY_NAME_ALONE = re.compile(r"[A-ZÀ-Þ][a-zß-ž][\w'’-]*")
_NAME_ENDING = re.compile(r"(?:Jr|Sr|II|III|Inc|Ltd|LLC)\.?")


def render(report: Report) -> str:
    """Every entry is a `misc`, since neither a journal nor a publisher is known."""
    about = one_line(clean(f"{report.title}. {provenance(report)}")).replace("@", " at ")  # an @ would open an entry
    entries, keys = [f"{BIBTEX_OPENING}\n% {about}"], Counter[str]()
    for reference in cited_documents(report):
        key = _key(reference)
        keys[key] += 1
        fields = "".join(f"  {name} = {value},\n" for name, value in _fields(reference).items())
        entries.append(f"@misc{{{key if keys[key] == 1 else f'{key}-{keys[key]}'},\n{fields}}}")
    return "\n\n".join(entries) + "\n"


def _fields(reference: Reference) -> dict[str, str]:
    date = _DATE.match(reference.date)
    texts = {
        "author": " and ".join(_names(reference.authors)),
        "key": "" if reference.authors else _escape(reference.title or reference.source),  # to sort by
        "title": f"{{{_escape(reference.title or reference.source)}}}",  # the inner braces keep its capitals
        "year": date[1] if date else "",
        "doi": _verbatim(reference.doi),
        "url": _verbatim(reference.url),
        "urldate": reference.read if reference.url else "",
        "howpublished": "" if reference.url else _escape(reference.source),
        "note": ", ".join(reference.cautions).capitalize(),
    }
    fields = {name: f"{{{text}}}" for name, text in texts.items() if text}
    month = _MONTHS.get(int(date[2] or 0)) if date else None
    return fields | {"month": month} if month else fields


def _names(authors: str) -> list[str]:
    """Split a list of authors, in which a comma may also stand inside a name: "Ruiz, Ana" or "Acme, Inc."."""
    names: list[str] = []
    for part in filter(None, authors.removesuffix(" et al.").split(", ")):
        if names and (_FAMILY_NAME_ALONE.fullmatch(names[-1]) or _NAME_ENDING.fullmatch(part)):
            names[-1] += f", {part}"
        else:
            names.append(part)
    written = [f"{{{_escape(name)}}}" if _is_indivisible(name) else _escape(name) for name in names]
    return [*written, "others"] if authors.endswith(" et al.") else written


def _is_indivisible(name: str) -> bool:
    """Whether BibTeX would go wrong in taking a name for a given name and a family name."""
    return bool(_ORGANISATION.search(name) or _NAME_ENDING.fullmatch(name.split()[-1])) or name.count(",") > 1


def _key(reference: Reference) -> str:
    """Such as "ruiz2021tides"."""
    first_author = reference.authors.removesuffix(" et al.").partition(",")[0]
    family_name = re.findall(r"[a-z]+", fold(first_author).lower())[-1:]
    word = re.findall(r"[a-z]{4,}", fold(f"{reference.title} {PurePath(reference.source).stem}").lower())[:1]
    return "".join([*family_name, *re.findall(r"^[0-9]{4}", reference.date), *word])[:60] or "source"


def _escape(text: str) -> str:
    return one_line(clean(text)).translate(_ESCAPES)


def _verbatim(address: str) -> str:
    """An address or a DOI, which styles print unescaped. What TeX would act on is percent-encoded."""
    return quote(clean(address), safe="/:?#[]@!$&'()*+,;=%")
