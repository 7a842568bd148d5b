"""What a section has to choose from, ranked for its goal."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import regex

from magallanes.models.extractive.goal import LIST, Goal
from magallanes.models.extractive.quotes import Quote
from magallanes.models.extractive.scoring import Query, Scored, Scorer, best_first
from magallanes.models.extractive.wording import FACETS, Facet, Wording, wording
from magallanes.models.extractive.work import Shown, Work
from magallanes.models.tasks import SectionTask
from magallanes.report.drafts import parse
from magallanes.search.ranking import Ranker
from magallanes.search.rows import STEP, Row
from magallanes.search.sentences import without_ticks
from magallanes.text import one_line

AROUND = 4  # passages on each side of the best ones, which are read and ranked too

_LONG_FORM = 150  # words, from which even a question gets an account
_ANSWER_WORDS, _FIGURES_WORDS, _LIST_WORDS, _ACCOUNT_WORDS = 110, 300, 400, 600  # unless the plan gives a length
_FOR_AN_ANSWER, _FOR_AN_ACCOUNT, _FOR_A_TOPIC = 10, 14, 32  # passages that the reranker reads
_WORDS_A_PASSAGE = 40  # and one more for every so many words of an account
_LOOKED_INTO = 4  # passages whose sentences are ranked for an answer
_PLACE = regex.compile(
    r"(?i)\b(?:(?:shown|given|found|stated|provided|reported|listed|items|information|details|look|figures) "
    r"(?:with)?in|according to|using(?: only)?|based on|refer(?:ring)? to|según) (?:the|el|la) ([^.:,;?]{4,80})"
)


@dataclass(frozen=True)
class Material:
    """One turn's view of a section. Each ranking is worked out when it is first needed."""

    task: SectionTask
    work: Work
    ranker: Ranker

    @cached_property
    def goal(self) -> Goal:
        return Goal(self.task.your_section.goal)

    @property
    def wording(self) -> Wording:
        return wording(self.task.language)

    @property
    def words(self) -> int:
        """The most that the section may quote."""
        if self.task.your_section.words:
            return self.task.your_section.words
        if self.goal.needs_working_out or self.directions:
            return _FIGURES_WORDS
        if self.goal.wants_timeline or self.goal.comparison:
            return _ACCOUNT_WORDS
        return _LIST_WORDS if self.wants_list else _ANSWER_WORDS

    @property
    def is_long(self) -> bool:
        """Whether the section is an account of something, and not the answer to a question."""
        goal, asked = self.goal, self.task.your_section.words or 0
        is_aspect = not goal.focus.endswith("?") and asked >= (1 if goal.subject else _LONG_FORM)
        return is_aspect or goal.needs_working_out or goal.wants_timeline or bool(goal.comparison or self.directions)

    @property
    def wants_list(self) -> bool:
        """Whether the goal asks for a list, or the rest of a brief that has no other."""
        asking = self.task.brief if self._is_whole_brief else ""
        return self.goal.wants_list or any(map(LIST.search, regex.split(r"[.?!] +", asking)))

    @property
    def facet(self) -> Facet | None:
        """The side of a topic that the section tells, if it is one."""
        return FACETS.get(self.goal.focus) if self.goal.subject else None

    @cached_property
    def directions(self) -> list[str]:
        """Where a brief with one question says to look, as in "use the figures in the balance sheet"."""
        return _PLACE.findall(self.task.brief)[:2] if self._is_whole_brief and self.goal.is_question else []

    @property
    def _is_whole_brief(self) -> bool:
        return not (self.task.other_sections or self.task.finished_sections or self.task.conversation)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.ranker, self.work, self.goal.query, self.directions)

    @cached_property
    def query(self) -> Query:
        goal = self.goal
        if self.facet:
            return self.scorer.query(goal.subject)
        if goal.comparison and goal.subject:
            return self.scorer.query(goal.focus, goal.comparison.subject)
        return self.scorer.query(goal.without_form, goal.subject if goal.without_form != goal.subject else "")

    @property
    def _depth(self) -> int:
        """How many passages the reranker reads."""
        if not self.is_long:
            return _FOR_AN_ANSWER
        return (_FOR_A_TOPIC if self.facet else _FOR_AN_ACCOUNT) + self.words // _WORDS_A_PASSAGE

    @property
    def anchors(self) -> int:
        """How many of the best passages are read around."""
        return 3 if self.is_long else 1

    @cached_property
    def leading(self) -> dict[Shown, float]:
        """The best of the passages that were found, best first."""
        return self.scorer.passages(self.query, filter(self._belongs, self.work.found), self._depth)

    @cached_property
    def found(self) -> dict[Shown, float]:
        """The leading passages that no other section has."""
        return {passage: score for passage, score in self.leading.items() if self.is_free(passage)}

    @cached_property
    def passages(self) -> dict[Shown, float]:
        """The found passages and the neighbours of the best, which share their credit. Best first."""
        scores = dict(self.found)
        for anchor, credit in islice(self.leading.items(), self.anchors):
            around = [self.work.after(anchor, steps) for steps in range(-AROUND, AROUND + 1) if steps]
            near = [passage for passage in around if passage and passage.is_under(anchor)]
            for passage, own in self.scorer.passages(self.query, filter(self.is_free, near), AROUND).items():
                scores[passage] = max(scores.get(passage, own), (own + credit) / 2 - 1)
        return best_first(scores)

    @cached_property
    def ranked(self) -> list[Scored]:
        """The quotes of the best passages, best first."""
        return self.scorer.quotes(self.query, dict(islice(self.found.items(), _LOOKED_INTO)))

    def is_taken(self, quote: Quote) -> bool:
        """Whether an earlier section has this sentence or this row."""
        text = Row.parse(quote.text).label if quote.role == "row" else quote.text
        cites = self._earlier.get(one_line(without_ticks(text)))
        return cites is not None and (quote.role != "row" or quote.passage.id in cites)

    def is_free(self, passage: Shown) -> bool:
        """Whether a passage is no other section's. What is left of a quoted paragraph would read as scraps."""
        is_quoted = passage.kind != "table" and any(passage.id in cites for cites in self._earlier.values())
        return self._belongs(passage) and not is_quoted

    def _belongs(self, passage: Shown) -> bool:
        """Whether a passage is on this section's subject, and need not wait for a later section.

        Results and limits wait for their facets, and a row for the section that is named after it.
        """
        results, limits = self.wording.facets.results, self.wording.facets.limits
        is_for_later = self.facet and not self.facet.signs
        if is_for_later and (results.signs_in(passage.last_heading) or limits.signs_in(passage.heading)):
            return False
        is_of_one_subject = self.is_long and (not self.goal.comparison or self.goal.comparison.subject)
        if is_of_one_subject and self.scorer.scope.is_about_another(passage):
            return False
        label = Row.parse(passage.text).label.rpartition(STEP)[2] if passage.kind == "table" else ""
        return label.casefold() not in self._other_titles

    @cached_property
    def _other_titles(self) -> set[str]:
        return {title.casefold() for title in self.task.other_sections or []}

    @cached_property
    def _earlier(self) -> dict[str, set[str]]:
        """The sentences of the finished sections, each with the passages that it cites."""
        sentences: dict[str, set[str]] = {}
        for section in self.task.finished_sections or []:
            for sentence in parse(section.text).sentences:
                sentences.setdefault(one_line(sentence.text), set()).update(sentence.cites)
        return sentences
