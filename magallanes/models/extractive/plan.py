"""The extractive model's plan: a section for each question, or for each topic that the sources hold."""

import regex

from magallanes.search.language import STOPWORDS, detect
from magallanes.search.passages import sentences
from magallanes.text import Json, clip, one_line

WITHIN = " › "  # in a goal, between a document's title and one of its headings
ON_TOPIC = 0.75  # a subject has few words, so one of them alone is not enough
_STRONG = 0.6  # of the best hit
_FEW_DOCUMENTS = 3
_TITLES = {
    "en": {"answers": "Questions and answers", "all": "The sources in brief", "some": "{} of {} sources in brief"},
    "es": {"answers": "Preguntas y respuestas", "all": "Resumen de las fuentes", "some": "Resumen de {} de {} fuentes"},
}

_ITEM = regex.compile(r"^\s*(?:\d+[.)]|[-*•])\s+(.+)")
_ASKS = r"¿?(?:what|whom?|when|where|which|why|how|qué|quién\w*|cuándo|dónde|cuál\w*|cómo|cuánt\w+|por qué)\b"
_QUESTION = regex.compile(rf"[?？؟][\"”]?$|^{_ASKS}[^.!:]*$", regex.I)
_LEAD_IN = regex.compile(rf"^[^:]*: (?={_ASKS})", regex.I)
_SECOND_QUESTION = regex.compile(rf"(?:,? and|,? y|;) (?={_ASKS})", regex.I)
_REQUEST = regex.compile(
    r"^(?:please )?(?:write|give|prepare|make|tell|research|describe|explain|summari[sz]e|escribe|redacta|prepara|haz"
    r"|investiga|explica|resume)\b(?: me| us)?(?:(?: \p{L}+){0,4}? (?:on|about|of|sobre|acerca de)\b)?\s*",
    regex.I,
)
_NAME = regex.compile(r"(?<=\s)(?:\p{Lu}\p{Ll}{0,3}\. ?)*\p{Lu}[\p{L}\d–-]+(?: \p{Lu}[\p{L}\d–-]+)*")
_PRONOUN = regex.compile(r"\b(?:he|she|it|they|his|her|its|their|him|them|él|ella|sus?)\b")
_PERSON = regex.compile(r"\b(?:he|she|him|él|ella)\b")
_ANSWERING = regex.compile(r"\s*\b(?:that answers|answering|que respond\w+|and answer)\b.*", regex.I)
_COMPARISON = regex.compile(r"^compar[ea] (.+) (?:and|with|to|y|con) (.+)", regex.I)
_THE_SOURCES = regex.compile(
    r"\b(?:these|this|the|my|estos|estas|las|los|mis|esta) (?:\w+ )?"
    r"(?:documents?|sources|files|folder|notes|papers|documentos|fuentes|archivos|carpeta|notas)\b",
    regex.I,
)


def outline(task: Json) -> Json:
    brief: str = task["brief"]
    language = detect(brief)
    titles = _TITLES.get(language, _TITLES["en"])
    title = _ANSWERING.sub("", _REQUEST.sub("", brief.strip().splitlines()[0])).strip(" .:#")
    if sections := _questions(brief):
        if _ITEM.match(brief) or regex.search(r"^(?:an?|un) .*(?:report|informe)|^$", title, regex.I):
            title = titles["answers"]
    elif not title or (_THE_SOURCES.search(title) and len(title.split()) <= 6):
        sample, total = task["sample_of_sources"], task["local_documents"]
        sections = _topics([(it["title"], heading) for it in sample for heading in it["headings"] or [""]])
        title = titles["all" if len(sample) == total else "some"].format(len(sample), total)
    elif compared := _COMPARISON.match(title):
        sides = [*compared[1].strip(",").split(", "), compared[2]]
        sections = [{"title": _capital(side), "goal": side} for side in sides]
    else:
        sections = _topics(_places(task["search_results"]))
    return {
        "title": _capital(clip(title, 120)),
        "language": language,
        "sections": sections or [{"title": _capital(title), "goal": title}],
    }


def _questions(brief: str) -> list[Json]:
    lines = brief.splitlines()
    if listed := [one_line(item[1]) for line in lines if (item := _ITEM.match(line))]:
        return [{"title": item, "goal": item} for item in dict.fromkeys(listed)]
    goals: dict[str, str] = {}
    subject = ""
    for sentence in (it for line in lines for it in sentences(one_line(line), detect(brief))):
        question = _LEAD_IN.sub("", sentence)
        for place, part in enumerate(_split(question) if _QUESTION.search(question) else []):
            # "How was he funded?" cannot be searched for without the name that came before it.
            leans = subject and not _NAME.search(part) and (place or _PRONOUN.search(part))
            goals[part] = _naming(part, subject) if leans else part
            subject = name[0] if (name := _NAME.search(part)) else subject
        if not goals and (name := _NAME.search(sentence)):
            subject = name[0]
    return [{"title": title, "goal": goal} for title, goal in goals.items()]


def _naming(question: str, subject: str) -> str:
    named, replaced = _PERSON.subn(lambda _: subject, question, count=1)
    return named if replaced else f"{question} ({subject})"


def _split(question: str) -> list[str]:
    """Make two questions of "What did X invent, and how was he funded?", but not of "When and where…"."""
    parts = _SECOND_QUESTION.split(question.strip("¿?"))
    stopwords = STOPWORDS.get(detect(question), frozenset())
    if len(parts) == 1 or any(set(part.lower().split()) <= stopwords for part in parts):
        return [_capital(question)]
    opening = "¿" if question.startswith("¿") else ""
    return [f"{opening}{_capital(part.strip(' ,¿?'))}?" for part in parts]


def _places(hits: list[Json]) -> list[tuple[str, str]]:
    """Where the sources treat a subject. If it runs through many of them, a passing mention is enough."""
    best = max((hit["relevance"] for hit in hits), default=0)
    if best <= ON_TOPIC:
        return []
    strong = [hit for hit in hits if hit["relevance"] >= best * _STRONG]
    broad = len({hit["doc_id"] for hit in strong}) > _FEW_DOCUMENTS
    return [(hit["title"], hit.get("heading", "")) for hit in (hits if broad else strong)]


def _topics(places: list[tuple[str, str]]) -> list[Json]:
    """A section for each document or, when they are few, for each of their headings."""
    many = len({title for title, _ in places}) > _FEW_DOCUMENTS
    goals: dict[str, str] = {}
    for title, heading in places:
        if many or not heading:
            goals.setdefault(title, title)
        else:
            goals.setdefault(heading, f"{title}{WITHIN}{heading}")
    return [{"title": title, "goal": goal} for title, goal in goals.items()]


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
