"""The library's SQLite file: opening, migration and transactions."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from filelock import BaseFileLock, FileLock
from sqlite_utils import Database, Migrations

from sceneproof.domain.errors import SceneproofError
from sceneproof.store import backups
from sceneproof.store.migrations import migrations as current_migrations

T = TypeVar("T")
BUSY_TIMEOUT_SECONDS = 30

_DAMAGED_MESSAGE = (
    "is damaged, and was left as it is. Restore a copy, or move it away to start a new one"
)
_MESSAGES_BY_ERROR_CODE = {
    sqlite3.SQLITE_FULL: "cannot grow because the disk is full. Free some space and try again",
    sqlite3.SQLITE_IOERR: "cannot be read or written. Check that its disk is there and not full",
    sqlite3.SQLITE_BUSY: "is locked by another program. Close that program and try again",
    sqlite3.SQLITE_READONLY: "is read-only",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check that its folder can be written to",
    sqlite3.SQLITE_CORRUPT: _DAMAGED_MESSAGE,
    sqlite3.SQLITE_NOTADB: _DAMAGED_MESSAGE,
}
_UNWRITABLE_ERROR_CODES = {
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
}


class LibraryError(SceneproofError):
    """The library cannot be read or written. Its contents are unchanged."""


class LibraryFile:
    """A library file with one writer thread, and a separate connection for reads."""

    def __init__(self, path: Path, migrations: Migrations = current_migrations) -> None:
        self.path = path
        self._write_error = ""
        try:
            with self._translate_errors():
                self._open_connections(migrations)
        except LibraryError as error:
            cause = error.__cause__
            if (
                not isinstance(cause, OSError)
                and _get_error_code(cause) not in _UNWRITABLE_ERROR_CODES
            ):
                raise
            self._write_error = str(error)
            try:
                self._writer = self._reader = self._copy_in_memory(migrations)
            except (OSError, sqlite3.Error):
                raise error from cause
        self._read_lock = threading.RLock()
        self._write_executor = ThreadPoolExecutor(1, "library")

    @contextmanager
    def begin_read(self) -> Iterator[Database]:
        """Yield a connection in a read transaction, which concurrent writes do not affect."""
        with self._read_lock, self._translate_errors(), self._reader.atomic():
            yield self._reader

    def run_transaction(
        self, write_changes: Callable[[Database], T], is_index_update: bool = False
    ) -> T:
        """Run `write_changes` atomically on the writer thread, and return its result.

        A read-only library accepts only an `is_index_update`, and applies it in memory.
        """
        if self._write_error and is_index_update:
            with self.begin_read() as db:
                return write_changes(db)
        if self._write_error:
            raise LibraryError(
                f"{self._write_error} Until it is opened again, it can only be read."
            )

        def write_atomically() -> T:
            with self._translate_errors(), self._writer.atomic():
                # SQLite waits for another process only if a transaction's first statement writes.
                self._writer.execute("delete from preferences where 0")
                return write_changes(self._writer)

        return self._write_executor.submit(write_atomically).result()

    def truncate_wal(self) -> None:
        """Truncate the write-ahead log, which may still contain deleted rows."""
        with self._translate_errors():
            self._write_executor.submit(
                self._writer.execute, "pragma wal_checkpoint(truncate)"
            ).result()

    def purge_backups(self, clip_id: str) -> None:
        """Erase the clip `clip_id` from every backup, and raise if one cannot be modified."""
        self._modify_backups(
            lambda path: backups.purge_clips(path, [clip_id]), f"The clip {clip_id}"
        )

    def purge_backup_embeddings(self) -> None:
        """Erase the embeddings from every backup, and raise if one cannot be modified."""
        self._modify_backups(backups.purge_embeddings, "Each voice embedding")

    def check_integrity(self) -> None:
        """Read the whole file, and raise `LibraryError` if it is corrupt."""
        with self.begin_read() as db:
            if db.execute("pragma quick_check(1)").fetchone() != ("ok",):
                raise LibraryError(f"The library {self.path} {_DAMAGED_MESSAGE}.")

    def close(self) -> None:
        """Wait for pending writes, and close both connections."""
        self._write_executor.shutdown()
        with self._read_lock:
            self._reader.close()
        self._writer.close()

    def _modify_backups(self, purge_backup: Callable[[Path], None], subject: str) -> None:
        failures = []
        with self._translate_errors(), self._lock_directory():
            for path in backups.list_backups(self.path.parent):
                try:
                    purge_backup(path)
                except sqlite3.Error as error:
                    failures.append(f"{path} ({error})")
        if failures:
            raise LibraryError(
                f"{subject} was deleted, but could not be erased from these backups, "
                f"which may still contain it: {', '.join(failures)}."
            )

    def _open_connections(self, migrations: Migrations) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._lock_directory():
            backups.delete_incomplete_backups(self.path.parent)
            if not self.path.exists():
                self.path.touch(0o600)  # SQLite gives its auxiliary files the same permissions.
            self._writer = self._create_connection()
            try:
                self._apply_migrations(migrations)
            except BaseException:
                self._writer.close()
                raise
        self._reader = self._create_connection()

    def _lock_directory(self) -> BaseFileLock:
        return FileLock(self.path.with_suffix(".lock"), mode=0o600)

    def _copy_in_memory(self, migrations: Migrations) -> Database:
        """Return a migrated in-memory copy of a library that cannot be written.

        SQLite creates two auxiliary files even to read, unless the database is opened as immutable.
        That mode ignores the write-ahead log, but if a log exists, the auxiliary files exist too.
        """
        wal_path = Path(f"{self.path}-wal")
        is_immutable = not (wal_path.exists() and wal_path.stat().st_size)
        uri = f"file:{quote(str(self.path), safe='')}?mode=ro&immutable={is_immutable:d}"
        memory_connection = sqlite3.connect(":memory:", check_same_thread=False)
        with closing(sqlite3.connect(uri, uri=True)) as file_connection:
            file_connection.backup(memory_connection)
        memory_connection.execute("pragma foreign_keys = on")
        db = Database(memory_connection, execute_plugins=False)
        self._reject_newer_format(db, migrations)
        migrations.apply(db)
        return db

    def _create_connection(self) -> Database:
        connection = sqlite3.connect(
            self.path, timeout=BUSY_TIMEOUT_SECONDS, check_same_thread=False
        )
        connection.execute("pragma foreign_keys = on")
        connection.execute("pragma secure_delete = on")
        return Database(connection, execute_plugins=False)

    def _apply_migrations(self, migrations: Migrations) -> None:
        db = self._writer
        self._reject_newer_format(db, migrations)
        db.enable_wal()
        if not migrations.pending(db):
            return
        if migrations.applied(db):
            backups.purge_deleted_clips(db, self.path.parent)
            backups.create_backup(db, self.path.parent)
        migrations.apply(db)

    def _reject_newer_format(self, db: Database, migrations: Migrations) -> None:
        with Database(memory=True, execute_plugins=False) as empty_db:
            known_names = {migration.name for migration in migrations.pending(empty_db)}
        if {migration.name for migration in migrations.applied(db)} - known_names:
            raise LibraryError(
                f"The library {self.path} was written by a newer Sceneproof, and was left as it "
                "is. Update Sceneproof, or set SCENEPROOF_HOME to another folder."
            )

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"The library {self.path} cannot be opened: {error.strerror}."
            raise LibraryError(message) from error
        except sqlite3.DatabaseError as error:
            cause = _MESSAGES_BY_ERROR_CODE.get(_get_error_code(error))
            if cause is None:
                raise
            raise LibraryError(f"The library {self.path} {cause}.") from error


def _get_error_code(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
