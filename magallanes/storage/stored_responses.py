"""The ids of the responses that a provider keeps, so that it can be asked to delete them."""

from magallanes.storage.database import Database


class StoredResponses:
    def __init__(self, db: Database) -> None:
        self.db = db

    def add(self, service: str, response_id: str, request_id: int) -> None:
        """Note the response to a request in the inbox. If that was called off meanwhile, it is unwanted at once."""
        sql = """INSERT INTO stored_responses (service, id, thread_id)
                 VALUES (%s, %s, (SELECT thread_id FROM inbox WHERE id = %s)) ON CONFLICT DO NOTHING"""
        self.db.execute(sql, service, response_id, request_id)

    def give_up(self, thread_id: str) -> None:
        """Mark a run's responses as unwanted. Deleting the run does so too."""
        self.db.execute("UPDATE stored_responses SET thread_id = NULL WHERE thread_id = %s", thread_id)

    def unwanted(self, service: str | None = None) -> list[str]:
        sql = "SELECT id FROM stored_responses WHERE thread_id IS NULL AND service = coalesce(%s, service)"
        return self.db.column(sql, service)

    def remove(self, service: str, response_ids: list[str]) -> None:
        self.db.execute("DELETE FROM stored_responses WHERE service = %s AND id = ANY(%s)", service, response_ids)
