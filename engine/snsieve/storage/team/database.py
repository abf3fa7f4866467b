"""Connections to a team's SQLite file, and its numbered migrations."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from snsieve.core.errors import InputError

APPLICATION_ID = 0x534E5356  # "SNSV", in the file's header
BUSY_TIMEOUT_SECONDS = 60.0
# The file N.sql turns schema version N − 1 into N. A released one is never edited.
MIGRATIONS = Path(__file__).with_name("migrations")
SCHEMA_VERSION = 1


def _read_schema_version(connection: sqlite3.Connection, path: Path) -> int:
    """Return the schema version of `connection`, to `path`; 0 if the database is empty."""
    query = """SELECT *, (SELECT count(*) FROM sqlite_schema)
        FROM pragma_application_id, pragma_user_version"""
    application_id, version, table_count = connection.execute(query).fetchone()
    if table_count and application_id != APPLICATION_ID:
        raise InputError(f"{path} is another program's database, and not a team store")
    if version > SCHEMA_VERSION:
        raise InputError(f"{path} has schema version {version}, which needs a later snsieve")
    return int(version)


def _migrate_schema(connection: sqlite3.Connection, path: Path) -> None:
    """Bring `connection`, to `path`, to `SCHEMA_VERSION` in one transaction."""
    if _read_schema_version(connection, path) == SCHEMA_VERSION:
        return
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("BEGIN IMMEDIATE")
    # Another process may have migrated it while this one waited for the lock.
    for version in range(_read_schema_version(connection, path) + 1, SCHEMA_VERSION + 1):
        connection.executescript((MIGRATIONS / f"{version}.sql").read_text(encoding="utf-8"))
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
    connection.execute("COMMIT")


@contextmanager
def open_transaction(path: Path, *, is_write: bool) -> Iterator[sqlite3.Connection]:
    """Yield a connection in a transaction, which is on the disk once the block has ended.

    Parameters
    ----------
    path : Path
        The first write creates it. Until then it reads as an empty store.
    is_write : bool
        Whether to take the write lock, and to increment the store's revision.

    Raises
    ------
    InputError
        If the file is not a team store, is damaged, or stays locked.
    """
    if is_write:
        path.parent.mkdir(parents=True, exist_ok=True)
    target = path if is_write or path.exists() else ":memory:"
    try:
        with closing(
            sqlite3.connect(target, timeout=BUSY_TIMEOUT_SECONDS, autocommit=True)
        ) as connection:
            _migrate_schema(connection, path)
            connection.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
            connection.execute("BEGIN IMMEDIATE" if is_write else "BEGIN")
            yield connection
            if is_write:
                connection.execute("UPDATE revision SET value = value + 1")
            connection.execute("COMMIT")
    except sqlite3.DatabaseError as error:
        raise InputError(f"the team store {path.name} cannot be used: {error}") from None
