"""Chooses the models that a run's names stand for."""

from collections.abc import Mapping
from dataclasses import dataclass

from magallanes.errors import InputError
from magallanes.models.base import Model
from magallanes.models.bounds import UNKNOWN_MODEL, prompt_bound
from magallanes.models.messages import Prompt, Reply
from magallanes.models.service import ServiceModel
from magallanes.search.ranking import Ranker
from magallanes.settings import EXTRACTIVE, OWN_MODEL, Settings


@dataclass(frozen=True)
class Models:
    chosen: Model
    fast: Model  # for checking and compaction; the chosen one unless the person named another
    extractive: Model
    bounds: dict[str, int]  # the most tokens in a prompt, by name
    unknown: list[str]  # the names whose bound is only a safe guess


@dataclass(frozen=True)
class _Extractive:
    """The extractive model, imported when it is first asked. Every run holds it in reserve, and it is slow to load."""

    ranker: Ranker
    name: str = EXTRACTIVE

    def reply(self, prompt: Prompt) -> Reply:
        from magallanes.models.extractive.model import decide

        return Reply.to(prompt, "", decide(prompt, self.ranker))


def models_named(
    name: str, fast_name: str | None, settings: Settings, ranker: Ranker, own: Mapping[str, Model]
) -> Models:
    """`own` holds a Python caller's models, by name."""
    extractive = _Extractive(ranker)
    at_hand = {EXTRACTIVE: extractive, **own}
    chosen = fast = at_hand.get(name) or _at_the_service(name, settings, settings.reasoning_effort)
    if name != EXTRACTIVE and fast_name and fast_name != name:
        fast = at_hand.get(fast_name) or _at_the_service(fast_name, settings, effort=None)  # it may not reason at all
    listed = {model.name: prompt_bound(model.name, settings) for model in (chosen, fast)}
    bounds = {model: bound or UNKNOWN_MODEL for model, bound in listed.items()}
    bounds.setdefault(EXTRACTIVE, bounds[name])  # it may take over the chosen model's section
    unknown = [model for model, bound in listed.items() if bound is None]
    return Models(chosen, fast, extractive, bounds, unknown)


def _at_the_service(name: str, settings: Settings, effort: str | None) -> Model:
    if name.startswith(OWN_MODEL):
        message = f"This run uses {name.removeprefix(OWN_MODEL)!r}, a LangChain model that was passed in Python."
        raise InputError(message, code="custom_model_missing")
    return ServiceModel(name, settings, effort)
