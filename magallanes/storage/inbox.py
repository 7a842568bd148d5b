"""The table of paid requests that are under way, or whose replies wait to be collected.

A row is opened before its request is sent, and whoever sends it holds the row's lock. So a row with neither a reply
nor a lock's holder is a request that was lost, and may have been billed. Deleting a row calls its request off.
"""

from dataclasses import dataclass

from magallanes.storage.database import Database

_COLUMNS = "id, call, part, model, prompt, allowance, body"


@dataclass(frozen=True)
class PaidRequest:
    id: int
    call: str  # the ledger's key
    part: str  # tells apart the requests of one call
    model: str | None  # None for a search
    prompt: int  # estimated tokens
    allowance: int  # the most tokens in its reply
    body: str | None  # of its reply


def request_lock(request_id: int) -> str:
    return f"request {request_id}"


class Inbox:
    def __init__(self, db: Database) -> None:
        self.db = db

    def open(self, thread_id: str, call: str, part: str, model: str | None, prompt: int, allowance: int) -> PaidRequest:
        sql = f"""INSERT INTO inbox (assignment, thread_id, call, part, model, prompt, allowance)
                  SELECT assignment, thread_id, %s, %s, %s, %s, %s FROM runs WHERE thread_id = %s
                  RETURNING {_COLUMNS}"""
        return PaidRequest(**self.db.rows(sql, call, part, model, prompt, allowance, thread_id)[0])

    def get(self, request_id: int) -> PaidRequest | None:
        return next(iter(self._select("id = %s", request_id)), None)

    def find(self, assignment: str, call: str, part: str) -> PaidRequest | None:
        return next(iter(self._select("(assignment, call, part) = (%s, %s, %s)", assignment, call, part)), None)

    def calls(self, assignment: str) -> set[str]:
        return set(self.db.column("SELECT call FROM inbox WHERE assignment = %s", assignment))

    def of_models(self, assignment: str) -> list[PaidRequest]:
        return self._select("assignment = %s AND model IS NOT NULL", assignment)

    def count_recoverable(self, assignment: str) -> int:
        """How many calls have a reply here, or a request that is still under way."""
        requests = self._select("assignment = %s", assignment)
        under_way = self.db.holders([request_lock(request.id) for request in requests if request.body is None])
        return len({request.call for request in requests if request.body or request_lock(request.id) in under_way})

    def ids(self) -> set[int]:
        return set(self.db.column("SELECT id FROM inbox"))

    def fill(self, request_id: int, body: str) -> None:
        self.db.execute("UPDATE inbox SET body = %s WHERE id = %s", body, request_id)

    def delete(self, request_id: int) -> None:
        self.db.execute("DELETE FROM inbox WHERE id = %s", request_id)

    def delete_of_call(self, assignment: str, call: str) -> None:
        self.db.execute("DELETE FROM inbox WHERE assignment = %s AND call = %s", assignment, call)

    def delete_of_run(self, thread_id: str) -> None:
        self.db.execute("DELETE FROM inbox WHERE thread_id = %s", thread_id)

    def _select(self, condition: str, *params: object) -> list[PaidRequest]:
        return [PaidRequest(**row) for row in self.db.rows(f"SELECT {_COLUMNS} FROM inbox WHERE {condition}", *params)]
