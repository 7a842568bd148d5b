"""Chooses the models that a run's names stand for."""

from dataclasses import dataclass

from magallanes.models.base import Model
from magallanes.models.bounds import UNKNOWN_MODEL, prompt_bound
from magallanes.models.extractive.model import ExtractiveModel
from magallanes.search.ranking import Ranker
from magallanes.settings import EXTRACTIVE, Settings


@dataclass(frozen=True)
class Models:
    chosen: Model
    fast: Model  # for checking and compaction; the chosen one unless the person named another
    extractive: Model
    bounds: dict[str, int]  # the most tokens in a prompt, by name
    unknown: list[str]  # the names whose bound is only a safe guess


def models_named(name: str, fast_name: str | None, settings: Settings, ranker: Ranker) -> Models:
    names = dict.fromkeys([name] if name == EXTRACTIVE else [name, fast_name or name])
    models = [_model_named(name, settings, ranker) for name in names]
    listed = {name: prompt_bound(name, settings) for name in names}
    bounds = {name: bound or UNKNOWN_MODEL for name, bound in listed.items()}
    unknown = [name for name, bound in listed.items() if bound is None]
    return Models(models[0], models[-1], ExtractiveModel(ranker), {EXTRACTIVE: bounds[name]} | bounds, unknown)


def _model_named(name: str, settings: Settings, ranker: Ranker) -> Model:
    if name == EXTRACTIVE:
        return ExtractiveModel(ranker)
    from magallanes.models.chat_completions import ChatCompletionsModel  # keyless runs skip importing the SDK

    return ChatCompletionsModel(name, settings)
