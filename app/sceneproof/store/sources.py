"""The paths of the files that clips were read from, which an export must not overwrite."""

import os
from pathlib import Path

from sqlite_utils import Database


def add_source(db: Database, clip_id: str, file: Path) -> None:
    """Record that the clip `clip_id` was read from `file`."""
    row = {"clip_id": clip_id, "path": os.fsencode(file.resolve())}
    db.table("sources").insert(row, ignore=True)


def find_clip_ids(db: Database, file: Path) -> list[str]:
    """Return the IDs of the clips that were read from `file`, the most recently opened first."""
    select = """select id from sources join clips on id = clip_id
        where path = ? order by opened desc"""
    return [clip_id for (clip_id,) in db.execute(select, [os.fsencode(file.resolve())])]


def list_paths(db: Database, clip_id: str) -> list[Path]:
    """Return the paths of the files that the clip `clip_id` was read from."""
    rows = db.execute("select path from sources where clip_id = ?", [clip_id])
    return [Path(os.fsdecode(path)) for (path,) in rows]


def load_source_titles(db: Database) -> dict[Path, str]:
    """Map each source file and recording to its clip's title. Format 1 stored only file names."""
    rows = db.execute(
        """select path, title from sources join clips on clips.id = clip_id
        union select video, title from clips where video is not null"""
    )
    return {Path(os.fsdecode(path)): title for path, title in rows}
