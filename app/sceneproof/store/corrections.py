"""The corrections of each edit in the undo log, and the corrected outcomes that result."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec
from sqlite_utils import Database

from sceneproof.domain.correction import CorrectedOutcome, Correction, CorrectionGroup
from sceneproof.domain.explanation import Explanation
from sceneproof.store import explanations
from sceneproof.store.rows import to_json
from sceneproof.store.undo_log import EditKind, append_entry

_INSERT_CORRECTION = (
    "insert into corrections (edit_id, kind, target, before, after) values (?, ?, ?, ?, ?)"
)


def append_edit(
    db: Database, clip_id: str, label: str, created: str, corrections: Sequence[Correction]
) -> None:
    """Log `corrections` as one edit of the clip `clip_id`, made at the ISO 8601 time `created`."""
    extend_edit(db, append_entry(db, EditKind.CORRECTIONS, clip_id, label, created), corrections)


def extend_edit(db: Database, edit_id: int, corrections: Iterable[Correction]) -> None:
    """Add `corrections` to the edit `edit_id`, so that they are undone with it."""
    for correction in corrections:
        values = map(to_json, (correction.target, correction.before, correction.after))
        db.execute(_INSERT_CORRECTION, [edit_id, correction.__struct_config__.tag, *values])


def append_argument(db: Database, label: str, argument: Explanation) -> None:
    """Save the user's new `argument`, and log a copy from which redo can restore it."""
    provenance = argument.provenance
    edit_id = append_entry(db, EditKind.ARGUMENT, provenance.clip_id, label, provenance.created)
    values = map(to_json, ({"explanation": argument.id}, None, argument))
    db.execute(_INSERT_CORRECTION, [edit_id, EditKind.ARGUMENT, *values])
    explanations.save_explanation(db, argument)


def replay_argument(db: Database, edit_id: int, is_redo: bool) -> None:
    """Restore the argument that the edit `edit_id` began if `is_redo`, or else remove it."""
    (encoded,) = db.execute("select after from corrections where edit_id = ?", [edit_id]).fetchone()
    argument = msgspec.json.decode(encoded, type=Explanation)
    explanations.delete_rows(db, argument.id)  # An import may have restored it since the undo.
    if is_redo:
        explanations.save_explanation(db, argument)


def list_edit_keys(db: Database, clip_id: str) -> list[tuple[int, int, int]]:
    """List the clip's edits of corrections, oldest first, as keys that change when an edit does."""
    select = """select id, undone, (select count(*) from corrections where edit_id = edits.id)
        from edits where clip_id = ? and category = 'corrections' order by id"""
    return list(db.execute(select, [clip_id]))


def load_edit(db: Database, edit_key: tuple[int, int, int]) -> CorrectionGroup:
    """Load the edit that `edit_key`, from `list_edit_keys`, identifies."""
    edit_id, undone, _ = edit_key
    label, created = db.execute(
        "select label, created from edits where id = ?", [edit_id]
    ).fetchone()
    rows = db.execute(
        """select '{"kind":"' || kind || '","target":' || target || ',"before":' || before
            || ',"after":' || after || '}' from corrections where edit_id = ? order by id""",
        [edit_id],
    )
    members = tuple(msgspec.json.decode(encoded, type=Correction) for (encoded,) in rows)
    return CorrectionGroup(edit_id, label, created, bool(undone), members)


def save_outcomes(db: Database, outcomes: Mapping[str, CorrectedOutcome]) -> None:
    """Store `outcomes` by key. A stored one is never replaced; one of no explanation is skipped."""
    db.conn.executemany(
        """insert or ignore into corrected_outcomes (clip_id, explanation_id, key, outcome)
        select clip_id, id, ?, ? from explanations where id = ?""",
        ((key, to_json(outcome), outcome.explanation) for key, outcome in outcomes.items()),
    )


def list_outcome_ids(db: Database, clip_id: str) -> list[tuple[str, int]]:
    """List the key and row ID of each corrected outcome of the clip. No ID is ever reused."""
    return list(db.execute("select key, id from corrected_outcomes where clip_id = ?", [clip_id]))


def load_outcome(db: Database, row_id: int) -> CorrectedOutcome:
    """Load the corrected outcome in the row `row_id`."""
    row = db.execute("select outcome from corrected_outcomes where id = ?", [row_id]).fetchone()
    return msgspec.json.decode(row[0], type=CorrectedOutcome)
