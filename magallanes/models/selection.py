"""Chooses the model that a name stands for."""

from magallanes.models.base import Model
from magallanes.models.extractive.model import ExtractiveModel
from magallanes.search.ranking import Ranker
from magallanes.settings import EXTRACTIVE, Settings


def model_named(name: str, settings: Settings, ranker: Ranker) -> Model:
    if name == EXTRACTIVE:
        return ExtractiveModel(ranker)
    from magallanes.models.chat_completions import ChatCompletionsModel  # keyless runs skip importing the SDK

    return ChatCompletionsModel(name, settings)
