"""The extractive model's reading of feedback: each sentence adds a section, or drops, cuts or changes some."""

import regex

from magallanes.models.forms import AddedSection, ChangedSection, Revision
from magallanes.models.tasks import DraftedSection, RevisionTask
from magallanes.plan import section_title
from magallanes.search.language import detect
from magallanes.search.passages import sentences
from magallanes.search.terms import terms
from magallanes.text import one_line

_PLEASE = r"^(?:(?:please|also|and|por favor|también|y),? )*"
_DROPS = "drop|remove|delete|skip|omit|leave out|quita|elimina|borra|omite"
_ADDS = "add|include|cover|añade|agrega|incluye"
_SHORT = r"(?:(?:very|much|a bit|más) )?(?:short(?:er)?|brief(?:er)?|concise|cort[oa]s?|breves?)"
_SHORTENS = rf"shorten|acorta|abrevia|(?:keep|make|mantén|haz|deja)(?=[^.]{{0,80}} {_SHORT}(?:[.,;!]|$| and | y ))"
_SHORTEN = regex.compile(rf"{_PLEASE}(?:{_SHORTENS}|trim|condense)\b", regex.I)
_ALL_OF_IT = regex.compile(rf"(?i)\W*(?:it|everything|todo|(?:the|el) (?:\w+ )?(?:report|informe))? ?(?:{_SHORT})?\W*")
_DROP = regex.compile(rf"{_PLEASE}(?:{_DROPS})\b(?!.* (?:from|del) (?:the )?sec)", regex.I)
_ADD = regex.compile(
    rf"{_PLEASE}(?:{_ADDS})\b:?"
    r"(?: (?:an?|one|una?) (?:new |nueva )?(?:section|question|sección|pregunta)\b:?"
    r"| (?:one|una)(?= (?:on|about|sobre) ))?(?: (?:on|about|sobre)\b)?\s*",
    regex.I,
)
_NEXT_WISH = regex.compile(rf"[,;]? (?:and|but|then|y|pero) (?=(?:{_DROPS}|{_ADDS}|{_SHORTENS})\b)|; ", regex.I)
_NUMBERS = regex.compile(
    r"\b(?:sections?|questions?|secci(?:ón|ones)|preguntas?) (\d{1,3})(?:(?:,| and| y) (\d{1,3}))*\b:?", regex.I
)
_FILLER = regex.compile(
    r"\b(?:please|redo|rewrite|expand|(?:say |tell me )?more(?: details?)?(?: on| about)?|(?:the )?section"
    r"|rehaz|amplía|(?:di )?más(?: sobre)?|(?:la )?sección)\b",
    regex.I,
)
_FEWEST_WORDS, _UNWRITTEN_WORDS = 40, 160  # of a section that is cut, and of one whose length is not known yet


def revise(task: RevisionTask) -> Revision:
    """The changes that feedback asks for. Dropping is ignored if it would leave no section."""
    language = detect(task.brief)
    goals: dict[int, str] = {}
    lengths: dict[int, int] = {}
    drop: set[int] = set()
    titles: list[str] = []
    for sentence in _wishes(task.feedback or "", language):
        numbers = _section_numbers(sentence)
        wish = one_line(_FILLER.sub("", _NUMBERS.sub("", _ADD.sub("", sentence)))).strip(" .,:")
        if numbers:
            named = [section for section in task.sections if section.number in numbers]
        else:
            named = _sections_about(wish, task.sections, language)
        if _DROP.match(sentence):
            drop |= {section.number for section in named}
        elif _SHORTEN.match(sentence):
            is_for_all = not numbers and _ALL_OF_IT.fullmatch(_SHORTEN.sub("", wish))
            for section in task.sections if is_for_all else named:
                lengths[section.number] = max((section.words or _UNWRITTEN_WORDS) // 2, _FEWEST_WORDS)
        elif wish and not numbers and (_ADD.match(sentence) or sentence.endswith("?")):
            titles.append(section_title(wish[:1].upper() + wish[1:]))
        elif wish:
            for section in named:
                extended = f"{goals.get(section.number, section.goal)} {wish}"
                goals[section.number] = wish if wish.endswith("?") else extended
    staying = {section.title for section in task.sections if section.number not in drop}
    add = [AddedSection(title=title) for title in dict.fromkeys(titles) if title not in staying]
    leaves_a_section = add or len(drop) < len(task.sections)
    change = [
        ChangedSection(number=number, goal=goals.get(number, ""), words=lengths.get(number, 0))
        for number in goals | lengths
    ]
    return Revision(change=change, drop=sorted(drop) if leaves_a_section else [], add=add)


def _wishes(feedback: str, language: str) -> list[str]:
    """Split feedback into sentences that each ask for one thing."""
    lines = _NEXT_WISH.sub("\n", feedback).splitlines()
    return [sentence for line in lines for sentence in sentences(one_line(line), language)]


def _section_numbers(sentence: str) -> set[int]:
    return {int(number) for match in _NUMBERS.finditer(sentence) for number in match.captures(1) + match.captures(2)}


def _sections_about(wish: str, sections: list[DraftedSection], language: str) -> list[DraftedSection]:
    """The sections that share the most words with a wish, leaving aside words that all of several have."""
    words = [set(terms(f"{section.title} {section.goal}", language)) for section in sections]
    common = set.intersection(*words) if len(words) > 1 else set()
    wanted = set(terms(wish, language)) - common
    shared = [len(wanted & section_words) for section_words in words]
    return [section for section, count in zip(sections, shared, strict=True) if count and count == max(shared)]
