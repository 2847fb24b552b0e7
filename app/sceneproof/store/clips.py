"""Clips and the versions of their transcripts."""

import json
import os
import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlite_utils import Database

from sceneproof.domain.clip import Clip, Line
from sceneproof.domain.errors import InputError
from sceneproof.domain.library import ClipEntry
from sceneproof.domain.records import Transcript
from sceneproof.store import voices
from sceneproof.store.rows import format_current_time, from_row, insert_rows, to_row

_MAX_SIGNATURES = 16  # Per clip; each copy or modification of its file adds one.


@dataclass(frozen=True, slots=True)
class ClipRow:
    """A row of the `clips` table."""

    id: str
    title: str
    video: Path | None
    duration: float | None
    has_sound: bool
    sound_only: bool
    thumbnail: bytes | None
    last_transcript: str
    chosen_transcript: str | None  # The user's choice, which takes precedence when the clip opens.
    version: str  # Changes with every write to the clip, in any process.
    digest: str = ""
    file_signatures: tuple[str, ...] = ()

    @property
    def current_transcript(self) -> str:
        """The revision of the transcript that the clip reopens with."""
        return self.chosen_transcript or self.last_transcript


def add_clip(db: Database, clip: Clip) -> None:
    """Insert `clip` unless it exists, and store its digest and file signatures."""
    title = _replace_surrogates(clip.title)
    db.execute(
        """insert or ignore into clips
        (id, title, duration, has_sound, sound_only, opened, last_transcript)
        values (?, ?, ?, 0, ?, ?, ?)""",
        [clip.id, title, clip.duration, clip.sound_only, format_current_time(), clip.revision],
    )
    save_identity(db, clip)


def save_identity(db: Database, clip: Clip) -> None:
    """Store `clip.digest` and add `clip.file_signatures`, or raise if the stored digest differs."""
    row = load_clip(db, clip.id)
    assert row
    if clip.digest and row.digest not in ("", clip.digest):
        raise InputError(
            f"The recording of {clip.title} has the SHA-256 {clip.digest}, but the library's clip "
            f"{clip.id} has {row.digest}."
        )
    signatures = [*dict.fromkeys((*row.file_signatures, *clip.file_signatures))][-_MAX_SIGNATURES:]
    columns = {"digest": clip.digest or row.digest, "file_signatures": " ".join(signatures)}
    db.table("clips").update(clip.id, columns)


def find_ids_by_prefix(db: Database, clip_id: str, length: int) -> list[str]:
    """Return the IDs that share `length` leading characters with `clip_id`, hashed clips first."""
    select = "select id from clips where substr(id, 1, ?) = ? order by digest = '', opened desc"
    return [row[0] for row in db.execute(select, [length, clip_id[:length]])]


def list_unhashed_ids(db: Database) -> list[str]:
    """Return the IDs of the clips that have results, edits or codings, but a pending digest."""
    select = """select id from clips where digest = '' and file_signatures != '' and (
        id in (select clip_id from explanations union select clip_id from edits
            union select clip_id from codings)
        or exists (select 1 from transcripts where clip_id = clips.id and (
            id in (select transcript_id from analyses)
            or exists (select 1 from lines where transcript_id = transcripts.id and machine))))"""
    return [clip_id for (clip_id,) in db.execute(select)]


def count_shared_lines(db: Database, texts: Sequence[str]) -> Counter[str]:
    """For the ID of each clip that has edits or codings, count which of `texts` are its lines."""
    select = """select clip_id, count(distinct text) from transcripts
        left join lines on transcript_id = id and text in (select value from json_each(?))
        where clip_id in (select clip_id from edits union select clip_id from codings)
        group by clip_id"""
    return Counter(dict(db.execute(select, [json.dumps(texts)])))


def find_id_by_revision(db: Database, revision: str) -> str | None:
    """Return the ID of the clip without a recording that has the transcript `revision`."""
    # The ID of such a clip is the revision of its first transcript.
    select = """select clip_id from transcripts where revision = ?
        and clip_id in (select clip_id from transcripts where revision = clip_id)
        order by clip_id != revision"""
    return next((str(clip_id) for (clip_id,) in db.execute(select, [revision]).fetchall()), None)


def add_transcript(db: Database, clip_id: str, transcript: Transcript) -> None:
    """Insert `transcript` for the clip `clip_id`, unless its revision exists."""
    origin = transcript.origin and _replace_surrogates(transcript.origin)
    db.execute(
        "update transcripts set origin = ? where clip_id = ? and revision = ? and origin is null",
        [origin, clip_id, transcript.revision],
    )
    cursor = db.execute(
        """insert or ignore into transcripts (clip_id, revision, origin, language, created)
        values (?, ?, ?, ?, ?)""",
        [clip_id, transcript.revision, origin, transcript.language, format_current_time()],
    )
    if cursor.rowcount:
        records = (
            to_row(line, transcript_id=cursor.lastrowid, position=position)
            for position, line in enumerate(transcript.lines)
        )
        insert_rows(db, "lines", records)
        voices.save_voices(db, clip_id, transcript.revision, transcript.voices)


def select_transcript(db: Database, clip_id: str, revision: str, chosen: bool = False) -> None:
    """Mark the transcript `revision` of `clip_id` as last opened and, if `chosen`, as preferred."""
    choice = {"chosen_transcript": revision} if chosen else {}
    db.table("clips").update(
        clip_id, {"last_transcript": revision, "opened": format_current_time(), **choice}
    )


def set_video(
    db: Database, clip_id: str, video: Path, has_sound: bool, thumbnail: bytes | None
) -> None:
    """Store the path `video` of the clip `clip_id`, with `has_sound` and the JPEG `thumbnail`."""
    columns = {
        "video": os.fsencode(video.absolute()),
        "has_sound": has_sound,
        "thumbnail": thumbnail,
    }
    db.table("clips").update(clip_id, columns)


def set_title(db: Database, clip_id: str, title: str) -> None:
    """Store `title` as the title of the clip `clip_id`."""
    db.table("clips").update(clip_id, {"title": _replace_surrogates(title)})


def bump_version(db: Database, clip_id: str) -> str | None:
    """Give the clip `clip_id` a new version and return it, or None if there is no such clip."""
    version = secrets.token_hex(8)
    cursor = db.execute("update clips set version = ? where id = ?", [version, clip_id])
    return version if cursor.rowcount else None


def load_versions(db: Database) -> dict[str, str]:
    """Return the version of each clip, by clip ID."""
    return dict(db.execute("select id, version from clips"))


def load_titles(db: Database) -> dict[str, str]:
    """Return the title of each clip by clip ID, in alphabetical order of the titles."""
    return dict(db.execute("select id, title from clips order by title collate nocase, id"))


def load_clip(db: Database, clip_id: str) -> ClipRow | None:
    """Return the row of the clip `clip_id`, or None if there is no such clip."""
    row = next(db.query("select * from clips where id = ?", [clip_id]), None)
    if row is None:
        return None
    del row["opened"], row["searched_version"]
    row |= {flag: bool(row[flag]) for flag in ("has_sound", "sound_only")}
    row["file_signatures"] = tuple(row.get("file_signatures", "").split())
    return ClipRow(video=_decode_path(row.pop("video")), **row)


def load_lines(db: Database, transcript_id: int) -> tuple[Line, ...]:
    """Return the lines of the transcript `transcript_id`, in order."""
    select = "select * from lines where transcript_id = ? order by position"
    return tuple(from_row(Line, row) for row in db.query(select, [transcript_id]))


def list_entries(db: Database) -> tuple[ClipEntry, ...]:
    """Return an entry for each clip, the most recently opened first."""
    rows = db.query(
        """select id, title, video, duration, opened, thumbnail,
            (select count(*) from explanations where clip_id = clips.id) as explanations
        from clips order by opened desc"""
    )
    return tuple(ClipEntry(video=_decode_path(row.pop("video")), **row) for row in rows)


def delete_clip(db: Database, clip_id: str) -> None:
    """Delete the clip `clip_id` and, by cascade, every row that refers to it."""
    db.execute("delete from clips where id = ?", [clip_id])


def _decode_path(encoded_path: bytes | None) -> Path | None:
    return None if encoded_path is None else Path(os.fsdecode(encoded_path))


def _replace_surrogates(file_name: str) -> str:
    return file_name.encode(errors="replace").decode()
