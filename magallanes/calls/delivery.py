"""Sends one paid request and commits its reply. The relay does this, or the run itself when it has none."""

import json
import re
from dataclasses import dataclass, replace

import httpx

from magallanes.calls.http import NoReplyError, Reply, send_to_service
from magallanes.storage.database import Database
from magallanes.storage.inbox import Inbox, request_lock
from magallanes.storage.stored_responses import StoredResponses

RESPONSE_ID = re.compile(r"\w[\w=+:-]*")  # safe in a path
GATEWAY_TIMEOUTS = (504, 524)  # the model behind the gateway may work on, and bill


@dataclass(frozen=True)
class Delivery:
    id: int  # of its row in the inbox
    request: httpx.Request
    seconds: float
    stored_by: str | None = None  # the service, if it is asked to keep the response


def deliver(db: Database, delivery: Delivery) -> Reply:
    """Fill the request's row with a reply, or delete it if the request cost nothing, or else leave it as lost."""
    inbox = Inbox(db)
    with db.exclusive(request_lock(delivery.id)):
        if not inbox.get(delivery.id):  # a cancel or a later attempt came first
            raise NoReplyError("the request was called off", was_sent=False)
        try:
            reply = send_to_service(delivery.request, delivery.seconds)
        except NoReplyError as error:
            if not error.was_sent:
                inbox.delete(delivery.id)
            raise
        if reply.status == 200 and (answer := json_in(reply)) is not None:
            return replace(reply, body=_commit(db, delivery, db.mask(answer)).encode())
        if reply.status not in GATEWAY_TIMEOUTS:
            inbox.delete(delivery.id)
        return reply


def json_in(reply: Reply) -> object:
    """A reply's JSON, or None if it is something else."""
    try:
        return json.loads(reply.body, strict=False)
    except (ValueError, RecursionError):
        return None


def _commit(db: Database, delivery: Delivery, answer: object) -> str:
    body = json.dumps(answer)
    response_id = str(answer.get("id") or "") if isinstance(answer, dict) else ""
    if delivery.stored_by and RESPONSE_ID.fullmatch(response_id):
        with db.transaction():
            Inbox(db).fill(delivery.id, body)
            StoredResponses(db).add(delivery.stored_by, response_id, delivery.id)
    else:
        Inbox(db).fill(delivery.id, body)
    return body
