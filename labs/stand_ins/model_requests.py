"""What the stand-in records of a request for a reply."""

import hashlib
import json
import math
from dataclasses import dataclass
from email.message import Message
from typing import Self
from urllib.parse import urlsplit

from labs.stand_ins.model_rules import Json
from labs.stand_ins.responses_input import as_chat, text_of

_MALFORMED = (KeyError, TypeError, AttributeError)  # such a request is recorded before the rules refuse it


@dataclass
class Request:
    """One request. `status` is set just before its reply is written and `answered` just after.

    A background request's reply is its finished result, when that is first collected. If it failed, `status` is the
    fault's.
    """

    body: Json  # in chat form
    key: str  # the same for the same prompt
    prompt_tokens: int
    received: float
    sent: Json  # the body as it arrived
    path: str  # with its query
    headers: Message
    answered: float | None = None
    status: int | None = None
    billed: int = 0  # tokens, whether or not the client stayed for the reply

    @classmethod
    def of(cls, sent: Json, path: str, headers: Message, received: float) -> Self:
        body = sent
        try:
            body = sent if _is_chat(path) else as_chat(sent)
            prompt: object = [[_essence(message) for message in body["messages"]], body.get("tools")]
        except _MALFORMED:
            prompt = sent
        key = hashlib.sha256(json.dumps(prompt, sort_keys=True).encode()).hexdigest()
        return cls(body, key, tokens([body.get("messages"), body.get("tools")]), received, sent, path, headers)

    @property
    def is_chat(self) -> bool:
        return _is_chat(self.path)


def tokens(value: object) -> int:
    return math.ceil(len(json.dumps(value, ensure_ascii=False, separators=(",", ":"))) / 4)


def _is_chat(path: str) -> bool:
    return urlsplit(path).path.endswith("/chat/completions")


def _essence(message: Json) -> list[object]:
    """A message without the ids, signatures and reasoning that a provider makes anew for each reply."""
    calls = [[call["function"]["name"], call["function"]["arguments"]] for call in message.get("tool_calls") or ()]
    return [message["role"], text_of(message.get("content")), calls]
