"""The library's undo log: one row for each edit, whatever the edit changes."""

from enum import StrEnum
from typing import NamedTuple

from sqlite_utils import Database

# Active edits and undone edits are two stacks, each ordered by `sequence`.
_NEXT_SEQUENCE = "(select coalesce(max(sequence), 0) + 1 from edits where undone = :undone)"


class EditKind(StrEnum):
    """What an edit changes."""

    CORRECTIONS = "corrections"
    ARGUMENT = "argument"
    CODES = "codes"


class LogEntry(NamedTuple):
    """An edit in the log. `clip_id` is None for an edit of codes that concerns several clips."""

    id: int
    kind: str
    clip_id: str | None
    label: str


def append_entry(
    db: Database, kind: EditKind, clip_id: str | None, label: str, created: str
) -> int:
    """Log an edit made at the ISO 8601 time `created`, and return its ID.

    This discards the undone edits that could conflict with it: all of codes if `kind` is `CODES`,
    or else all others of the clip `clip_id`.
    """
    values = {"kind": kind, "clip": clip_id, "label": label, "created": created, "undone": False}
    scope = "= 'codes'" if kind is EditKind.CODES else "!= 'codes' and clip_id = :clip"
    db.execute(f"delete from edits where undone = 1 and category {scope}", values)
    entry_id = db.execute(
        f"""insert into edits (category, clip_id, label, created, undone, sequence)
        values (:kind, :clip, :label, :created, :undone, {_NEXT_SEQUENCE})""",
        values,
    ).lastrowid
    assert entry_id
    return entry_id


def find_next_entry(
    db: Database, undone: bool, clip_id: str | None, kind: str | None
) -> LogEntry | None:
    """Return the next edit to redo if `undone`, or else to undo; only of `kind`, if that is given.

    With `clip_id`, the edits of other clips are skipped. A skipped edit of codings may depend on
    an edit of the codebook behind it, which is therefore blocked, with all code edits behind it.
    """
    rows = db.execute(
        """select id, category, clip_id, label from edits
        where undone = ? and category = coalesce(?, category)
            and (category = 'codes' or clip_id = ?)
        order by sequence desc""",
        [undone, kind, clip_id],
    )
    has_skipped = is_blocked = False
    for entry in map(LogEntry._make, rows):
        if clip_id and entry.clip_id not in (None, clip_id):
            has_skipped = True
        elif has_skipped and entry.clip_id is None:
            is_blocked = True
        elif not (is_blocked and entry.kind == EditKind.CODES):
            return entry
    return None


def set_undone(db: Database, entry_id: int, undone: bool) -> None:
    """Move the edit `entry_id` to the top of the redo stack if `undone`, or of the undo stack."""
    db.execute(
        f"update edits set undone = :undone, sequence = {_NEXT_SEQUENCE} where id = :id",
        {"id": entry_id, "undone": undone},
    )
