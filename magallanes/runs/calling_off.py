"""What must follow when a run's work is deleted: its requests stop, and the provider deletes what it stored."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from magallanes.errors import AccessError, BusyError
from magallanes.models import background
from magallanes.models.endpoint import Endpoint
from magallanes.runs.workspace import Workspace
from magallanes.storage.database import Database
from magallanes.storage.inbox import Inbox, request_lock
from magallanes.storage.stored_responses import StoredResponses
from magallanes.text import counted

_PATIENCE = 6  # seconds for a relay to let go of a request
_AT_ONCE = 8


@contextmanager
def calling_off(db: Database, workspace: Workspace) -> Iterator[None]:
    """After a block that deletes work and commits, wait for the relays to drop it, and then tell the provider."""
    before = Inbox(db).ids()
    yield
    for request_id in before - Inbox(db).ids():
        with suppress(BusyError), db.exclusive(request_lock(request_id), _PATIENCE):
            pass
    delete_unwanted_responses(db, workspace)


def tell_of_undeleted_responses(db: Database, workspace: Workspace) -> None:
    if left := len(StoredResponses(db).unwanted()):
        problem = f"The model's provider still stores {counted(left, 'response')}, and could not be asked to delete."
        workspace.progress.notice(problem, "responses_undeleted", user=workspace.owner.user)


def delete_unwanted_responses(db: Database, workspace: Workspace) -> None:
    """Have the configured service delete those that it holds. After a failure, the rest wait for the next time."""
    endpoint, stored = Endpoint(workspace.settings), StoredResponses(db)
    unwanted = stored.unwanted(endpoint.id)
    with suppress(AccessError), ThreadPoolExecutor(_AT_ONCE) as pool:
        for start in range(0, len(unwanted), _AT_ONCE):
            batch = unwanted[start : start + _AT_ONCE]
            outcomes = pool.map(lambda response_id: background.delete(endpoint, response_id), batch)
            deleted = [response_id for response_id, is_gone in zip(batch, outcomes, strict=True) if is_gone]
            stored.remove(endpoint.id, deleted)
            if not deleted:
                return
