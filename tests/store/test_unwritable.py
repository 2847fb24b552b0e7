"""A library in a directory that is read-only, or on a full disk."""

import errno
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sceneproof.service.workspace import Workspace
from sceneproof.store import database
from sceneproof.store.database import LibraryError, LibraryFile
from tests.store.test_formats import FORMAT_FIXTURES, list_lost_fields, restore_library


@pytest.fixture
def make_read_only(monkeypatch):
    """Make creating the lock file fail, since permission bits do not apply to root."""

    def raise_read_only(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    return lambda: monkeypatch.setattr(database, "FileLock", raise_read_only)


def test_read_only_library_is_migrated_in_memory_only(tmp_path, make_read_only):
    path = tmp_path / "50% #1" / "library.sqlite"
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            (Path(__file__).parent / "formats/create_library.sql").read_text("utf-8")
        )
    original_bytes = path.read_bytes()
    make_read_only()
    with closing(LibraryFile(path)) as library:
        with library.begin_read() as db:
            assert db["clips"].count
            assert not database.current_migrations.pending(db)
        with pytest.raises(LibraryError, match="Read-only file system"):
            library.run_transaction(lambda db: db["clips"].delete_where())
    assert path.read_bytes() == original_bytes
    assert list(path.parent.iterdir()) == [path]


def test_read_only_library_includes_its_write_ahead_log(tmp_path, make_read_only):
    with closing(LibraryFile(tmp_path / "running" / "library.sqlite")) as library_in_use:
        library_in_use.run_transaction(lambda db: db["late"].insert({"id": 1}))
        crash_directory = shutil.copytree(tmp_path / "running", tmp_path / "crashed")
    make_read_only()
    with (
        closing(LibraryFile(crash_directory / "library.sqlite")) as library,
        library.begin_read() as db,
    ):
        assert db["late"].count == 1


def test_missing_library_on_read_only_file_system_reports_os_error(tmp_path, make_read_only):
    make_read_only()
    with pytest.raises(LibraryError, match="Read-only file system"):
        LibraryFile(tmp_path / "library.sqlite")


def test_read_only_format_3_library_supports_search_and_export(home, make_read_only):
    restore_library(FORMAT_FIXTURES[2], home)
    with closing(sqlite3.connect(home / "library.sqlite")) as db, db:
        db.execute("update clips set searched_version = null")
    make_read_only()
    with Workspace(home) as workspace:
        session = workspace.reopen(workspace.clips()[0].id)
        assert workspace.search("grandmother")
        assert list_lost_fields(workspace, session, FORMAT_FIXTURES[2]) == []
