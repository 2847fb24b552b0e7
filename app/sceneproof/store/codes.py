"""The codebook and the codings."""

from collections.abc import Sequence

from sqlite_utils import Database

from sceneproof.domain.codes import Code, Codebook, Coding, Standing
from sceneproof.store import code_edits
from sceneproof.store.code_edits import RowChange
from sceneproof.store.rows import from_row


def load_codebook(db: Database) -> Codebook:
    """Return the library's codebook."""
    return Codebook(from_row(Code, row) for row in db.query("select * from codes"))


def load_codings(db: Database, **column_values: str) -> tuple[Coding, ...]:
    """Return the codings whose columns equal `column_values`, oldest first."""
    where_clause = " and ".join(f"{column} = :{column}" for column in column_values) or "1"
    rows = db.query(
        f"select * from codings where {where_clause} order by created, id", column_values
    )
    return tuple(from_row(Coding, row) for row in rows)


def count_codings(db: Database) -> dict[tuple[str, str], int]:
    """Return the number of accepted codings, by code ID and clip ID."""
    select = "select code, clip_id, count(*) from codings where standing = ? group by 1, 2"
    return {(code, clip): count for code, clip, count in db.execute(select, [Standing.CODED])}


def load_used_codes(db: Database, clip_id: str) -> tuple[Code, ...]:
    """Return the codes of the codings of `clip_id` and their ancestors, parents first."""
    rows = db.query(
        """with recursive used_codes(id) as (
            select code from codings where clip_id = ? and standing = ?
            union select parent from codes join used_codes using (id)
        ) select * from codes where id in used_codes""",
        [clip_id, Standing.CODED],
    )
    return tuple(Codebook(from_row(Code, row) for row in rows))


def list_edits_of_coded_clips(db: Database) -> list[tuple[str, str, str]]:
    """Return a code ID, a clip ID and a label for each correction of each clip that uses a code.

    A clip also uses the ancestors of the codes of its codings.
    """
    select = """with recursive uses(code, clip_id) as (
            select code, clip_id from codings
            union select parent, clip_id from uses join codes on id = code where parent is not null
        ) select code, clip_id, label from uses join (
            select distinct clip_id, label from edits where category = 'corrections' and not undone
        ) using (clip_id)"""
    return list(db.execute(select))


def apply_edit(db: Database, label: str, changes: Sequence[RowChange]) -> None:
    """Apply `changes` as one edit named `label`, and raise if the resulting codebook is invalid."""
    code_edits.append_edit(db, label, changes)
    load_codebook(db).validate_hierarchy()


def load_superseded_values(db: Database) -> set[tuple[str, str, object]]:
    """Return the record ID, field name and earlier value of each edited code and coding."""
    select = """select json_extract(before, '$.id'), field.key, field.value
        from code_changes, json_each(before) as field where before != 'null' and after != 'null'"""
    return set(db.execute(select))
