"""The copies of a library that are written before a migration changes its format.

They hold no speaker embeddings, which can identify a person and can be computed again.
"""

import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlite_utils import Database

from sceneproof.store import clips, collections, explanations, search, voices

_PARTIAL_NAME = "backup.partial"
_NAME_FORMAT = "backup-%Y%m%d-%H%M%S.sqlite"
_MAX_MIGRATION_DELAY = timedelta(minutes=10)  # From the time in a backup's name to its migration.


def list_backups(directory: Path) -> list[Path]:
    """Return the paths of the backups in `directory`, oldest first."""
    return sorted(directory.glob("backup-????????-??????.sqlite"))


def create_backup(db: Database, directory: Path) -> None:
    """Copy `db` into `directory`. The copy gets its final name only when it is complete.

    The embeddings are erased from it, and from the backups that earlier releases wrote.
    """
    for path in list_backups(directory):
        with suppress(sqlite3.Error):  # A damaged backup must not prevent an upgrade.
            purge_embeddings(path)
    partial_path = directory / _PARTIAL_NAME
    try:
        partial_path.touch(0o600)
        with closing(sqlite3.connect(partial_path)) as backup:
            db.conn.backup(backup)
        purge_embeddings(partial_path)
        partial_path.replace(directory / datetime.now(UTC).strftime(_NAME_FORMAT))
    finally:
        partial_path.unlink(missing_ok=True)


def delete_incomplete_backups(directory: Path) -> None:
    """Delete the files that an interrupted backup left in `directory`."""
    for path in directory.glob(f"{_PARTIAL_NAME}*"):
        path.unlink()
    for path in list_backups(directory):
        with suppress(OSError, sqlite3.Error):
            if Path(f"{path}-journal").exists():
                with closing(sqlite3.connect(path)) as backup:
                    backup.execute("pragma page_count")  # Rolls an interrupted write back.
            if not path.stat().st_size:
                path.unlink()
                Path(f"{path}-journal").unlink(missing_ok=True)


def purge_clips(path: Path, clip_ids: Iterable[str]) -> None:
    """Erase `clip_ids` and the explanations that quote them from the backup at `path`.

    The backup keeps its format, so the release that wrote it can still open it.
    """
    with closing(_open_backup(path)) as db:
        if not (stored_ids := clips.load_versions(db).keys() & set(clip_ids)):
            return
        with db.atomic():
            for clip_id in stored_ids:
                for explanation_id in collections.find_citing_explanations(db, clip_id):
                    if owner := explanations.find_owner(db, explanation_id):
                        clips.bump_version(db, owner[0])
                    explanations.delete_explanation(db, explanation_id)
                clips.delete_clip(db, clip_id)
            search.purge_index(db)
        db.vacuum()


def purge_embeddings(path: Path) -> None:
    """Erase every speaker embedding from the backup at `path`, which keeps its format."""
    with closing(_open_backup(path)) as db:
        if db.table("voices").exists():
            with db.atomic():
                voices.delete_embeddings(db)
            db.vacuum()


def purge_deleted_clips(db: Database, directory: Path) -> None:
    """Erase the clips that `db` no longer has from its earlier backups in `directory`.

    Earlier releases left deleted clips in backups. Only a backup that directly preceded a migration
    of `db` is modified. Any other may have clips that `db` never had, because `db` is a new library
    or an older copy that the user restored.
    """
    history, paths = _read_migration_history(db), list_backups(directory)
    own_paths: set[Path] = set()
    for _, applied_at in history:
        end = datetime.fromisoformat(applied_at)
        first, last = (time.strftime(_NAME_FORMAT) for time in (end - _MAX_MIGRATION_DELAY, end))
        own_paths.update([path for path in paths if first <= path.name <= last][-1:])
    for path in own_paths:
        with suppress(sqlite3.Error):  # A damaged backup must not prevent an upgrade.
            with closing(_open_backup(path)) as backup:
                backup_history = _read_migration_history(backup)
                deleted_ids = clips.load_versions(backup).keys() - clips.load_versions(db).keys()
            if backup_history < history:
                purge_clips(path, deleted_ids)


def _open_backup(path: Path) -> Database:
    connection = sqlite3.connect(path)
    connection.execute("pragma foreign_keys = on")
    connection.execute("pragma secure_delete = on")
    return Database(connection, execute_plugins=False)


def _read_migration_history(db: Database) -> set[tuple[str, str]]:
    return set(db.execute("select name, applied_at from _sqlite_migrations"))
