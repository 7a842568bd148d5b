"""A prompt as the log stores it: masked, with its tools and results stored once however many prompts repeat them."""

import json
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from magallanes.masking import Masker
from magallanes.storage.artifacts import pack, pack_encoded, pack_whole
from magallanes.text import Json, to_json

_REMEMBERED = 512  # messages


class _Packed(NamedTuple):
    value: Json
    texts: dict[str, str]  # those that it refers to, by hash


class PromptPacker:
    """A prompt mostly extends the one before, so each message is masked and packed only once."""

    def __init__(self, mask: Masker) -> None:
        self._mask = mask
        self._message = lru_cache(_REMEMBERED)(self._pack_message)
        self._tools = lru_cache(self._pack_tools)

    def pack(self, prompt: Json, texts: dict[str, str]) -> Json:
        """The prompt with references in place of its long parts, which are added to `texts`."""
        messages = [self._message(sent["content"], to_json(sent | {"content": None})) for sent in prompt["messages"]]
        tools = self._tools(to_json(prompt["tools"]))
        for part in [*messages, tools]:
            texts.update(part.texts)
        return {"messages": [message.value for message in messages], "tools": tools.value}

    def _pack_message(self, content: str, rest: str) -> _Packed:
        """`rest` is the message's JSON without its content, which is long and would be slow to encode."""
        message, texts = self._mask(json.loads(rest) | {"content": content}), dict[str, str]()
        if message["role"] == "tool":
            with suppress(ValueError):  # masking may have broken the JSON
                return _Packed(message | {"content": pack_encoded(message["content"], texts)}, texts)
        return _Packed(pack(message, texts), texts)

    def _pack_tools(self, encoded: str) -> _Packed:
        texts: dict[str, str] = {}
        return _Packed(pack_whole(self._mask(json.loads(encoded)), texts), texts)
