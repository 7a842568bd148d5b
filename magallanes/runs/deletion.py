"""Deletes what an assignment owns. Its threads share their notes and ledger, so they go together."""

from magallanes.graph.notes import conversation_namespace, notes_namespace
from magallanes.search.index import Index
from magallanes.sources.library import unindex_pages
from magallanes.storage import owner_data
from magallanes.storage.database import Database
from magallanes.storage.runs import Runs
from magallanes.storage.stored_responses import StoredResponses


def delete_work(db: Database, assignment: str) -> int:
    """Delete all but the runs' rows, their reports and the pages that those cite. Returns the bytes freed."""
    freed = owner_data.delete_namespace(db, notes_namespace(assignment))
    freed += owner_data.delete_from(db, ["ledger", "artifacts", "searches", "inbox"], assignment)
    for run in Runs(db).all(assignment):
        freed += owner_data.delete_namespace(db, conversation_namespace(run.thread_id))
        freed += owner_data.delete_history(db, run)
        StoredResponses(db).give_up(run.thread_id)
    return freed


def delete_assignment(db: Database, assignment: str) -> int:
    """Delete it whole, with the indexed copies of the pages that no other reads. Returns the bytes freed."""
    unindex_pages(Index(db), assignment)
    freed = delete_work(db, assignment)
    freed += sum(owner_data.delete_reports(db, run) for run in Runs(db).all(assignment))
    return freed + owner_data.delete_from(db, owner_data.scoped_tables(db, "assignment"), assignment)
