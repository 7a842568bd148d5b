"""The extractive model's reading of feedback: each sentence adds a section, or drops or changes those it names."""

import regex

from magallanes.search.language import detect
from magallanes.search.passages import sentences
from magallanes.search.terms import terms
from magallanes.text import Json, one_line

_PLEASE = r"^(?:(?:please|also|and|por favor|también|y),? )*"
_DROPS = "drop|remove|delete|skip|omit|leave out|quita|elimina|borra|omite"
_ADDS = "add|include|cover|añade|agrega|incluye"
_DROP = regex.compile(
    rf"{_PLEASE}(?:{_DROPS})\b(?!.* (?:from|del) (?:the )?sec)",
    regex.I,
)
_ADD = regex.compile(
    rf"{_PLEASE}(?:{_ADDS})\b:?"
    r"(?: (?:an?|one|una?) (?:new |nueva )?(?:section|question|sección|pregunta)\b:?"
    r"| (?:one|una)(?= (?:on|about|sobre) ))?(?: (?:on|about|sobre)\b)?\s*",
    regex.I,
)
_NEXT_WISH = regex.compile(rf"[,;]? (?:and|but|then|y|pero) (?=(?:{_DROPS}|{_ADDS})\b)|; ", regex.I)
_NUMBERS = regex.compile(
    r"\b(?:sections?|questions?|secci(?:ón|ones)|preguntas?) (\d{1,3})(?:(?:,| and| y) (\d{1,3}))*\b:?", regex.I
)
_FILLER = regex.compile(
    r"\b(?:please|redo|rewrite|expand|(?:say |tell me )?more(?: details?)?(?: on| about)?|(?:the )?section"
    r"|rehaz|amplía|(?:di )?más(?: sobre)?|(?:la )?sección)\b",
    regex.I,
)


def revision(task: Json) -> Json:
    sections, language = task["sections"], detect(task["brief"])
    goals: dict[int, str] = {}
    drop, add = set[int](), list[Json]()
    lines = _NEXT_WISH.sub("\n", task["feedback"]).splitlines()
    for sentence in (it for line in lines for it in sentences(one_line(line), language)):
        numbers = {int(n) for it in _NUMBERS.finditer(sentence) for n in it.captures(1) + it.captures(2)}
        wish = one_line(_FILLER.sub("", _NUMBERS.sub("", _ADD.sub("", sentence)))).strip(" .,:")
        named = [it for it in sections if it["number"] in numbers] if numbers else _about(wish, sections, language)
        if _DROP.match(sentence):
            drop |= {it["number"] for it in named}
        elif wish and not numbers and (_ADD.match(sentence) or sentence.endswith("?")):
            add.append({"title": wish[:1].upper() + wish[1:]})
        elif wish:
            for it in named:
                asks = wish.endswith("?")
                goals[it["number"]] = wish if asks else f"{goals.get(it['number'], it['goal'])} {wish}"
    change = [{"number": number, "goal": goal} for number, goal in goals.items()]
    return {"change": change, "drop": sorted(drop) if add or len(drop) < len(sections) else [], "add": add}


def _about(wish: str, sections: list[Json], language: str) -> list[Json]:
    """The sections that share the most words with a wish, leaving aside words that all of several have."""
    words = [set(terms(f"{it['title']} {it['goal']}", language)) for it in sections]
    wanted = set(terms(wish, language)) - (set.intersection(*words) if len(words) > 1 else set())
    shared = [len(wanted & it) for it in words]
    return [it for it, count in zip(sections, shared, strict=True) if count and count == max(shared)]
