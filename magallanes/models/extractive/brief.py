"""Takes a brief apart: what it is about, and each question or aspect that it names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import regex

from magallanes.models.extractive.goal import ASKS, LIST, QUESTION, TIMELINE, comparison_in
from magallanes.search.language import STOPWORDS, detect
from magallanes.search.passages import sentences
from magallanes.search.rows import STEP
from magallanes.search.terms import words
from magallanes.text import one_line

_ITEM = regex.compile(r"^\s*(?:\d+[.)]|[-*•])\s+(\S.*)")
_GENRE = r"overview|summary|report|brief(?:ing)?|rundown|primer|notes?|introduction|resumen|informe|panorama|résumé"
# Such as "Please write me a short report on".
_REQUEST = regex.compile(
    r"^(?:(?:please|pls|hi|hey|por favor|(?:can|could|would) you|i(?:'d| would) like(?: to)?|(?:i|we) (?:need|want)"
    rf"(?= an? | to (?:know|understand|learn))(?: to)?|necesito|quiero|puedes)\b,? *)*"
    r"(?:(?:write|give|prepare|make|tell|brief|show|research|describe|explain|summari[sz]e|cover|outline|put together"
    r"|(?:catch|walk|take|talk|fill)(?= me| us)|help (?:me|us) understand|go (?:over|through)|know|understand|learn"
    r"|escr[ií]be|redacta|prepara|haz|dame|dime|investiga|expl[ií]ca|res[uú]me|cu[eé]nta|h[aá]bla|saber|entender)"
    r"(?:me|nos)?\b(?: me| us)?(?: up| in| through)?,? *)?"
    rf"(?:(?:an? |una? |the )?(?:\w+ )?(?:{_GENRE})(?: \w+)?? (?:on|about|of|sobre|acerca de|de)\b *"
    r"|(?:on|about|sobre|del?) )?",
    regex.I,
)
_AUDIENCE = regex.compile(
    r"\s+(?:(?:for|para) (?:my|our|mi|nuestr\w+|el equipo|the (?:\w+ )?(?:team|board))\b"
    r"|(?:that answers|answering|que respond\w+|and answer)\b).*|,? (?:please|por favor)$",
    regex.I,
)
_LEAD_IN = regex.compile(rf"^[^:]*: (?={ASKS})", regex.I)
_NEXT_QUESTION = regex.compile(rf"(?:,? and|,? y|[,;]) (?={ASKS})", regex.I)
_RELATIVE = regex.compile(r", (?:which|who|where|when)\b", regex.I)
_PHRASE = r"(?:[\w-]+ ){0,2}[\w-]+"
_ASPECTS = [
    regex.compile(pattern, regex.I)
    for pattern in (
        r"^(?P<subject>[^:]*): (?P<aspects>.+)",
        r"^(?P<subject>.+) \((?P<aspects>[^()]+,[^()]+)\)$",
        r"^(?P<subject>.+?)(?:,? (?:covering|including|in terms of|incluyendo|en cuanto a|que cubra)| [-–—])"
        r" (?P<aspects>.+)",
        r"^(?P<subject>.+?),? (?:with|con) (?P<aspects>(?:an?|una) (?:time ?line|table|list|cronología|tabla)\b.*)",
        rf"^(?P<subject>.+?\w)['’]s (?P<aspects>(?:{_PHRASE}, )+(?:{_PHRASE} )?and {_PHRASE})$",
        r"\b(?:the|l[oa]s) (?P<aspects>(?:[\w-]+, )+(?:[\w-]+ )?(?:and|y) [\w-]+) (?:of|de) (?P<subject>.+)",
    )
]
_COMMA = regex.compile(r"[,;] (?![^()]*\))(?:and |y |e |et |und )?")
_AND = regex.compile(r" (?:and|y|e|et|und) ")
NAME = regex.compile(r"(?<=\s)(?:\p{Lu}\p{Ll}{0,3}\. ?)*\p{Lu}[\p{L}\d–-]+(?: \p{Lu}[\p{L}\d–-]+)*")
_PERSON = regex.compile(r"\b(?:he|she|him|él|ella)\b")
_PRONOUN = regex.compile(r"\b(?:he|she|it|they|his|her|its|their|him|them|él|ella|sus?)\b")
_POSSESSIVE = regex.compile(r"^(?:his|her|its|their|sus?)\b")
_WHOLE_CLAUSE = regex.compile(r"\b(?:it|that|this|each|eso|cada uno)$")
_CLAUSE = regex.compile(rf"(?:(?:an?|de|en|para|con|for|to) )?{ASKS}|(?:if|si|qué tan)\b", regex.I)
_EACH = regex.compile(
    r"(?i)\b(?:each (?:one|of)|differ\w*|which (?:one|should|is better|to)|pros and cons|better|cada un[oa]|diferen\w+"
    r"|distinguen|conviene|mejor)\b"
)
# Such as "tar or copper", and "Debian stable, testing or unstable".
_CHOICES = regex.compile(
    r"(?P<owner>(?<=\s)\p{Lu}\w+ )?(?P<side>[\w.-]+)"
    r"(?:(?:, (?!or |and |o |y )(?P<side>[\w.-]+))+,? (?:or|and|o|y) (?P<side>[\w.-]+)|(?:, (?P<side>[\w.-]+)){2,}"
    r"| (?:or|o) (?P<side>[\w.-]+))(?=[?:;,]| [-–—] |$)"
)
_FURTHER_REQUEST = regex.compile(r"(?:Summari[sz]e|Describe|Explain|Outline|Resume|Explica) (?!in |it |en |for |para )")
_FEW_WORDS = 2


@dataclass(frozen=True)
class Part:
    """A question or an aspect, which gets a section."""

    title: str
    goal: str


@dataclass(frozen=True)
class Request:
    subject: str  # without "write me a report on"
    questions: list[Part]
    aspects: list[Part]


def understood(brief: str) -> Request:
    """Read a brief as a list, as a choice between sides, as a subject with its aspects, or else as questions."""
    lines = [line for line in brief.splitlines() if line.strip()]
    items = [one_line(item[1]) for item in map(_ITEM.match, lines) if item]
    prose = [part for line in lines if not _ITEM.match(line) for part in sentences(one_line(line), detect(brief))]
    asking = [sentence for sentence in prose if _request_length(sentence) or QUESTION.search(sentence)]
    subject = _subject((asking or prose or [""])[0])
    if items:
        return _of_items(subject, items)
    sides = _sides_to_compare(prose)
    if sides:
        return Request(sides, [], [])
    for position, sentence in enumerate(prose):
        before, after = prose[:position], prose[position + 1 :]
        request = _with_aspects(sentence, before) or _of_aspects_alone(sentence, before)
        if request:
            asked = [question for question in _questions(before) if request.subject not in question.goal]
            return Request(request.subject, asked + _questions(after), request.aspects)
    others = [sentence for sentence in prose if subject not in sentence]
    return Request(_in_context(subject, others), _questions(prose), [])


def capital(text: str) -> str:
    """A text as a title. A first word such as "manylinux2014" or "iOS" keeps its spelling."""
    first = regex.match(r"¿?\p{Ll}(?=[\p{Ll}'’-]*(?:\W|$))", text)
    return text[: first.end()].upper() + text[first.end() :] if first else text


def with_genre(subject: str, brief: str) -> str:
    """A bare name with what the brief wants on it, as in "investor briefing on Acme"."""
    is_name = subject and all(word[0].isupper() for word in subject.split())
    genre = rf"(?:\b(?:an?|una?|the|el) |^)\K(?:\w+ )?(?:{_GENRE})(?: \w+)?? (?:on|about|of|sobre|acerca de|de) "
    named = regex.search(genre + regex.escape(subject), brief, regex.I) if is_name else None
    return named[0] if named else subject


def _request_length(sentence: str) -> int:
    """The characters of an opening such as "Please write me a short report on"."""
    opening = _REQUEST.match(sentence)
    return opening.end() if opening else 0


def _subject(sentence: str) -> str:
    return one_line(_AUDIENCE.sub("", sentence[_request_length(sentence) :].strip(" .:#"))).strip(" ,")


def _of_items(subject: str, items: list[str]) -> Request:
    """A list is of questions, which stand alone, or else of aspects of what its opening line names."""
    if all(QUESTION.search(item) for item in items) or not words(subject, detect(subject)):
        return Request(subject, [Part(item, item) for item in items], [])
    return Request(subject, [], [Part(capital(item), f"{subject}{STEP}{item}") for item in items])


def _with_aspects(sentence: str, before: list[str]) -> Request | None:
    """The request of a sentence such as "Brief me on X: sales, staff and debt"."""
    for pattern in _ASPECTS:
        match = pattern.search(sentence.strip(" ."))
        if not match or sentence.endswith("?"):
            continue
        listed = _enumerated(match["aspects"])
        if len(listed) > 1 or TIMELINE.search(listed[0][:12]) or LIST.match(listed[0]):
            subject = _in_context(_subject(match["subject"]), before) or _first_name(reversed(before))
            if before and not subject:
                subject = _subject(before[-1])
            return _of_aspects(subject, listed)
    return None


def _of_aspects_alone(sentence: str, before: list[str]) -> Request | None:
    """The request of "Explain who made it, how it works and what it costs", or of "Sales, margins, debt."."""
    listed, opening = _enumerated(_subject(sentence).strip("¿?")), _request_length(sentence)
    if len(listed) < 3 or comparison_in(sentence):
        return None
    if before and not opening and all(len(member.split()) <= 3 for member in listed):
        return _of_aspects(_subject(before[-1]), listed)
    are_clauses = opening and all(map(_CLAUSE.match, listed))
    are_phrases = opening and not TIMELINE.search(sentence) and all(len(member.split()) > 1 for member in listed)
    if not (are_clauses or are_phrases):
        return None
    return _of_aspects(_first_name([*reversed(before), listed[-1]]), listed)


def _of_aspects(subject: str, listed: list[str]) -> Request:
    subject = subject.strip("¿?")
    prefix = f"{subject}{STEP}" if subject else ""
    return Request(subject, [], [Part(capital(_without_article(aspect)), prefix + aspect) for aspect in listed])


def _sides_to_compare(prose: list[str]) -> str:
    """The "A vs B" of a brief that names some choices, and then asks about each or about their differences."""
    if any(map(comparison_in, prose)) or not any(map(_EACH.search, prose)):
        return ""
    choices = next(filter(None, (_CHOICES.search(sentence.rstrip(".")) for sentence in prose)), None)
    if not choices:
        return ""
    sides = choices.captures("side")
    sides = sides[1:] if sides[0].islower() and sides[1][0].isupper() else sides  # as in "Who is better, A or B?"
    return (choices["owner"] or "") + " vs ".join(sides) if len(sides) > 1 else ""


def _in_context(subject: str, others: list[str]) -> str:
    """A subject such as "their results" with the name that another sentence gives."""
    name = _first_name(others)
    return _POSSESSIVE.sub(lambda _: f"{name},", subject) if name else subject


def _enumerated(text: str) -> list[str]:
    """The members of "a, b and c". An "and" parts only the last two, unless a comma has done that."""
    members: list[str] = _COMMA.split(text)
    if not (regex.search(r"[,;] (?:and|y|e|et|und) ", text) or comparison_in(members[-1])):
        members[-1:] = _AND.split(members[-1], 1)
    return [member.strip() for member in members if member.strip()] or [text]


def _without_article(aspect: str) -> str:
    return re.sub(r"^(?:an?|una?) (?=time ?line|table|list|cronología|tabla)", "", aspect)


def _first_name(texts: Iterable[str]) -> str:
    """The first name in the first of these texts that has one."""
    return next((name[0] for name in map(NAME.search, texts) if name), "")


def _questions(prose: list[str]) -> list[Part]:
    """Each question, and each request that follows one. One that leans on an earlier name has it in its goal."""
    parts: list[Part] = []
    subject = ""
    for sentence in prose:
        question = _LEAD_IN.sub("", sentence)
        for position, part in enumerate(_split(question) if QUESTION.search(question) else []):
            name = NAME.search(part)
            is_specific = name or regex.search(r"\p{L}\d", part)
            leans = subject and not is_specific and (position > 0 or _PRONOUN.search(part))
            parts.append(Part(part, _naming(part, subject) if leans else part))
            subject = NAME.findall(part)[-1] if name else subject
        if parts and not QUESTION.search(question) and _FURTHER_REQUEST.match(sentence) and NAME.search(sentence):
            parts.append(Part(capital(_subject(sentence)), _subject(sentence)))
        if not parts:
            subject = _first_name([sentence]) or subject
    return parts


def _naming(question: str, subject: str) -> str:
    """Put the subject in place of a question's pronoun, or else before it."""
    named, replaced = _PERSON.subn(lambda _: subject, question, count=1)
    return named if replaced else f"{subject}{STEP}{question}"


def _split(question: str) -> list[str]:
    """Make two questions of "What did X invent, and how was he funded?", but not of "…, and how big was it?"."""
    language, bare = detect(question), question.strip("¿?")
    parts = _NEXT_QUESTION.split(bare)
    is_empty = any(set(part.lower().split()) <= STOPWORDS.get(language, frozenset()) for part in parts)
    is_tail = _WHOLE_CLAUSE.search(parts[-1]) and len(words(parts[-1], language)) <= _FEW_WORDS
    joins_questions = regex.match(ASKS, bare.lower()) and regex.search(r"\b(?:and|y) |; ", bare)
    is_one_clause = not joins_questions or _RELATIVE.search(bare)
    if len(parts) == 1 or is_one_clause or (len(parts) == 2 and (is_empty or is_tail)):
        return [capital(question)]
    opening = "¿" if question.startswith("¿") else ""
    return [f"{opening}{capital(part.strip(' ,¿?'))}?" for part in parts]
