"""What a document's first lines say of it: its authors, its date and its DOI."""

import re
from dataclasses import replace
from datetime import date

import regex

from magallanes.search.blocks import Details, Passage
from magallanes.search.rows import STEP

_FIRST = 40  # blocks
_BYLINES = 4  # the first blocks, in which "By Ana Ruiz" names the author
_LONGEST_BLOCK = 1500  # characters, of a list of authors

# A PDF's first page is read by these words too, with the help of its type.
PARTICLES = "de|del|di|da|dos|van|von|der|den|la|le|bin|al"  # within a name
ABSTRACT_WORDS = "abstract|resumen|resumo|résumé|zusammenfassung"

_WORD = r"(?:\p{Lu}[\p{L}'’-]*\p{Ll}|\p{Lu}\.(?:-?\p{Lu}\.)*|\p{Lu}\b)"
_NAME = regex.compile(rf"{_WORD}(?: (?:{_WORD}|{PARTICLES})){{0,3}} {_WORD}")
_EMAIL = re.compile(r"(?:\{[^{}]{1,200}\}|[\w.+-]{1,64})@[\w-]+(?:\.[\w-]+)+")
_BETWEEN_NAMES = regex.compile(r"(?:[,;&·•|*∗†‡§¶⋆♠♣♦♢\p{N}]|\b(?:and|y|und|et)\b)+")
_LOOSE_ACCENT = re.compile(r" ?[˘¨´ˇ˜¸ˆ]")  # that a PDF has set apart from its letter
_BYLINE = re.compile(r"(?i)(?:(?:written |posted |prepared )?by:?|por|(?P<stated>auth?or(?:s|es|a|\(s\))?:)) +")
INSTITUTION = re.compile(
    r"(?i)\b(?:universi|institut|depart[am]|laborator|college|school|facult[ya]|academy|hospital|research"
    r"|(?:cent(?:er|re)|inc|ltd|labs?|(?-i:AI)|corporation)\b|equal contribution|corresponding author)"
)
_ABSTRACT = re.compile(rf"(?i:{ABSTRACT_WORDS})(?:$|[.:—–]| [A-Z—–-])")
_LOWER_CASE_WORD = regex.compile(r"\b\p{Ll}{3,}\b")

_DOI = re.compile(r"\b10\.\d{4,9}/[^\s\"<>]*[^\s\"<>.,;)\]]")
OWN_DOI = re.compile(rf"(?i)(?:doi:? ?|doi\.org/)({_DOI.pattern})")
_MONTHS = ("jan|ene", "feb", "mar", "apr|abr", "may", "jun", "jul", "aug|ago", "sep", "oct", "nov", "dec|dic")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary|rero)?|mar(?:ch|zo)?|apr(?:il)?|mayo?|ju[nl](?:e|y|io)?|aug(?:ust)?|enero|abril"
    r"|agosto|sep(?:t|ti?embe?re?)?|oct(?:ober|ubre)?|nov(?:i?embe?re?)?|dec(?:ember)?|diciembre)\.?"
)
_DATES = [
    re.compile(r"(?P<year>\d{4})(?:[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?))?)?(?:$|[T ,])"),
    re.compile(rf"(?i)(?:(?P<day>\d\d?)(?:st|nd|rd|th)? (?:de )?)?{_MONTH},? (?:de )?(?P<year>\d{{4}})\b"),
    re.compile(rf"(?i){_MONTH} (?P<day>\d\d?)(?:st|nd|rd|th)?(?: ?, ?| )(?P<year>\d{{4}})\b"),
]
_DATED = re.compile(
    r"(?i)(?:^(?:dated?|fecha|created|posted|(?:last )?updated|arxiv:\S+ \[\S+\])|\b(?:published|publicado))"
    r"(?: online| on| el)?:? +"
)


def with_authors(blocks: list[Passage], title: str) -> list[Passage]:
    """The blocks, with the kind of those that name the authors and where they work."""
    first = blocks[:_FIRST]
    abstract = next((at for at, block in enumerate(first) if _opens_abstract(block)), 0)
    found: list[int] = []
    for at, block in enumerate(first):
        if block.kind != "paragraph" or block.text == title:
            continue
        if len(block.text) > _LONGEST_BLOCK or _is_prose(block.text):
            break
        if (at < _BYLINES and _BYLINE.match(block.text) and names_in(block.text)) or (
            at < abstract and (names_in(block.text) or _EMAIL.search(block.text) or INSTITUTION.search(block.text))
        ):
            found.append(at)
    return [replace(block, kind="authors") if at in found else block for at, block in enumerate(blocks)]


def completed(details: Details, blocks: list[Passage]) -> Details:
    """Details with what they lack and the first lines state."""
    first = [block for block in blocks[:_FIRST] if block.kind not in ("references", "code") and (block.page or 1) == 1]
    names = [name for block in first if block.kind == "authors" for name in names_in(block.text)]
    short = [block.text for block in first if len(block.text) < 200 or block.kind == "notice"]
    dois = {found[1] for text in short for found in OWN_DOI.finditer(text) if not _is_prose(text[: found.start()])}
    return replace(
        details,
        authors=details.authors or tuple(dict.fromkeys(names)),
        date=details.date or _stated_date([block.text for block in first]),
        doi=details.doi or (dois.pop() if len(dois) == 1 else ""),
    )


def names_in(line: str) -> list[str]:
    """The people that a line opens with, up to the first words that name nobody."""
    byline = _BYLINE.match(line)
    line = _LOOSE_ACCENT.sub("", line)
    line = _EMAIL.sub(",", line[byline.end() if byline else 0 : _LONGEST_BLOCK])
    parts = [part.strip(" .<>()") for part in _BETWEEN_NAMES.split(line) if part.strip(" .<>()")]
    names = []
    for part in parts:
        is_name = _NAME.fullmatch(part) or (byline and byline["stated"] and len(part.split()) <= 4)
        if not is_name or INSTITUTION.search(part):
            break
        names.append(part)
    return names


def doi_in(text: str) -> str:
    """The first DOI in a text, bare."""
    found = _DOI.search(text)
    return found[0] if found else ""


def date_of(text: str) -> str:
    """The date with which a text starts, as much as it gives of "2021-03-05". 05/03/2021 could be two, and is none."""
    for form in _DATES:
        if found := form.match(text.strip()):
            month = found["month"] or ""
            if month.isalpha():
                month = str(next(number for number, names in enumerate(_MONTHS, 1) if month[:3].lower() in names))
            try:
                day = date(int(found["year"]), int(month or 1), int(found["day"] or 1))
            except ValueError:
                return ""
            return day.isoformat()[: 10 if found["day"] else 7 if month else 4] if 1450 < day.year < 2200 else ""
    return ""


def _opens_abstract(block: Passage) -> bool:
    return bool(_ABSTRACT.match(block.heading.rpartition(STEP)[2]) or _ABSTRACT.match(block.text))


def _stated_date(texts: list[str]) -> str:
    """The one date that is labelled as the document's, or else a date that is one of the first lines."""
    labelled = []
    for text in texts[:15]:
        if len(text) < 200 and (label := _DATED.search(text)) and not _is_prose(text[: label.start()], 2):
            labelled.append((label[0], date_of(text[label.end() :])))
    labelled = [(label, day) for label, day in labelled if day]
    if labelled:
        is_one = len({day for label, day in labelled if label == labelled[0][0]}) == 1
        return labelled[0][1] if is_one else ""
    alone = [day for text in texts if len(text) <= 24 and text[-2:].isdigit() and len(day := date_of(text)) > 4]
    return alone[0] if len(alone) == 1 and alone[0] in map(date_of, texts[:_BYLINES]) else ""


def _is_prose(text: str, most_words: int = 8) -> bool:
    """Whether a text has more words in lower case than a list of names or an address has."""
    text = _EMAIL.sub("", text)
    lower = len(_LOWER_CASE_WORD.findall(text))
    return lower >= most_words and 3 * lower > len(text.split())
