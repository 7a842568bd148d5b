"""The rows that an assignment owns. Its threads share their notes and ledger, so they go together."""

from magallanes.search.index import Index
from magallanes.storage import owner_data
from magallanes.storage.database import Database
from magallanes.storage.runs import Runs
from magallanes.text import digest


def delete_work(db: Database, assignment: str) -> int:
    """Delete all but the runs' rows, their reports and the pages that those cite. Returns the bytes freed."""
    doomed = [(owner_data.NAMESPACE, f"notes.{assignment}")]
    doomed += [(f"{table} WHERE assignment = %s", assignment) for table in ("ledger", "artifacts", "searches")]
    for run in Runs(db).all(assignment):
        doomed.append((owner_data.NAMESPACE, f"conversation.{digest(run.thread_id)}"))
        doomed += [(f"{table} WHERE thread_id = %s", run.checkpoint_thread) for table in owner_data.SAVER]
        doomed += [(f"{table} WHERE thread_id = %s", run.thread_id) for table in ("events", "sent_spans")]
    return sum(owner_data.delete(db, rows, key) for rows, key in doomed)


def delete_assignment(index: Index, assignment: str) -> int:
    """Delete it whole, with the indexed copies of the pages that no other reads. Returns the bytes freed."""
    db = index.db
    for page in db.column("SELECT sha256 FROM pages GROUP BY sha256 HAVING bool_and(assignment = %s)", assignment):
        index.remove(f"page {page}", list(index.docs(f"page {page}")))
    doomed = ["reports WHERE thread_id IN (SELECT thread_id FROM runs WHERE assignment = %s)"]
    doomed += [f"{table} WHERE assignment = %s" for table in owner_data.scoped_tables(db, "assignment")]
    return delete_work(db, assignment) + sum(owner_data.delete(db, rows, assignment) for rows in doomed)
