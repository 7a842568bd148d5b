"""Questions that need several documents: the best passage names someone or something that the next is about."""

from dataclasses import dataclass

import regex

from magallanes.checking.facts import MONTHS
from magallanes.models.extractive.evidence import evidence
from magallanes.models.extractive.material import Material
from magallanes.models.extractive.quotes import Quote
from magallanes.models.extractive.scoring import Query, best_first
from magallanes.models.extractive.work import Shown
from magallanes.search.language import STOPWORDS, detect
from magallanes.search.terms import stem, terms, words
from magallanes.sources.results import LONGEST_QUERY

_NAME = regex.compile(r"\p{Lu}[\p{L}\d'’–-]+(?: (?:(?:of|de|del|the|van|von|\p{Lu}\.) ){0,2}\p{Lu}[\p{L}\d'’–-]+)*")
# A question that describes something instead of naming it: "the city where", "its author's", "the wife of the".
_RELATIVE = regex.compile(r"(?i)\b(?:the|el|la) \w+ (?:that|which|who|whom|whose|where|with the|que|donde|cuy[oa])\b")
_DESCRIBES = regex.compile(
    rf"{_RELATIVE.pattern}|\w.* (?:that|which|who|whom|whose|where|que|donde|cuy[oa])\b|\w['’]s\b|\bdel? \w+ del?\b"
    r"|\bthe (?:\w+ ){1,2}(?:of|for|from|containing|named|known|as)\b|\bthe (?-i:\p{Ll}+ \p{Lu})"
)
_ANSWERED = 1.0  # the evidence from which a question needs no link, unless it says "the city where" or the like
_NAMES_ASKED = 3  # of the question's own, which are looked up
_NAMES_TRIED = (8, 3)  # for the first link, and for the second
_STARTS, _ENDS = 6, 3  # passages that are ranked to start from, and for each name
_NAMED_IN_TITLE = 5.0  # what a passage gains if its document is about the very name
_RARE_NAME = 12.0  # and if it alone has one of the question's names
_WEAKEST = -6.0  # the score of a link
_RIVAL = 4.0  # another way on that scores within this of the first is shown too


@dataclass(frozen=True)
class Link:
    """One passage of a chain, with the part of the question that it answers."""

    passage: Shown
    name: str  # by which the passage before leads here
    query: Query
    score: float


def next_queries(material: Material) -> list[str]:
    """The question's own names, and then the searches that the end of the chain calls for, unless they were made."""
    if not _may_need_links(material):
        return []
    asked = material.work.queries
    names = _names_in(material.goal.query)[:_NAMES_ASKED]
    unseen = [name for name in names if name not in asked and not _is_a_subject(name, material)]
    if unseen:
        return unseen
    followed = chain(material)
    queries = list(_queries(material, followed).values()) if followed else []
    return [] if set(queries) & set(asked) else queries


def chain(material: Material) -> list[Link]:
    """The passage on what the question names, and those that it leads to. Empty if the question needs no link."""
    first = _start(material) if _may_need_links(material) else None
    followed: list[Link] = []
    links = [first] if first else []
    while links:
        followed.append(links[0])
        links = _ways_on(material, followed)
    return followed


def quotes_along(material: Material, followed: list[Link]) -> list[list[Quote]]:
    """What each passage says to its part of the question, and what leads to the next. The most needed come first."""
    first, *others = _ways_on(material, followed[:1])
    visited = {link.passage for link in followed}
    rivals = [link for link in others if link.score >= first.score - _RIVAL and link.passage not in visited][:1]
    needed, further = [], []
    for link in [*followed, *rivals]:
        ranked = [found.quote for found in material.scorer.quotes(link.query, {link.passage: 0})]
        onward = [other.name for other in [*followed[1:], *rivals] if other != link != followed[-1]]
        leading = [quote for quote in ranked if any(name in quote.text for name in onward)]
        best, *rest = [*leading[:1], *ranked]
        needed.append([best])
        further += [] if link in rivals else [[quote] for quote in rest[:2]]
    return [*needed, [material.ranked[0].quote], *further]


def _may_need_links(material: Material) -> bool:
    """Whether a question describes what it asks about, and no one passage answers it."""
    goal, documents = material.goal, {passage.doc_id for passage in material.work.searched}
    if not (goal.is_question and _DESCRIBES.search(goal.query) and len(documents) > 1 and material.found):
        return False
    return bool(_RELATIVE.search(goal.query)) or evidence(material) < _ANSWERED


def _start(material: Material) -> Link | None:
    """The best passage with one of the question's names. The rarer the name, the likelier the question starts there."""
    question, rarity = material.goal.query, dict[Shown, float]()
    for name in _names_in(question):
        holders = [passage for passage in material.work.found if _has_all(passage, name)]
        for passage in holders:
            rarity[passage] = max(rarity.get(passage, 0), 1 / len({holder.doc_id for holder in holders}))
    gains = {
        passage: _RARE_NAME * rare + _NAMED_IN_TITLE * _is_about(passage, question) for passage, rare in rarity.items()
    }
    if not gains and _RELATIVE.search(question):
        gains = dict.fromkeys(list(material.found)[:1], 0)
    likeliest = list(best_first(gains))[:_STARTS]
    scores = material.scorer.passages(material.query, likeliest, _STARTS)
    first = max(scores, key=lambda passage: scores[passage] / 2 + gains[passage], default=None)
    return Link(first, "", material.query, scores[first]) if first else None


def _ways_on(material: Material, followed: list[Link]) -> list[Link]:
    """The passages of other documents that the names in the last passage lead to, best first.

    One that has the name from which the chain started is on the same subject, and no step onward.
    """
    seen = {link.passage.doc_id for link in followed}
    subject = " ".join(name for name in _names_in(material.goal.query) if _has_all(followed[0].passage, name))
    elsewhere = [passage for passage in material.work.found if passage.doc_id not in seen]
    if subject:
        elsewhere = [passage for passage in elsewhere if not _has_all(passage, subject)]
    links: list[Link] = []
    for name, text in _queries(material, followed).items():
        if text in material.work.queries:
            query = Query(text, text, text)
            naming = [passage for passage in elsewhere if name in f"{passage.title} {passage.text}"]
            for passage, score in material.scorer.passages(query, naming, _ENDS).items():
                links.append(Link(passage, name, query, score + _NAMED_IN_TITLE * _is_about(passage, name)))
    return sorted((link for link in links if link.score >= _WEAKEST), key=lambda link: -link.score)


def _queries(material: Material, followed: list[Link]) -> dict[str, str]:
    """By each new name in the last passage, a search for it with the words of the question that are still unmatched."""
    question, last = material.goal.query, followed[-1]
    language = detect(question)
    ranked = [found.quote.text for found in material.scorer.quotes(last.query, {last.passage: 0})]
    read = [f"{link.passage.title} {link.passage.text}" for link in followed[:-1]]
    matched = set(terms(" ".join([*read, last.passage.title, *ranked[:1]]), language))
    unmatched = [word for word in words(question, language) if stem(word, language) not in matched]
    if len(followed) > min(len(_NAMES_TRIED), len(unmatched)):
        return {}
    known = set(terms(f"{question} {last.name}", language))
    names = _names_in(". ".join([*ranked[:1], last.passage.title, *ranked[1:]]), language)
    names += [name.rpartition(" of ")[2] for name in names[:2] if " of " in name]
    new = [name for name in dict.fromkeys(names) if not set(terms(name, language)) <= known]
    return {name: " ".join([name, *unmatched])[:LONGEST_QUERY] for name in new[: _NAMES_TRIED[len(followed) - 1]]}


def _names_in(text: str, language: str = "") -> list[str]:
    """A text's names. Of a question, whose language is not given, the first word is none."""
    names = []
    for found in _NAME.findall(text if language else text.partition(" ")[2]):
        first, _, rest = found.partition(" ")
        name = rest if first.lower() in STOPWORDS.get(language or detect(text), ()) else found
        names.append(regex.sub(r"['’]s$", "", name))
    return [name for name in dict.fromkeys(names) if name and name.lower() not in MONTHS]


def _is_a_subject(name: str, material: Material) -> bool:
    """Whether a name has no need of a search of its own: it is in the best passage, or in no document."""
    is_absent = not set(words(name, "")).isdisjoint(material.work.absent)
    return is_absent or any(_has_all(passage, name) for passage in list(material.found)[:1])


def _has_all(passage: Shown, name: str) -> bool:
    """Whether a passage, its title or its headings have every word of a name."""
    language = detect(passage.text)
    return set(terms(name, language)) <= set(terms(passage.labelled(passage.text), language))


def _is_about(passage: Shown, text: str) -> bool:
    """Whether a text has the title of a passage's document, but for a remark in brackets or after a comma."""
    return regex.split(r" \(|, ", passage.title)[0].casefold() in text.casefold()
