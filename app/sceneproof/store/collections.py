"""Named collections of clips, and the cache of which clip each file of a directory is."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from sqlite_utils import Database

from sceneproof.domain.collection import Asked, Member


def count_clips(db: Database) -> dict[str, int]:
    """Return the number of clips in each collection, by collection name."""
    return dict(
        db.execute(
            """select name, count(clip_id) from collections
            left join collection_clips on collection_id = id group by id order by name"""
        )
    )


def list_clip_ids(db: Database, name: str) -> list[str]:
    """Return the IDs of the clips in the collection `name`."""
    select = """select clip_id from collection_clips
        join collections on id = collection_id where name = ?"""
    return [clip_id for (clip_id,) in db.execute(select, [name])]


def find_names(db: Database, clip_id: str) -> tuple[str, ...]:
    """Return the names of the collections that contain clip `clip_id`, in alphabetical order."""
    select = """select name from collections
        join collection_clips on collection_id = id where clip_id = ? order by name"""
    return tuple(name for (name,) in db.execute(select, [clip_id]))


def add_clips(db: Database, name: str, clip_ids: Iterable[str]) -> None:
    """Add the existing clips among `clip_ids` to the collection `name`, creating it if needed."""
    db.execute("insert or ignore into collections (name) values (?)", [name])
    db.conn.executemany(
        """insert or ignore into collection_clips
        select collections.id, clips.id from collections, clips where name = ? and clips.id = ?""",
        [(name, clip_id) for clip_id in clip_ids],
    )


def remove_clips(db: Database, name: str, clip_ids: Iterable[str]) -> None:
    """Remove `clip_ids` from the collection `name`. The clips stay in the library."""
    db.conn.executemany(
        """delete from collection_clips
        where collection_id = (select id from collections where name = ?) and clip_id = ?""",
        [(name, clip_id) for clip_id in clip_ids],
    )


def delete_collection(db: Database, name: str) -> None:
    """Delete the collection `name`. Its clips stay in the library."""
    db.execute("delete from collections where name = ?", [name])


def load_members(db: Database, clip_ids: Iterable[str]) -> list[Member]:
    """Return one member for each of `clip_ids` that exists, without loading any lines."""
    rows = db.execute(
        """select clips.id, title, version, video is not null and not sound_only, language
        from clips left join transcripts
            on clip_id = clips.id and revision = coalesce(chosen_transcript, last_transcript)
        where clips.id in (select value from json_each(?))""",
        [json.dumps(list(clip_ids))],
    )
    return [
        Member(clip_id, title, version, bool(has_picture), language)
        for clip_id, title, version, has_picture, language in rows
    ]


def find_cached_clip_id(db: Database, file: Path, signature: str) -> str | None:
    """Return the cached clip ID of `file`, or None if its `signature` has changed.

    The entry is also invalid once the clip has been opened with another transcript.
    """
    select = """select clip_id from folder_files join clips on id = clip_id
        where path = ? and stamp = ? || last_transcript"""
    row = db.execute(select, [os.fsencode(file), signature]).fetchone()
    return str(row[0]) if row else None


def cache_clip_id(db: Database, file: Path, signature: str, clip_id: str) -> None:
    """Record that `file`, while it has `signature`, is the clip `clip_id`."""
    db.execute(
        """insert or replace into folder_files
        select ?, ? || last_transcript, id from clips where id = ?""",
        [os.fsencode(file), signature, clip_id],
    )


def list_queries(db: Database, source: str) -> tuple[Asked, ...]:
    """Return the queries across `source`, which is `@NAME` or a directory, newest first."""
    select = """select id, question, created from explanations
        where json_extract(details, '$.query.across') = ? order by number desc"""
    return tuple(Asked(*row) for row in db.execute(select, [source]))


def find_citing_explanations(db: Database, clip_id: str) -> list[str]:
    """Return the IDs of the multi-clip explanations that belong to or cite `clip_id`."""
    select = """select id from explanations
        where clip_id = :clip and json_extract(details, '$.query.across') != ''
        or clip_id != :clip and id in (
            select explanation_id from evidence where instr(details, json_quote(:clip))
            union select explanation_id from steps where instr(details, json_quote(:clip))
            union select json_extract(target, '$.explanation') from corrections
                where instr(before || after, json_quote(:clip)))
        order by number"""
    return [explanation_id for (explanation_id,) in db.execute(select, {"clip": clip_id})]
