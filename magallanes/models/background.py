"""Background responses: the provider works on while nobody is connected, and keeps the result under an id."""

import time
from contextlib import suppress

from magallanes.calls.delivery import RESPONSE_ID, json_in
from magallanes.calls.http import LateError, NoReplyError, Reply, send_to_service
from magallanes.calls.paid import Sender
from magallanes.models.endpoint import Endpoint
from magallanes.text import Json

_QUICK = 30  # seconds for a request that needs no model
_SHORTEST_WAIT, _LONGEST_WAIT = 0.1, 2.0  # seconds between polls
_GONE = 404


def is_pending(answer: object) -> bool:
    if not (isinstance(answer, dict) and RESPONSE_ID.fullmatch(str(answer.get("id") or ""))):
        return False
    return answer.get("status") in ("queued", "in_progress")


def poll(endpoint: Endpoint, pending: Json, sender: Sender, seconds: float) -> Reply:
    """Ask for a response until it has ended, or the service fails. Polls grow rarer, so they add a tenth at most."""
    began = time.monotonic()
    while (waited := time.monotonic() - began) < seconds:
        sender.sleep(min(max(waited / 10, _SHORTEST_WAIT), _LONGEST_WAIT))
        try:
            reply = send_to_service(endpoint.request("GET", f"responses/{pending['id']}"), _QUICK)
        except NoReplyError as error:
            raise NoReplyError(str(error), was_sent=False) from None  # the response is not lost with a poll
        if not is_pending(json_in(reply)):
            return reply
    delete(endpoint, pending["id"])  # or else a response that is stuck would hold up every resume
    sender.lose()
    raise LateError("it did not answer in time")


def delete(endpoint: Endpoint, response_id: str) -> bool:
    """Stop a response if it is still being made, and have the provider delete it. Returns whether it is gone."""
    with suppress(NoReplyError):
        send_to_service(endpoint.request("POST", f"responses/{response_id}/cancel", {}), _QUICK)
        status = send_to_service(endpoint.request("DELETE", f"responses/{response_id}"), _QUICK).status
        return status < 300 or status == _GONE
    return False
