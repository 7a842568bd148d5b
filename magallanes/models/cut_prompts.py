"""Notices a prompt that the service cut without saying so, as Ollama does. The only sign is its count of tokens."""

import re

from magallanes.calls.call import Usage
from magallanes.models.messages import Prompt
from magallanes.text import Json, json_bytes

# Tokenizers split a text about like this before they split it further, so each piece is at least one token.
_PIECE = re.compile(r"[^\w\s]?[^\W\d]+|\d{1,3}|[^\w\s]+")
_MOST_CHARACTERS = 4.5  # in a token, on average
_MARGIN = 0.9
_FEWEST = 256  # tokens that any cut leaves
_WINDOWS = [2048, 4096, 8192, 16_384, 32_768]


class CutPrompts:
    def __init__(self, is_own_server: bool) -> None:
        self._is_own_server = is_own_server  # where a false alarm costs no money
        self._last: dict[int, tuple[int, int]] = {}  # by a transcript's opening: its messages, and their count
        self._largest = 0  # count of a whole prompt: the window is no smaller

    def was_cut(self, prompt: Prompt, usage: Usage) -> bool:
        """Whether fewer tokens were counted than the prompt must have, by its text or by the one that it extends."""
        is_round = usage.input % 100 == 0 and not self._largest  # a service that counts hits one now and then
        is_made_up = usage.input < _FEWEST or is_round  # by a proxy or a mock that does not count
        windows = [window for window in _WINDOWS if self._largest <= window < prompt.size]
        if is_made_up or usage.cached or prompt.size <= _WINDOWS[0]:
            return False
        if self._is_own_server and usage.input in windows:  # one message that is too long is cut to the token
            return True
        messages, opening = prompt.logged["messages"], hash(json_bytes([prompt.opening, prompt.logged["tools"]]))
        texts = [_text_of(messages), " ".join(tool.description for tool in prompt.tools)]
        is_ample = usage.input >= sum(map(_fewest_by_length, texts))  # so the slow count of pieces cannot matter
        least = 0 if is_ample else sum(map(_fewest_tokens, texts))
        length, counted = self._last.get(opening, (len(messages), 0))
        added = messages[length:]
        # A user's message makes some templates drop the earlier reasoning, so the count may rightly fall.
        only_grew = added and all(message["role"] != "user" for message in added)
        if only_grew and any(usage.input < window for window in windows):
            least = max(least, counted + _fewest_tokens(_text_of(added)))
        if usage.input >= least:
            self._last[opening] = len(messages), usage.input
            self._largest = max(self._largest, usage.input)
        return usage.input < least


def _text_of(messages: list[Json]) -> str:
    texts = [message["content"] for message in messages]
    texts += [call["function"]["arguments"] for message in messages for call in message.get("tool_calls", [])]
    return " ".join(texts)


def _fewest_by_length(text: str) -> int:
    return int(len(text) / _MOST_CHARACTERS * _MARGIN)


def _fewest_tokens(text: str) -> int:
    return min(int(len(_PIECE.findall(text)) * _MARGIN), _fewest_by_length(text))
