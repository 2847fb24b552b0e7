"""Backups are complete and private, and hold no deleted clip and no speaker embedding."""

import os
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from sceneproof.service.workspace import Workspace
from sceneproof.store.backups import list_backups
from sceneproof.store.database import LibraryError
from tests.store.test_formats import FORMAT_FIXTURES, restore_library

EMBEDDING = bytes(range(256)) * 4
KILL_DURING_BACKUP = """
import functools, os, pathlib, sqlite3, sys
from sceneproof.store.database import LibraryFile

class DyingConnection(sqlite3.Connection):
    def backup(self, target):
        super().backup(target, pages=1, progress=lambda *_: os._exit(9))

sqlite3.connect = functools.partial(sqlite3.connect, factory=DyingConnection)
LibraryFile(pathlib.Path(sys.argv[1]))
"""


def count_clips(path):
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("pragma integrity_check").fetchone() == ("ok",)
        return db.execute("select count(*) from clips").fetchone()[0]


def read_all_files(directory):
    return b"".join(path.read_bytes() for path in directory.rglob("*") if path.is_file())


def restore_library_with_embedding(fixture_path, home):
    """Return the contents of the restored library, in which one line has `EMBEDDING`."""
    restore_library(fixture_path, home)
    with closing(sqlite3.connect(home / "library.sqlite")) as db, db:
        insert = "insert into voices select min(id), 0, 0, 1, 1, 'model-1', ? from transcripts"
        db.execute(insert, [EMBEDDING])
    return (home / "library.sqlite").read_bytes()


@pytest.mark.parametrize("fixture_path", FORMAT_FIXTURES[1:-1], ids=lambda path: path.name)
def test_upgrade_leaves_embeddings_only_in_the_library(fixture_path, home):
    contents = restore_library_with_embedding(fixture_path, home)
    (home / "backup-20200101-000000.sqlite").write_bytes(contents)
    Workspace(home).close()
    paths = [path for path in home.glob("*.*") if EMBEDDING[:64] in path.read_bytes()]
    assert paths == [home / "library.sqlite"]
    assert list(map(count_clips, list_backups(home))) == [1, 1]


@pytest.mark.parametrize("deletes_clip", [False, True])
def test_disabling_people_or_deleting_clip_erases_embeddings_from_backups(deletes_clip, home):
    contents = restore_library_with_embedding(FORMAT_FIXTURES[-1], home)
    (home / "backup-20200101-000000.sqlite").write_bytes(contents)
    with Workspace(home) as workspace:
        if deletes_clip:
            workspace.delete(workspace.clips()[0].id)
        else:
            workspace.settings = replace(workspace.settings, find_people=False)
        assert EMBEDDING[:64] not in read_all_files(home)


def test_corrupt_backup_is_reported_when_people_are_disabled(home):
    restore_library_with_embedding(FORMAT_FIXTURES[-1], home)
    (home / "backup-20200101-000000.sqlite").write_bytes(b"damaged" * 100)
    with Workspace(home) as workspace:
        with pytest.raises(LibraryError, match="backup-20200101-000000"):
            workspace.settings = replace(workspace.settings, find_people=False)
        assert not workspace.settings.find_people
        assert EMBEDDING[:64] not in read_all_files(home)


def test_killed_migration_leaves_no_incomplete_backup(home):
    restore_library(FORMAT_FIXTURES[0], home)
    command = [sys.executable, "-c", KILL_DURING_BACKUP, home / "library.sqlite"]
    assert subprocess.run(command, check=False).returncode == 9
    assert list_backups(home) == []
    (home / "backup-20200101-000000.sqlite").touch()
    Workspace(home).close()
    (backup,) = home.glob("backup*")
    assert count_clips(backup) == 1


@pytest.mark.parametrize("fixture_path", FORMAT_FIXTURES[:-1], ids=lambda path: path.name)
def test_deleted_clip_is_erased_from_library_and_backups(fixture_path, home, tmp_path):
    restore_library(fixture_path, home)
    with Workspace(home) as workspace:
        clip_id = workspace.clips()[0].id
        assert workspace.search("grandmother")
        assert b"randmother" in list_backups(home)[0].read_bytes()
        workspace.delete(clip_id)
        data = read_all_files(home)
    assert [text for text in (b"randmoth", b"Cleo", clip_id.encode()) if text in data] == []
    assert count_clips(*list_backups(home)) == 0


@pytest.mark.parametrize(("is_same_library", "expected_count"), [(True, 0), (False, 1)])
def test_upgrade_erases_deleted_clips_only_from_own_backups(is_same_library, expected_count, home):
    restore_library(FORMAT_FIXTURES[2], home)
    # The timestamp of the fixture's third migration.
    backup = home / "backup-20270104-165327.sqlite"
    backup.write_bytes((home / "library.sqlite").read_bytes())
    with closing(sqlite3.connect(backup)) as db, db:
        db.execute("delete from _sqlite_migrations where id = 3")
        if not is_same_library:
            db.execute("update _sqlite_migrations set applied_at = '2020'")
    with closing(sqlite3.connect(home / "library.sqlite")) as db:
        db.executescript("pragma foreign_keys = on; delete from clips;")
    Workspace(home).close()
    assert count_clips(backup) == expected_count


def test_corrupt_backup_is_reported_and_does_not_block_deletion(home):
    restore_library(FORMAT_FIXTURES[0], home)
    (home / "backup-20200101-000000.sqlite").write_bytes(b"damaged" * 100)
    with Workspace(home) as workspace:
        with pytest.raises(LibraryError, match="backup-20200101-000000"):
            workspace.delete(workspace.clips()[0].id)
        assert workspace.clips() == ()
    assert count_clips(list_backups(home)[-1]) == 0


@pytest.mark.skipif(os.name != "posix", reason="Windows has no permission bits.")
@pytest.mark.parametrize("is_existing", [False, True])
def test_library_backups_and_cache_have_owner_only_permissions(is_existing, home):
    if is_existing:
        restore_library(FORMAT_FIXTURES[0], home)
        (home / "backup-20200101-000000.sqlite").write_bytes((home / "library.sqlite").read_bytes())
        (home / "cache").mkdir()
        for path in home.iterdir():
            path.chmod(0o755)
    with Workspace(home) as workspace:
        workspace.settings = workspace.settings
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in home.iterdir()}
    assert modes.keys() >= {"library.sqlite", "library.sqlite-wal", "cache", "worker.log"}
    assert {name for name, mode in modes.items() if mode & 0o077} == set()


def test_upgrade_retains_backup_clips_absent_from_restored_library(home):
    """The user restored an older copy over the library, after an upgrade had made a backup."""
    restore_library(FORMAT_FIXTURES[2], home)
    backup = home / "backup-20270104-150000.sqlite"  # The restored copy was upgraded at 16:53.
    backup.write_bytes((home / "library.sqlite").read_bytes())
    with closing(sqlite3.connect(backup)) as db, db:
        db.execute("delete from _sqlite_migrations where id = 3")
    with closing(sqlite3.connect(home / "library.sqlite")) as db:
        db.executescript("pragma foreign_keys = on; delete from clips;")
    Workspace(home).close()
    assert count_clips(backup) == 1
