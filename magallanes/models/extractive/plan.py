"""The extractive model's plan: a section for each question or aspect of the brief, or for each side of its topic."""

import textwrap

import regex

from magallanes.models.extractive.brief import NAME, Request, capital, understood, with_genre
from magallanes.models.extractive.goal import QUESTION, Goal
from magallanes.models.extractive.wording import Wording, wording
from magallanes.models.tasks import PlanTask
from magallanes.plan import ProposedPlan, ProposedSection
from magallanes.report.copies import SOURCE_AFTER
from magallanes.search.language import detect
from magallanes.search.rows import STEP
from magallanes.search.terms import words
from magallanes.text import clip

_ASPECT_WORDS, _TIMELINE_WORDS, _REPORT_WORDS = 200, 500, 800  # at most, unless the person gives a length
_MOST_IN_TURN = 8  # aspects that are written one after another
_ON_TOPIC = 0.5  # the relevance of the best hit, below which a topic is not worth four sections
_LONGEST_TOPIC = 6  # words that carry meaning; more than that is a lookup
_LONGEST_LOOKUP = 10  # words of any kind
_FEW_DOCUMENTS = 3
_LONGEST_TITLE, _MOST_NAMES = 80, 3
_CLAUSE = regex.compile(r"[,:;(]| [-–—] ")
_NUMBERED_NAME = regex.compile(rf"{NAME.pattern}(?: \d\w*)?")
_SECOND_CLAUSE = regex.compile(r", (?:and|y) ")
_PERIOD = regex.compile(r"\b(?:FY ?\d+|Q[1-4])\b|\b(?:19|20)\d\d$", regex.I)
_ONLY_A_GENRE = regex.compile(r"^(?:an?|un) .*(?:report|informe)|^$", regex.I)
_THE_SOURCES = regex.compile(
    r"^(?:\w+ ){0,3}(?:these|this|the|my|estos|estas|las|los|mis|esta) (?:\w+ )?"
    r"(?:documents?|sources|files|folder|notes|papers|documentos|fuentes|archivos|carpeta|notas)$|^$",
    regex.I,
)


def propose_plan(task: PlanTask) -> ProposedPlan:
    """Plan by the brief's aspects and questions, by document, or by the facets of a topic. Else plan one section."""
    language, request = detect(task.brief), understood(task.brief)
    stock = wording(language)
    title = _title(with_genre(request.subject, task.brief) or ("" if request.aspects else task.brief))
    if request.aspects or request.questions:
        sections = _aspects(request)
        sections += [ProposedSection(title=question.title, goal=question.goal) for question in request.questions]
        title = (title or stock.overview) if request.aspects else _title_of_questions(request, stock)
    elif _THE_SOURCES.search(request.subject):
        sample, total = task.sample_of_sources, task.local_documents
        sections = _by_document(task)
        title = (stock.all_sources if len(sample) == total else stock.some_sources).format(len(sample), total)
    else:
        sections = _facets(request.subject, stock) if _is_topic(request.subject, task) else []
    sections = sections or [_whole(request.subject or title, title)]
    if len(sections) == 1 and sections[0].title == title:
        sections[0].title = stock.findings
    return ProposedPlan(title=title, language=language, sections=sections)


def _whole(subject: str, title: str) -> ProposedSection:
    """One section for a subject. Unless that has a form or is a lookup, it gets an account."""
    goal = Goal(subject)
    is_account = not goal.has_form and not goal.is_about_a_period and len(subject.split()) > _LONGEST_LOOKUP
    return ProposedSection(title=title, goal=subject, words=_REPORT_WORDS // 2 if is_account else 0)


def _title(subject: str) -> str:
    """The subject or, if it is long, its first clause or as many of its words as fit."""
    first_clause = _CLAUSE.split(subject)[0]
    if len(subject) > _LONGEST_TITLE and len(first_clause.split()) > 4:
        subject = first_clause
    return capital(textwrap.shorten(subject, _LONGEST_TITLE, placeholder="…").lstrip("…") or clip(subject, 30))


def _title_of_questions(request: Request, stock: Wording) -> str:
    """What the brief says that they are about, or the one question if it is short, or else the names in them."""
    titles = [question.title for question in request.questions]
    if not (_ONLY_A_GENRE.search(request.subject) or QUESTION.search(request.subject)):
        return _title(request.subject)
    if len(titles) == 1 and len(titles[0]) <= _LONGEST_TITLE:
        return titles[0]
    first_clause: str = _SECOND_CLAUSE.split(titles[0])[0]
    if len(titles) == 1 and _LONGEST_TITLE // 2 < len(first_clause) <= _LONGEST_TITLE + 10:
        return first_clause.rstrip("?") + "?"
    names = list(dict.fromkeys(name for title in titles for name in _NUMBERED_NAME.findall(title)))
    if not 0 < len(names) <= _MOST_NAMES:
        return stock.answers
    return (stock.question_on if len(titles) == 1 else stock.questions_on).format(", ".join(names))


def _aspects(request: Request) -> list[ProposedSection]:
    share = _REPORT_WORDS // max(len(request.aspects), 1)
    each = min(max(share, _ASPECT_WORDS // 2), _ASPECT_WORDS)
    sections = [ProposedSection(title=part.title, goal=part.goal, words=each) for part in request.aspects]
    for section in sections:
        if Goal(section.goal).wants_timeline:
            section.words = _TIMELINE_WORDS
    return _in_turn(sections) if len(sections) <= _MOST_IN_TURN else sections


def _is_topic(subject: str, task: PlanTask) -> bool:
    """Whether a subject is broad, and the sources treat it. "Net sales FY2021" is a lookup."""
    is_lookup = _PERIOD.search(subject) or len(words(subject, detect(subject))) > _LONGEST_TOPIC
    is_treated = any(hit.relevance >= _ON_TOPIC for hit in task.search_results)
    return is_treated and not (Goal(subject).has_form or is_lookup)


def _facets(topic: str, stock: Wording) -> list[ProposedSection]:
    sections = [
        ProposedSection(title=facet.title, goal=f"{topic}{STEP}{facet.title}", words=facet.words)
        for facet in stock.facets
    ]
    return _in_turn(sections)


def _in_turn(sections: list[ProposedSection]) -> list[ProposedSection]:
    """Let each section see those before it, so that it quotes other passages. A timeline needs all of its events."""
    earlier: list[int] = []
    for number, section in enumerate(sections, 1):
        if not Goal(section.goal).wants_timeline:
            section.needs = list(earlier)
            earlier.append(number)
    return sections


def _by_document(task: PlanTask) -> list[ProposedSection]:
    """A section for each document or, when they are few, for each of their headings."""
    goals: dict[str, str] = {}
    for document in task.sample_of_sources:
        headings = document.headings if len(task.sample_of_sources) <= _FEW_DOCUMENTS else []
        for heading in headings or [""]:
            title = f"{heading}{SOURCE_AFTER}{document.title}" if heading in goals else heading or document.title
            goals.setdefault(title, STEP.join(filter(None, [document.title, heading])))
    return [ProposedSection(title=title, goal=goal) for title, goal in goals.items() if title.strip()]
