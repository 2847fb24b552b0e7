"""Reading a JSON Lines file of questions, claims and event lists."""

import json
import math
import os
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from sceneproof.domain.causal import Event
from sceneproof.domain.errors import InputError
from sceneproof.domain.explanation import Query
from sceneproof.domain.proof import Listing
from sceneproof.media.files import get_file_size, prefix_errors

MAX_BYTES = 1 << 30


@dataclass(frozen=True, slots=True)
class QueryRow:
    """A row that asks a question, checks a claim or searches a clip."""

    id: Any
    query: Query
    video: Path | None
    subtitles: Path | None
    dialogue: str | None
    fields: Mapping[str, Any]  # The row's JSON object, including any `gold`.


@dataclass(frozen=True, slots=True)
class EventsRow:
    """A row that lists events whose causal links are to be scored."""

    id: Any
    events: tuple[Event, ...]
    fields: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class InvalidRow:
    """A row that could not be parsed, with the error message."""

    id: Any
    error: str


Row: TypeAlias = QueryRow | EventsRow | InvalidRow


@dataclass(frozen=True, slots=True)
class _EventSchema:
    start: float
    end: float
    text: str


@dataclass(frozen=True, slots=True)
class _RowSchema:
    id: str | int | float
    video: str | None = None
    subtitles: str | None = None
    dialogue: str | None = None
    question: str | None = None
    options: tuple[str | int | float, ...] | None = None
    claim: str | None = None
    find: str | None = None
    events: tuple[_EventSchema, ...] | None = None


def read_rows(path: Path) -> list[Row]:
    """Return a row for each non-blank line of `path`.

    Raise `InputError` if no line can be parsed.
    """
    with prefix_errors(str(path)):
        if get_file_size(path) > MAX_BYTES:
            raise InputError(f"is larger than {MAX_BYTES >> 30} GB. Split it.")
        data = path.read_bytes()
        try:
            text = data.decode(json.detect_encoding(data))
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(f"line {line} is not UTF-8. Save the file as UTF-8.") from error
        # Not `splitlines`, which also breaks at characters that a JSON string may hold.
        lines = enumerate(re.split(r"(?:\r\n?|\n)\ufeff?", text), 1)
        rows = [_parse_row(line, path, line_number) for line_number, line in lines if line.strip()]
        unparsed_rows = [row for row in rows if isinstance(row, InvalidRow) and row.id is None]
        if len(unparsed_rows) == len(rows):
            cause = (
                unparsed_rows[0].error.replace(f"{path}, line", "Line") if rows else "It is blank."
            )
            raise InputError(f"needs one JSON object with an `id` on each line. {cause}")
    return rows


def get_clip_key(row: Row) -> Hashable:
    """Return a key that is equal for rows about the same clip, without reading any file."""
    if not isinstance(row, QueryRow):
        return object()
    file = row.video or row.subtitles
    return Path(os.path.realpath(file)) if file else row.dialogue


def _parse_row(line: str, path: Path, line_number: int) -> Row:
    fields: dict[str, Any] = {}
    try:
        # Python and pandas write NaN for a missing value.
        fields = msgspec.convert(json.loads(line, parse_constant=lambda _: None), dict[str, Any])
        return _validate_row(msgspec.convert(fields, _RowSchema, strict=False), fields, path.parent)
    except json.JSONDecodeError as error:
        cause = f"this is not JSON ({error.msg}, column {error.colno})"
    except (msgspec.ValidationError, ValueError, InputError, RecursionError) as error:
        cause = str(error).replace("$.", "").rstrip(".")
    return InvalidRow(fields.get("id"), f"{path}, line {line_number}: {cause}.")


def _validate_row(row: _RowSchema, fields: Mapping[str, Any], directory: Path) -> Row:
    if sum(map(bool, (row.question, row.claim, row.find, row.events is not None))) != 1:
        raise InputError("a row needs exactly one of `question`, `claim`, `find` and `events`")
    if row.events is not None:
        return EventsRow(
            row.id, tuple(map(_parse_event, range(len(row.events)), row.events)), fields
        )
    if not (row.video or row.subtitles or row.dialogue):
        raise InputError("a row needs `video`, `subtitles` or `dialogue`")
    if row.subtitles and row.dialogue:
        raise InputError("`subtitles` and `dialogue` both give the clip's lines; leave one out")
    if row.options and not row.question:
        raise InputError("`options` go with a `question`, not with a `claim` or `find`")
    options = tuple(map(str, row.options or ()))
    text, listing = row.question or row.claim or row.find or "", Listing.EVERY if row.find else None
    query = Query(text, options, is_claim=bool(row.claim), listing=listing)
    video, subtitles = (_resolve_path(directory, name) for name in (row.video, row.subtitles))
    return QueryRow(row.id, query, video, subtitles, row.dialogue or None, fields)


def _parse_event(index: int, event: _EventSchema) -> Event:
    if not event.text.strip():
        raise InputError(f"event {index} has no text")
    if not math.isfinite(event.start + event.end):
        raise InputError(
            f"event {index} has a time that is not a number: {event.start} to {event.end}"
        )
    return Event(str(index), event.start, event.end, event.text)


def _resolve_path(directory: Path, name: str | None) -> Path | None:
    if name and "\0" in name:
        raise InputError(f"the path {name!r} holds a null character")
    # Backslashes from Windows are accepted on every system.
    return directory / name.replace("\\", "/") if name else None
