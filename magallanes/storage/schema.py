"""Numbered migrations. They are only ever appended to."""

from importlib import metadata, resources
from typing import TYPE_CHECKING

from magallanes.errors import MagallanesError

if TYPE_CHECKING:
    from magallanes.storage.database import Database

MIGRATIONS = sorted(resources.files(__package__).joinpath("migrations").iterdir(), key=lambda file: file.name)
ENTER_SCHEMA = "SELECT set_config('search_path', 'magallanes, ' || current_setting('search_path'), %s)"
_OLDEST_SERVER = 15


def migrate(db: "Database") -> None:
    """Bring the schema up to date, and put ours first on the search path."""
    if db.connection.info.server_version < _OLDEST_SERVER * 10_000:
        raise MagallanesError(f"This Postgres is too old. Use version {_OLDEST_SERVER} or later.")
    wanted = (len(MIGRATIONS), metadata.version("langgraph-checkpoint-postgres"))
    if _installed(db) != wanted:
        with db.exclusive("migrations", shared_by_all=True):
            if (found := _installed(db)) != wanted:
                _upgrade(db, found[0], wanted[1])
    _enter_schema(db, for_transaction=False)


def _installed(db: "Database") -> tuple[int, str]:
    if not db.value("SELECT 1 FROM pg_tables WHERE schemaname = 'magallanes' AND tablename = 'version'"):
        return 0, ""
    [row] = db.rows("SELECT migration, langgraph FROM magallanes.version")
    if row["migration"] > len(MIGRATIONS):
        raise MagallanesError(
            f"This database was written by a newer Magallanes (schema {row['migration']}; this one knows "
            f"{len(MIGRATIONS)}). Upgrade Magallanes. Nothing was changed."
        )
    return row["migration"], row["langgraph"]


def _upgrade(db: "Database", done: int, langgraph: str) -> None:
    # LangGraph's tables stay in the default schema, where its own tools look for them.
    db.saver.setup()
    db.store.setup()
    with db.transaction():
        if not done:
            db.execute("CREATE SCHEMA IF NOT EXISTS magallanes")
            db.execute("CREATE TABLE magallanes.version AS SELECT 0 AS migration, '' AS langgraph")
        _enter_schema(db, for_transaction=True)
        for migration in MIGRATIONS[done:]:
            db.execute(migration.read_text("utf-8"))
        db.execute("UPDATE magallanes.version SET migration = %s, langgraph = %s", len(MIGRATIONS), langgraph)


def _enter_schema(db: "Database", for_transaction: bool) -> None:
    db.execute(ENTER_SCHEMA, for_transaction)
