"""The changes to codes and codings of each edit in the undo log. Nothing else writes those rows."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from sqlite_utils import Database

from sceneproof.domain.codes import Code, Coding
from sceneproof.store import preferences
from sceneproof.store.rows import format_current_time, insert_rows, to_json, to_row
from sceneproof.store.undo_log import EditKind, append_entry

_VERSION_PREFERENCE = "codes_version"


class RowChange(NamedTuple):
    """A change to a code or coding: an insertion if `before` is None, a deletion if `after` is."""

    before: Code | Coding | None
    after: Code | Coding | None


def append_edit(db: Database, label: str, changes: Sequence[RowChange]) -> None:
    """Apply `changes` and log them as one edit called `label`, unless none changes anything."""
    if not (changes := [change for change in changes if change.before != change.after]):
        return
    clip_ids = [_get_clip_id(change) for change in changes]
    # Suggestions are reviewed across clips, so a review can be undone from any clip.
    is_review = any(isinstance(before, Coding) and before.is_suggested for before, _ in changes)
    only_clip_id = clip_ids[0] if len(set(clip_ids)) == 1 and not is_review else None
    edit_id = append_entry(db, EditKind.CODES, only_clip_id, label, format_current_time())
    db.conn.executemany(
        "insert into code_changes (edit_id, clip_id, before, after) values (?, ?, ?, ?)",
        ((edit_id, _get_clip_id(change), *map(to_json, change)) for change in changes),
    )
    _apply_changes(db, changes)


def replay_changes(db: Database, edit_id: int, is_redo: bool) -> None:
    """Apply the changes of the edit `edit_id` again if `is_redo`, or else revert them."""
    changes = []
    for row in db.table("code_changes").rows_where("edit_id = ?", [edit_id]):
        row_type = Coding | None if row["clip_id"] else Code | None
        sides = ("before", "after") if is_redo else ("after", "before")
        changes.append(
            RowChange(*(msgspec.json.decode(row[side], type=row_type) for side in sides))
        )
    _apply_changes(db, changes)


def get_version(db: Database) -> object:
    """Return a value that changes with every edit, undo and redo of codes, in any process."""
    return preferences.load_preference(db, _VERSION_PREFERENCE)


def _get_clip_id(change: RowChange) -> str | None:
    record = change.before or change.after
    return record.clip_id if isinstance(record, Coding) else None


def _apply_changes(db: Database, changes: Sequence[RowChange]) -> None:
    preferences.save_preference(db, _VERSION_PREFERENCE, secrets.token_hex(8))
    for row_type, table in ((Code, "codes"), (Coding, "codings")):
        deleted_ids = [(before.id,) for before, _ in changes if isinstance(before, row_type)]
        db.conn.executemany(f"delete from {table} where id = ?", deleted_ids)
        insert_rows(
            db, table, (to_row(after) for _, after in changes if isinstance(after, row_type))
        )
