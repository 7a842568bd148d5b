"""The extractive model's plan: a section for each question, or for each topic that the sources hold."""

import regex

from magallanes.search.language import STOPWORDS, detect
from magallanes.text import Json, clip, one_line

RELEVANT = 0.3  # below this, a passage is not evidence
_MOST_TOPICS = 8

_ITEM = regex.compile(r"^\s*(?:\d+[.)]|[-*•])\s+(.+)")
_QUESTION = regex.compile(r"(?:^|(?<=[.!:?]\s)|(?<=[。？]))(?:(?![.!:]\s+[\p{Lu}¿]\p{Ll}*\s)[^?？؟。])+[?？؟]")
_SECOND_QUESTION = regex.compile(
    r"(?:,? and|,? y|;) (?=¿?(?:what|who|whom|when|where|which|why|how|qué|quién|cuándo|dónde|cuál|cómo|cuánt|por qué))",
    regex.I,
)
_REQUEST = regex.compile(
    r"^(?:please )?(?:write|give|prepare|make|tell|research|describe|explain|summari[sz]e|escribe|redacta|prepara|haz"
    r"|investiga|explica|resume)\b(?: me| us)?(?:(?: \p{L}+){0,4}? (?:on|about|of|sobre|acerca de)\b)?\s*",
    regex.I,
)
_NAME = regex.compile(r"(?<=\s)\p{Lu}[\p{L}\d–-]+(?: \p{Lu}[\p{L}\d–-]+)*")
_PRONOUN = regex.compile(r"\b(?:he|she|it|they)\b")
_ANSWERING = regex.compile(r"\s*\b(?:that answers|answering|que respond\w+|and answer)\b.*", regex.I)
_THE_SOURCES = regex.compile(
    r"\b(?:these|this|the|my|estos|estas|las|los|mis|esta) (?:\w+ )?"
    r"(?:documents?|sources|files|folder|notes|papers|documentos|fuentes|archivos|carpeta|notas)\b",
    regex.I,
)


def outline(task: Json) -> Json:
    brief: str = task["brief"]
    language = detect(brief)
    asked = questions(brief)
    subject = _ANSWERING.sub("", _REQUEST.sub("", brief.strip().splitlines()[0])).strip(" .:#")
    sections = [{"title": question, "goal": question} for question in asked] or _topics(task, subject)
    if asked and (_ITEM.match(brief) or regex.search(r"^(?:an?|un) .*(?:report|informe)|^$", subject, regex.I)):
        subject = "Preguntas y respuestas" if language == "es" else "Questions and answers"
    return {"title": _capital(clip(subject, 120)), "language": language, "sections": sections}


def questions(brief: str) -> list[str]:
    lines = brief.splitlines()
    if listed := [one_line(item[1]) for line in lines if (item := _ITEM.match(line))]:
        return list(dict.fromkeys(listed))
    found = [one_line(question) for line in lines for question in _QUESTION.findall(line)]
    return list(dict.fromkeys(part for question in found for part in _split(question)))


def _split(question: str) -> list[str]:
    """Make two questions of "What did X invent, and how was he funded?", each naming X."""
    first, *others = _SECOND_QUESTION.split(question.strip("¿?"))
    language = detect(question)
    if not others or any(set(part.lower().split()) <= STOPWORDS.get(language, set()) for part in [first, *others]):
        return [question]
    names = _NAME.findall(first)
    parts = [first]
    for part in others:
        if names and not _NAME.search(part):
            named = _PRONOUN.sub(lambda _: names[0], part, count=1)
            part = named if named != part else f"{part} ({names[0]})"
        parts.append(part)
    opening = "¿" if question.startswith("¿") else ""
    return [f"{opening}{_capital(part.strip(' ,¿?'))}?" for part in parts]


def _topics(task: Json, subject: str) -> list[Json]:
    hits = task.get("search_results", [])
    floor = max([RELEVANT, *(0.6 * hit["relevance"] for hit in hits)])
    places = [(hit["title"], hit.get("heading", "")) for hit in hits if hit["relevance"] >= floor]
    if _THE_SOURCES.search(subject) and len(subject.split()) <= 6:
        places = [(document["title"], "") for document in task.get("sample_of_sources", [])]
    headings: dict[str, list[str]] = {}
    for title, heading in dict.fromkeys(places):
        headings.setdefault(title, []).append(heading)
    if len(headings) > _MOST_TOPICS // 2:
        topics = [(title, title) for title in headings]
    else:
        topics = [(part or title, f"{title}. {part}".strip(". ")) for title in headings for part in headings[title]]
    unique = {title: {"title": title, "goal": goal} for title, goal in reversed(topics[:_MOST_TOPICS])}
    return list(reversed(unique.values())) or [{"title": _capital(subject), "goal": subject}]


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
