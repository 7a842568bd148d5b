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
    efforts = {name: settings.reasoning_effort}  # the fast model may not reason at all
    names = dict.fromkeys([name] if name == EXTRACTIVE else [name, fast_name or name])
    models = [at_hand.get(name) or _at_the_service(name, settings, efforts.get(name)) for name in names]
    listed = {name: prompt_bound(name, settings) for name in names}
    bounds = {name: bound or UNKNOWN_MODEL for name, bound in listed.items()}
    unknown = [name for name, bound in listed.items() if bound is None]
    return Models(models[0], models[-1], extractive, {EXTRACTIVE: bounds[name]} | bounds, unknown)


def _at_the_service(name: str, settings: Settings, effort: str | None) -> Model:
    if name.startswith(OWN_MODEL):
        message = f"This run uses {name.removeprefix(OWN_MODEL)!r}, a LangChain model that was passed in Python."
        raise InputError(message, code="custom_model_missing")
    return ServiceModel(name, settings, effort)
