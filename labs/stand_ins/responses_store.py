"""The responses that the stand-in keeps, and what retrieving, cancelling and deleting one does."""

import threading

from labs.stand_ins.model_requests import Request
from labs.stand_ins.model_rules import Fault, Json, Raw, invalid
from labs.stand_ins.responses_output import failed, finished


class ResponseStore:
    def __init__(self) -> None:
        self.responses: dict[str, Json] = {}
        self._requests: dict[str, Request] = {}  # of the background responses
        self._failures: dict[str, Fault | Raw] = {}
        self._lock = threading.Lock()

    def has_item(self, item_id: str) -> bool:
        response = self.responses.get(f"resp_{item_id.partition('_')[2]}")
        return response is not None and any(item["id"] == item_id for item in response["output"])

    def begin(self, response: Json, request: Request) -> None:
        self._requests[response["id"]] = request
        self.responses[response["id"]] = response | {"status": "in_progress"}

    def finish(self, response_id: str, reply: Json | Fault | Raw) -> None:
        """Keep a background response's outcome, unless it was cancelled or deleted meanwhile."""
        with self._lock:
            response = self.responses.get(response_id)
            if response is None or response["status"] != "in_progress":
                return
            if isinstance(reply, dict):
                response = finished(response, reply, self._requests[response_id].key, is_encrypted=False)
            else:
                self._failures[response_id] = reply
                response = failed(response, reply if isinstance(reply, Fault) else Fault(reply.status))
            self.responses[response_id] = response

    def retrieve(self, response_id: str, query: str) -> tuple[Json | Fault | Raw, Request | None, int | None]:
        """The answer to a poll. If it is a background request's outcome, also that request and the outcome's status."""
        response = self.responses.get(response_id)
        if response is None:
            return _not_found(response_id), None, None
        if "reasoning.encrypted_content" in query:
            return invalid("include", "encrypted content cannot be requested for persisted responses."), None, None
        if response["status"] in ("in_progress", "cancelled"):
            return response, None, None
        failure = self._failures.get(response_id)
        answer = failure if isinstance(failure, Raw) else response
        return answer, self._requests.get(response_id), failure.status if failure else 200

    def cancel(self, response_id: str) -> Json | Fault:
        with self._lock:
            response = self.responses.get(response_id)
            if response is None:
                return _not_found(response_id)
            if not response["background"]:
                return Fault(400, "Only responses created with background=true can be cancelled.")
            if response["status"] not in ("in_progress", "cancelled"):
                return Fault(400, f"Cannot cancel a {response['status']} response.")
            self.responses[response_id] = response = response | {"status": "cancelled"}
            return response

    def delete(self, response_id: str) -> Json | Fault:
        with self._lock:
            if self.responses.pop(response_id, None) is None:
                return _not_found(response_id)
        return {"id": response_id, "object": "response.deleted", "deleted": True}


def _not_found(response_id: str) -> Fault:
    return Fault(404, f"Response with id '{response_id}' not found.")
