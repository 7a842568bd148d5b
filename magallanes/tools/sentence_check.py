"""What the rules allow each sentence of a draft to be: a fact, an inference or a connective.

The rules go first and cannot be overruled. A judge only chooses among the kinds that they leave, so calling a
sentence an inference never gets a figure or a name past them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import get_args

from magallanes.checking.rules import Support, novelty
from magallanes.checking.units import scales_in
from magallanes.models.forms import Ruling
from magallanes.report.citations import Evidence, Examination, in_context
from magallanes.report.copies import Cell, copied_row, is_copied_label
from magallanes.report.drafts import Sentence
from magallanes.report.layout import EMPTY_CELL, units
from magallanes.report.model import Citation, Claim, Kind
from magallanes.report.references import references, unlinked, without
from magallanes.text import clip, digest, one_line
from magallanes.tools.arithmetic_check import examine, unworked

_UNCITED = "it must cite the passages that it rests on"
_NOT_QUOTED = "code must be copied exactly from one passage"
_LONGEST_LABEL = 3  # words beside its numbers, if no judge has seen it


@dataclass(frozen=True)
class Place:
    """Where a sentence stands in its draft."""

    is_label: bool = False  # a subheading, or the head of a row or a column
    labels: str = ""  # what a judge must know of it, such as a cell's row and column
    neighbour_cites: list[str] = field(default_factory=list)  # of the nearest cited sentence in its paragraph or row
    cell: Cell | None = None  # below a table's header


@dataclass(frozen=True)
class Case:
    """A sentence with all that the rules have found."""

    sentence: Sentence  # without the references that the model made up
    place: Place
    passages: list[Citation] = field(default_factory=list)
    examination: Examination | None = None  # as a fact
    objections: dict[Kind, str] = field(default_factory=dict)  # why it cannot be of these kinds
    flaw: str = ""  # in its citations: the sentence goes back for it, even if it passes
    settled: Claim | None = None  # if the rules leave a judge nothing to decide

    @property
    def key(self) -> str:
        """What a ruling on it holds for."""
        return digest(self.place.labels, self.sentence.text, self.sentence.kind, list(map(in_context, self.passages)))

    def claim(self, ruling: Ruling | None) -> Claim:
        """The sentence as a claim, marked with what passed it or why it failed."""
        if self.settled:
            return self.settled
        if ruling is None:
            return self._unjudged()
        if ruling.verdict == "unsupported":
            return self.failed(clip(unlinked(one_line(ruling.reason)), 200).rstrip("."))
        kind: Kind = "inference" if self.sentence.kind == "inference" else ruling.verdict
        if kind == "fact" and kind in self.objections and "inference" not in self.objections:
            kind = "inference"  # it takes a figure from the brief or from an earlier working
        return self.failed(self.objections[kind]) if kind in self.objections else self.passed(kind, "judge")

    def passed(self, kind: Kind, check: str) -> Claim:
        narrowed = self.examination.citations if kind == "fact" and self.examination else self.passages
        return self._as_claim(kind=kind, check=check, citations=[] if kind == "connective" else narrowed)

    def failed(self, reason: str) -> Claim:
        """It keeps the citations that its writer gave it, and gets none from its neighbours."""
        citations = self.examination.citations if self.examination else self.passages
        reason = reason or "the passages do not say this"
        return self._as_claim(problem=reason, citations=citations if self.sentence.cites else [])

    def _unjudged(self) -> Claim:
        """Rules alone can vouch for a cited fact, and for a short label."""
        if self.sentence.kind == "fact" and self.examination:
            support = self.examination.support
            check = "quoted" if self.examination.verbatim else "rules"
            return self.passed("fact", check) if support.supported else self.failed(support.reason)
        if self.sentence.kind == "inference":
            return self.failed("no judge confirmed that it follows from the passages")
        words = [word for word in self.sentence.text.split() if not word.isdecimal()]
        if self.place.is_label and len(words) <= _LONGEST_LABEL and "connective" not in self.objections:
            return self.passed("connective", "rules")
        return self.failed(_UNCITED)

    def _as_claim(self, **outcome: object) -> Claim:
        return Claim.model_validate(self.sentence.model_dump(exclude={"cites"}) | outcome)


class Examiner:
    """Applies the rules to one draft. `background` is what the person said, which an inference may draw on."""

    def __init__(self, sentences: list[Sentence], evidence: Evidence, background: list[str]) -> None:
        self._sentences, self._evidence, self._background = sentences, evidence, background
        cited = [passage for sentence in sentences for passage in self._resolved(sentence.text, sentence.cites)]
        self._all_cited = [in_context(passage) for passage in dict.fromkeys(cited)]
        self._worked_out: list[str] = []  # the results of the sound workings so far, which later sentences may use

    def cases(self) -> list[Case]:
        return [self._case(*placed) for placed in zip(self._sentences, _places(self._sentences), strict=True)]

    def _case(self, sentence: Sentence, place: Place) -> Case:
        if sentence.starts == "code" and sentence.text:
            return self._code(Case(sentence, place))
        passages = self._resolved(sentence.text, sentence.cites or place.neighbour_cites)
        known = {reference for passage in passages for reference in references(passage.quote)}
        invented = [reference for reference in references(sentence.text) if reference not in known]
        flaw = f"{clip(invented[0], 100)} is not in the passages; cite by passage id alone" if invented else ""
        if unseen := [cite for cite in sentence.cites if not self._evidence.resolve(sentence.text, cite)]:
            flaw = f"it cites {unseen[0]}, which you were not shown"
        sentence = sentence.model_copy(update={"text": without(sentence.text, invented)})
        case = Case(sentence, place, passages, flaw=flaw)
        if sentence.text in ("", EMPTY_CELL):
            return replace(case, settled=case.passed("connective", "rules"))
        if not passages and sentence.kind != "connective":
            return replace(case, settled=case.failed(_UNCITED))
        return self._copied(case) or self._weighed(case)

    def _copied(self, case: Case) -> Case | None:
        """Settle a label that is taken from the sources or the brief, and a cell that is its source's own."""
        sentence, place = case.sentence, case.place
        if place.is_label and sentence.kind == "connective":
            is_copied = is_copied_label(sentence.text, self._all_cited + self._background)
            return replace(case, settled=case.passed("connective", "rules")) if is_copied else None
        if place.cell and sentence.kind == "fact" and (row := copied_row(sentence.text, place.cell, case.passages)):
            return replace(case, settled=replace(case, passages=[row]).passed("fact", "quoted"))
        return None

    def _weighed(self, case: Case) -> Case:
        """Settle a plain fact, and a sentence that can be of no kind. Leave the rest to a judge."""
        sentence = case.sentence
        if case.passages and sentence.kind != "inference":
            case = replace(case, examination=examine(sentence.text, case.passages, self._evidence))
        examination = case.examination
        # A cell may be true of another row, which only a judge can tell.
        if examination and sentence.cites and not case.place.labels and _is_certain(examination):
            return replace(case, settled=case.passed("fact", "quoted" if examination.verbatim else "rules"))
        case = replace(case, objections=self._objections(case))
        if len(case.objections) == len(get_args(Kind)):
            most_lenient: Kind = "inference" if sentence.cites else "connective"
            return replace(case, settled=case.failed(case.objections[most_lenient]))
        return case

    def _objections(self, case: Case) -> dict[Kind, str]:
        sentence, ranker = case.sentence, self._evidence.ranker
        objections: dict[Kind, str | None] = {"fact": _UNCITED, "inference": _UNCITED}
        if case.passages:
            premises = [in_context(passage, sentence.text) for passage in case.passages] + self._background
            text, results, flaw = unworked(sentence.text, premises + self._worked_out)
            self._worked_out += results
            objections["inference"] = flaw or novelty(text, premises + self._worked_out, ranker)
        if case.examination:
            support = case.examination.support
            is_open = support.supported or support.doubtful
            borrowed = None if sentence.cites else objections["inference"]
            objections["fact"] = borrowed if is_open else support.reason
        if sentence.kind == "connective":
            with_names = not (case.place.is_label and _is_title_case(sentence.text))
            objections["connective"] = novelty(sentence.text, self._all_cited + self._background, ranker, with_names)
        else:
            objections["connective"] = objections["inference"]
        return {kind: reason for kind, reason in objections.items() if reason}

    def _code(self, case: Case) -> Case:
        """Code that is in a passage still goes to the judge, since a part may say the opposite of the whole."""
        passage = self._evidence.quoting(case.sentence.text)
        if passage is None:
            return replace(case, settled=case.failed(_NOT_QUOTED))
        examination = Examination([passage], [in_context(passage)], Support(True, doubtful=True))
        objections: dict[Kind, str] = {"inference": _NOT_QUOTED, "connective": _NOT_QUOTED}
        return Case(case.sentence, Place(labels="quoted code"), [passage], examination, objections)

    def _resolved(self, text: str, cites: list[str]) -> list[Citation]:
        resolved = [self._evidence.resolve(text, cite) for cite in cites]
        return list(dict.fromkeys(passage for passage in resolved if passage))


def _is_certain(examination: Examination) -> bool:
    return examination.support.supported and not examination.support.doubtful


def _is_title_case(text: str) -> bool:
    """In such a label, a capital letter does not mark a name."""
    return all(not word[0].islower() for word in text.split() if len(word) > 4)


def _places(sentences: list[Sentence]) -> Iterator[Place]:
    header: list[str] = []
    for group in _rows_and_units(sentences):
        starts = group[0][0].starts
        texts = [" ".join(sentence.text for sentence in unit) for unit in group]
        header = texts if starts == "table" else header
        corner = f"; units: {header[0]}" if header and scales_in(header[0]) else ""
        everything = [sentence for unit in group for sentence in unit]
        for column, unit in enumerate(group):
            is_label = starts in ("heading", "table") or (starts == "row" and column == 0)
            labels = f"row: {texts[0]}; column: {header[column]}{corner}" if starts == "row" and column else ""
            cell = Cell(texts[0], header[column] if column else None, header[0]) if starts == "row" else None
            for sentence in unit:
                near = unit if any(other.cites for other in unit) else everything
                yield Place(is_label, labels, [] if is_label else _neighbour_cites(sentence, near), cell)


def _rows_and_units(sentences: list[Sentence]) -> list[list[list[Sentence]]]:
    """The cells of each row together, and every other unit by itself."""
    groups: list[list[list[Sentence]]] = []
    for unit in units(sentences):
        if unit[0].starts != "cell":
            groups.append([])
        groups[-1].append(unit)
    return groups


def _neighbour_cites(sentence: Sentence, others: list[Sentence]) -> list[str]:
    """What the cited sentences before and after it cite. Writers often cite once for two sentences."""
    position = next(position for position, other in enumerate(others) if other is sentence)
    after = next((other.cites for other in others[position:] if other.cites), [])
    before = next((other.cites for other in reversed(others[:position]) if other.cites), [])
    return list(dict.fromkeys(after + before))
