"""Serve chat completions that you write yourself, on a free loopback port, and print the base URL.

Each request is written to DIR/N.request.json, and answered with DIR/N.reply.json once that exists. A reply is an
assistant message, such as {"tool_calls": [{"name": "buscar", "arguments": {"query": "cloves"}}]}.
"""

import argparse
import json
import sys
import threading
import time
from itertools import count
from pathlib import Path

from labs.stand_ins.model_server import serve
from magallanes.files import write_atomically
from magallanes.text import Json

_POLL = 0.05  # seconds


class ByHand:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._lock = folder, threading.Lock()
        used = [file.name.partition(".")[0] for file in folder.glob("*.request.json")]
        self._numbers = count(max((int(number) for number in used if number.isdecimal()), default=0) + 1)

    def __call__(self, body: Json) -> Json:
        with self._lock:
            number = next(self._numbers)
        request = self._folder / f"{number}.request.json"
        write_atomically(request, json.dumps(body, ensure_ascii=False, indent=2).encode())
        print(f"Waiting for a reply to {request}", file=sys.stderr, flush=True)
        return _wait_for(self._folder / f"{number}.reply.json")


def _wait_for(file: Path) -> Json:
    """Wait until the file holds a reply. What is wrong with one is said once, and it can be saved again."""
    complaint = ""
    while True:
        try:
            return _as_message(json.loads(file.read_bytes()))
        except FileNotFoundError:
            pass
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            if complaint != repr(error):
                complaint = repr(error)
                print(f"{file} is not a reply yet: {complaint}. See --help for its form.", file=sys.stderr, flush=True)
        time.sleep(_POLL)


def _as_message(reply: Json) -> Json:
    """The assistant message in a reply, which may also be a whole completion, or a single call."""
    if "choices" in reply:
        reply = reply["choices"][0]["message"]
    if "name" in reply and "arguments" in reply:
        reply = {"tool_calls": [reply]}
    calls = [_as_call(call, position) for position, call in enumerate(reply.get("tool_calls") or [], 1)]
    if not calls and "content" not in reply:
        raise ValueError("it has neither content nor tool_calls")
    return reply | {"tool_calls": calls} if calls else reply


def _as_call(call: Json, position: int) -> Json:
    """A call in full, from one that may lack its id and its `function` wrapper, or have an object as arguments."""
    function = call.get("function", call)
    arguments = function["arguments"]
    encoded = {
        "name": function["name"],
        "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
    }
    others = call if "function" in call else {}
    return {"id": f"call_{position}", "type": "function"} | others | {"function": encoded}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m labs.stand_ins.by_hand", description=__doc__)
    parser.add_argument("folder", metavar="DIR", type=Path)
    try:
        brain = ByHand(parser.parse_args().folder)
    except OSError as error:
        parser.error(f"cannot use that folder: {error.strerror}")
    serve(brain)
