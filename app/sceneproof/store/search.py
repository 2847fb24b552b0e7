"""Full-text search over passages: copies of the corrected text, updated when a clip changes."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from sqlite_utils import Database

from sceneproof.domain.library import Hit, HitKind

MAX_HITS = 200
_WORD_INDEX, _TRIGRAM_INDEX = "passages_fts", "passages_trigrams"
_SELECT_OUTDATED_CLIPS = "select id from clips where searched_version is not version"


class Passage(NamedTuple):
    """A searchable text, with the kind and key of the record that it was copied from."""

    kind: str
    key: str
    start: float | None
    text: str


def list_outdated_clips(db: Database) -> list[str]:
    """Return the IDs of the clips that have changed since their passages were stored."""
    return [clip_id for (clip_id,) in db.execute(_SELECT_OUTDATED_CLIPS)]


def update_passages(db: Database, clip_id: str, version: str, passages: Iterable[Passage]) -> None:
    """Replace the passages of the clip `clip_id` with `passages`, which are of its `version`."""
    update = "update clips set searched_version = ? where id = ?"
    if not db.execute(update, [version, clip_id]).rowcount:
        return
    rows = db.execute(
        "select id, kind, key, start, text from passages where clip_id = ?", [clip_id]
    )
    stale_row_ids = {Passage(*row[1:]): row[0] for row in rows}
    new_passages = [passage for passage in passages if stale_row_ids.pop(passage, None) is None]
    db.conn.executemany(
        "delete from passages where id = ?", [(row_id,) for row_id in stale_row_ids.values()]
    )
    db.table("passages").insert_all(
        {"clip_id": clip_id, **passage._asdict()} for passage in new_passages
    )


def purge_index(db: Database) -> None:
    """Erase outdated passages, and deleted tokens from the FTS5 indexes that `db` has."""
    db.execute(f"delete from passages where clip_id in ({_SELECT_OUTDATED_CLIPS})")
    for table in {_WORD_INDEX, _TRIGRAM_INDEX} & set(db.table_names()):
        db.execute(f"insert into {table} ({table}) values ('optimize')")


def search_passages(db: Database, text: str, clip_id: str | None) -> tuple[Hit, ...]:
    """Return the passages that contain all words of `text`, optionally only in `clip_id`.

    Matches of whole words or their inflections come first, and then matches of substrings.
    """
    words = re.findall(r'[^\s"\x00\ud800-\udfff]+', text)
    if not words:
        return ()
    hits = _query_index(db, _WORD_INDEX, _quote_words(words) + "*", [], clip_id)
    if len(hits) < MAX_HITS:
        long_words, short_words = (
            [word for word in words if word[2:]],
            [word for word in words if not word[2:]],
        )
        hits += _query_index(db, _TRIGRAM_INDEX, _quote_words(long_words), short_words, clip_id)
    return tuple(dict.fromkeys(hits))[:MAX_HITS]


def _quote_words(words: list[str]) -> str:
    """Quote each of `words`, so that FTS5 never parses user input as query syntax."""
    return " ".join(f'"{word}"' for word in words)


def _query_index(
    db: Database, table: str, query: str, substrings: list[str], clip_id: str | None
) -> list[Hit]:
    """Return the passages that match `query`, if any, and contain all of the short `substrings`."""
    source = f"{table}(:query) join passages on passages.id = {table}.rowid"
    rows = db.execute(
        f"""select kind, clip_id, title, passages.key, passages.text, start
        from {source if query else "passages"} join clips on clips.id = clip_id
        where clip_id = coalesce(:clip, clip_id) and not exists
            (select 1 from json_each(:pieces) where not instr(lower(passages.text), lower(value)))
        order by {"rank, " * bool(query)} passages.id limit :limit""",
        {"query": query, "pieces": json.dumps(substrings), "clip": clip_id, "limit": MAX_HITS},
    )
    return [Hit(HitKind(kind), *columns) for kind, *columns in rows]
