"""What a provider would bill for a run's requests, if it keeps every prompt in its cache."""

import hashlib
import json
from collections.abc import Iterator, Sequence

from labs.stand_ins.model_requests import Request, tokens

_SENT, _CACHED, _RECEIVED = 1.25, 0.125, 10.0  # US dollars for a million tokens
_SHORTEST_CACHED = 1024  # tokens


def dollars(requests: Sequence[Request]) -> float:
    """A request's cached part is its longest beginning, in whole messages, that an earlier request had too."""
    seen: set[bytes] = set()
    total = 0.0
    for request in requests:
        beginnings = dict(_beginnings(request))
        cached = max((size for key, size in beginnings.items() if key in seen and size >= _SHORTEST_CACHED), default=0)
        cached = min(cached, request.prompt_tokens)
        received = request.billed - request.prompt_tokens
        total += (request.prompt_tokens - cached) * _SENT + cached * _CACHED + received * _RECEIVED
        seen.update(beginnings)
    return total / 1e6


def _beginnings(request: Request) -> Iterator[tuple[bytes, int]]:
    """A hash and a size for the tools alone, then with the first message, and so on."""
    so_far, size = hashlib.sha256(), 0
    for part in [request.body.get("tools"), *request.body["messages"]]:
        so_far.update(json.dumps(part).encode())
        size += tokens(part)
        yield so_far.digest(), size
