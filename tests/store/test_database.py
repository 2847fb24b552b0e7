import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlite_utils import Database, Migrations

from sceneproof.store import preferences
from sceneproof.store.database import LibraryError, LibraryFile
from sceneproof.store.migrations import migrations

with Database(memory=True) as empty_db:
    FORMATS = migrations.pending(empty_db)


def append_migration(migration):
    extended_migrations = Migrations("sceneproof")
    for released_migration in FORMATS:
        extended_migrations(name=released_migration.name)(released_migration.fn)
    extended_migrations(name="next")(migration)
    return extended_migrations


def load_test_value(path):
    with closing(LibraryFile(path)) as library, library.begin_read() as db:
        return preferences.load_preference(db, "kept")


@pytest.fixture
def library_path(tmp_path):
    with closing(LibraryFile(tmp_path / "library.sqlite")) as library:
        library.run_transaction(lambda db: preferences.save_preference(db, "kept", 7))
    return library.path


def test_library_is_backed_up_before_migration(library_path):
    LibraryFile(
        library_path, append_migration(lambda db: db.execute("delete from preferences"))
    ).close()
    (backup,) = library_path.parent.glob("backup-*.sqlite")
    assert load_test_value(backup) == 7


def test_failed_migration_leaves_library_unchanged(library_path):
    def raise_in_migration(db):
        db.executescript("delete from preferences; drop table no_such_table;")

    with pytest.raises(sqlite3.OperationalError):
        LibraryFile(library_path, append_migration(raise_in_migration))
    assert load_test_value(library_path) == 7


def test_newer_library_is_rejected_and_unmodified(library_path):
    LibraryFile(library_path, append_migration(lambda db: None)).close()
    original_bytes = library_path.read_bytes()
    with pytest.raises(LibraryError, match="newer Sceneproof"):
        LibraryFile(library_path)
    assert library_path.read_bytes() == original_bytes


def test_corrupt_library_is_rejected_and_unmodified(library_path):
    damaged_bytes = b"\xff" * 200 + library_path.read_bytes()[200:]
    library_path.write_bytes(damaged_bytes)
    with pytest.raises(LibraryError, match="damaged"):
        LibraryFile(library_path)
    assert library_path.read_bytes() == damaged_bytes


def test_full_disk_is_reported_without_data_loss(library_path):
    def exceed_page_limit(db):
        db.execute("pragma max_page_count = 1")
        preferences.save_preference(db, "kept", 8)
        preferences.save_preference(db, "large", "x" * 10**6)

    with (
        closing(LibraryFile(library_path)) as library,
        pytest.raises(LibraryError, match="disk is full"),
    ):
        library.run_transaction(exceed_page_limit)
    assert load_test_value(library_path) == 7


def test_concurrent_processes_create_one_library(tmp_path):
    def increment_value(db):
        preferences.save_preference(db, "kept", (preferences.load_preference(db, "kept") or 0) + 1)

    def run_client(_):
        with closing(LibraryFile(tmp_path / "new.sqlite")) as library:
            for _ in range(10):
                library.run_transaction(increment_value)

    with ThreadPoolExecutor(4) as executor:
        list(executor.map(run_client, range(4)))
    assert load_test_value(tmp_path / "new.sqlite") == 40
