"""The reader for delimited tables (CSV, TSV and ELAN's export) with a row for each utterance."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from unicodedata import normalize

from sceneproof.domain.errors import InputError
from sceneproof.media.cues import Cue, check_line_count, infer_end_times
from sceneproof.media.speakers import are_names, clean_display_name
from sceneproof.media.timecodes import CLOCK_TIME_PATTERN, infer_units_per_second, parse_clock
from sceneproof.media.transcripts.tiers import Annotation, Tier, select_flat_tiers

Row = list[str]

# The column headers that tools write, without spaces, punctuation and units.
_HEADER_PATTERNS = {
    "text": r"text|dialog(ue)?|transcript(ion)?(text)?|utterance|sentence|speech|content|caption"
    r"|subtitle|annotation(value)?|message|words?|line",
    "speaker": r"speaker(name|label)?|name|participant|character|person|who|speakerid|role",
    "tier": r"tier(name)?",
    "start": r"(start|begin)(time(code|stamp)?)?|time(code|stamp)?(in|start)?|from|in|onset|tmin",
    "end": r"(end|stop)(time(code|stamp)?)?|time(code|stamp)?(out|end)|to|out|offset|tmax",
}
_UNIT_PATTERN = r"(in)?(ms|msec|milliseconds|s|secs?|seconds|hhmmss(ms)?|ssmsec|pal|ntsc)?"
_ELAN_TIME_HEADER = re.compile(r".+ - (hh:mm:ss\.ms|ss\.msec|msec|PAL|PAL-50fps|NTSC)")
_NO_TRANSCRIPT_MESSAGE = (
    "is a table in which no transcript was found. Give it a header row: text, with any of "
    "speaker, start and end."
)
_HEAD_ROW_COUNT = 20  # The header row may be below a title.
_GROUPED_INTEGER = re.compile(r"\d{1,3}([,.'’ \xa0\u202f]\d{3})*")
_NUMBER = re.compile(r"\d{1,12}([.,]\d+)?([eE][+-]?\d\d?)?")
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*+)"')


@dataclass(frozen=True, slots=True)
class _Columns:
    """The index of the column that has each role."""

    text: int
    speaker: int | None = None
    start: int | None = None
    end: int | None = None
    duration: int | None = None
    tier: int | None = None


def parse_table(text: str, is_table: bool, notify: Callable[[str], None]) -> list[Cue] | None:
    """Return a cue for each row of `text`, or None if it is no table and `is_table` is false.

    `notify` receives the names of tiers that are not read as speech.
    """
    text = re.sub(r'^"?#file:.*', "", text, flags=re.MULTILINE)  # ELAN's media file header.
    head = [row for row in text[:20_000].split("\n") if row.strip()][:_HEAD_ROW_COUNT]
    for index, row in enumerate(head):
        for delimiter in "\t,;|":
            header = _strip_cells(
                next(csv.reader([row], delimiter=delimiter, skipinitialspace=True))
            )
            if not (is_table or delimiter in "".join(head[index + 1 : index + 2])):
                continue
            columns = _match_header(header, is_table)
            has_tier_columns = not (columns and columns.speaker is not None)
            if has_tier_columns and _ELAN_TIME_HEADER.fullmatch("".join(header[:1])):
                rows = _split_rows(text[text.index(row) :], delimiter)[1:]
                return _read_tier_columns(header, rows, notify)
            if columns:
                rows = [
                    cells
                    for cells in _split_rows(text[text.index(row) :], delimiter)
                    if cells != header
                ]
                return _read_rows(rows, columns, len(header), notify)
    if not head:
        return None
    if is_table and head[0].strip('" ').lower() == "text":
        return [Cue(",".join(row)) for row in _split_rows(text, ",")[1:]]
    delimiter = max("\t;,", key=lambda candidate: sum(candidate in row for row in head))
    if not is_table and not _is_grid(list(csv.reader(head, delimiter=delimiter))):
        return None
    rows = _split_rows(text, delimiter)
    # A title or a footer has one cell, which is the first.
    rows = [row for row in rows if any(row[1:])] or rows
    columns = _infer_columns(rows)
    texts = [_get_cell(row, columns.text) for row in rows]
    if not any(map(_is_time, rows[0])):
        rows = rows[1:]
    if re.fullmatch(_HEADER_PATTERNS["speaker"], texts[0].lower().replace(" ", "")) or (
        len(set(texts)) <= len(texts) / 2 and columns.text < (columns.start or 0)  # Only labels.
    ):
        raise InputError(_NO_TRANSCRIPT_MESSAGE)
    return _read_rows(rows, columns, max(map(len, rows[:_HEAD_ROW_COUNT])), notify)


def _is_grid(rows: list[Row]) -> bool:
    """Return whether most `rows` have three or more cells, with a clock time or two numbers."""
    grid_rows = [_strip_cells(row) for row in rows if len(row) > 2 and any(row[1:])]
    columns = list(zip(*grid_rows, strict=False))
    return 3 * len(grid_rows) >= 2 * len(rows) and (
        sum(_are_times(cells[1:] or cells) for cells in columns) > 1
        or (
            len(grid_rows) == len(rows)
            and len(set(map(len, rows))) == 1
            and any(
                all(re.fullmatch(CLOCK_TIME_PATTERN, cell) for cell in cells) for cells in columns
            )
        )
    )


def _strip_cells(row: Sequence[str]) -> Row:
    return [cell.strip() for cell in row]


def _get_cell(row: Row, column: int | None) -> str:
    return row[column] if column is not None and column < len(row) else ""


def _split_rows(text: str, delimiter: str) -> list[Row]:
    check_line_count(text.count("\n") // 2)
    raw_rows = [row.split(delimiter) for row in text.split("\n") if row.strip()]
    if delimiter == "\t" and len(set(map(len, raw_rows))) == 1:
        # Whisper quotes nothing, so a quotation mark in its text may never be closed.
        rows = [[_unquote_cell(cell) for cell in _strip_cells(row)] for row in raw_rows]
    else:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = list(map(_strip_cells, reader))
        except csv.Error as error:
            raise InputError(f"is a table that cannot be read ({error}).") from error
    return [row for row in rows if any(row)]


def _unquote_cell(cell: str) -> str:
    return match[1].replace('""', '"').strip() if (match := _QUOTED_CELL.fullmatch(cell)) else cell


def _match_header(header: Row, is_table: bool) -> _Columns | None:
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in header]
    if {"kind", "verdict"} <= set(names):
        raise InputError("is Sceneproof's table of proofs and events, not a transcript.")
    indices = {}
    for role, pattern in _HEADER_PATTERNS.items():
        unit = _UNIT_PATTERN if role in ("start", "end") else ""
        # Earlier alternatives take precedence: "Line" is the text column only if "Text" is absent.
        for alternative in re.split(r"\|(?![^()]*\))", pattern):
            if matches := [
                index for index, name in enumerate(names) if re.fullmatch(alternative + unit, name)
            ]:
                indices[role] = matches[0]
                break
    is_prose = not is_table and any(cell.endswith((".", "?", "!")) for cell in header)
    if "text" not in indices or not indices.keys() & {"speaker", "tier", "start"} or is_prose:
        return None
    return _Columns(**indices)


def _infer_columns(rows: list[Row]) -> _Columns:
    """Assign roles to columns that have no known header. The longest column is the text."""
    body = rows[1:] if len(rows) > 1 and not any(map(_is_time, rows[0])) else rows
    width = max(map(len, rows[:_HEAD_ROW_COUNT]), default=0)
    columns = {index: [_get_cell(row, index) for row in body] for index in range(width)}
    counters = [[str(first + offset) for offset in range(len(body))] for first in (0, 1, 2)]
    numeric_columns = [index for index, cells in columns.items() if _are_times(cells)]
    time_columns = [index for index in numeric_columns if columns[index] not in counters]
    text_columns = [
        index
        for index, cells in columns.items()
        if index not in numeric_columns and any(cells) and not cells[0].endswith(".eaf")
    ]
    if not time_columns or not text_columns:
        raise InputError(_NO_TRANSCRIPT_MESSAGE)
    # ELAN may write each time as a clock time, as seconds and as milliseconds.
    clock_columns = [index for index in time_columns if ":" in "".join(columns[index])]
    decimal_columns = [
        index for index in time_columns if re.search(r"\d[.,]\d", " ".join(columns[index]))
    ]
    same_format = clock_columns or (decimal_columns if len(decimal_columns) > 1 else time_columns)
    start, end, duration = same_format[0], next(iter(same_format[1:]), None), None
    if end is not None:
        first_times, second_times = (
            [
                _parse_time(cell, not _NUMBER.fullmatch(cell), "") if _is_time(cell) else 0.0
                for cell in columns[index]
            ]
            for index in (start, end)
        )
        reversed_count = sum(map(float.__gt__, first_times, second_times))
        if reversed_count == len(body) and second_times == sorted(set(second_times)):
            start, end = end, start
        elif 4 * reversed_count > len(body):
            end, duration = None, end
    leading_columns = [index for index in text_columns if index < time_columns[0]]
    trailing_columns = [index for index in text_columns if index > time_columns[-1]]
    is_elan_layout = len(time_columns) > 1 and len(trailing_columns) == 1
    candidates = trailing_columns if is_elan_layout else text_columns
    text = max(candidates, key=lambda index: sum(map(len, columns[index])))
    if is_elan_layout and are_names(columns[text]):
        text = max(text_columns, key=lambda index: sum(map(len, columns[index])))
    speakers = [index for index in text_columns if index < text][-1:] or [
        index for index in text_columns if index > text and are_names(_clean_names(columns[index]))
    ]
    inferred_columns = _Columns(text, speakers[0] if speakers else None, start, end, duration)
    if is_elan_layout and leading_columns and text not in leading_columns:
        tier_keys = list(
            zip(*(_clean_names(columns[index]) for index in leading_columns), strict=True)
        )
        is_grouped = max(Counter(key for key, _ in groupby(tier_keys)).values()) == 1
        if is_grouped or any(re.fullmatch(r"\w+@[^.]+", key[0]) for key in tier_keys):
            speaker = leading_columns[1] if len(leading_columns) > 1 else None
            return replace(inferred_columns, tier=leading_columns[0], speaker=speaker)
    return inferred_columns


def _clean_names(cells: list[str]) -> list[str]:
    """Give each name its most frequent spelling, ignoring case, width and a final period."""
    names = [clean_display_name(cell.rstrip(":")) for cell in cells]
    keys = {name: normalize("NFKC", name).casefold().rstrip(".") for name in names}
    name_counts = Counter(names)
    ranked_names = sorted(keys, key=lambda name: (name_counts[name], name.istitle()))
    spellings = {keys[name]: name for name in ranked_names}
    return [spellings[keys[name]] for name in names]


def _is_time(cell: str) -> bool:
    return any(
        re.fullmatch(pattern, cell) for pattern in (CLOCK_TIME_PATTERN, _NUMBER, _GROUPED_INTEGER)
    )


def _are_times(cells: Sequence[str]) -> bool:
    """Return whether most `cells` are times. `_parse_time` reports any other value."""
    return 4 * sum(map(_is_time, cells)) >= 3 * len(cells)


def _read_tier_columns(header: Row, rows: list[Row], notify: Callable[[str], None]) -> list[Cue]:
    """Read ELAN's export with a separate column for each tier."""
    units = [match[1] if (match := _ELAN_TIME_HEADER.fullmatch(cell)) else None for cell in header]
    start, end, *_ = [*(index for index, unit in enumerate(units) if unit == units[0]), -1]
    # An annotation may be repeated in each row of the annotations that it spans.
    tier_rows = dict.fromkeys(
        (cell, name, _get_cell(row, start), _get_cell(row, end if end > 0 else None))
        for row in rows
        for name, unit, cell in zip(header, units, row, strict=False)
        if not unit and name not in ("File", "File Path", "Filename")
    )
    return _read_rows(list(map(list, tier_rows)), _Columns(0, None, 2, 3, tier=1), 4, notify)


def _read_rows(
    rows: list[Row], columns: _Columns, width: int, notify: Callable[[str], None]
) -> list[Cue]:
    for row in rows:
        if any(row[width:]):
            raise InputError(
                f"the row {', '.join(row)[:60]!r} has more cells than the table's {width} columns. "
                "Put text that holds the separator in quotation marks."
            )
    rows = [row for row in rows if _get_cell(row, columns.text)]
    check_line_count(len(rows))
    texts = [_get_cell(row, columns.text) for row in rows]
    speakers = _clean_names([_get_cell(row, columns.speaker) for row in rows])
    tier_names = _clean_names([_get_cell(row, columns.tier) for row in rows])
    end_column = columns.duration if columns.end is None else columns.end
    time_cells = [(_get_cell(row, columns.start), _get_cell(row, end_column)) for row in rows]
    spans = _parse_spans(time_cells, texts, has_durations=columns.end is None)
    entries = zip(texts, spans, speakers, tier_names, strict=True)
    if columns.tier is None or columns.start is None:
        return [
            Cue.from_utterance(text, *span, name or tier or None)
            for text, span, name, tier in entries
        ]
    annotations: defaultdict[tuple[str, str], list[Annotation]] = defaultdict(list)
    for text, span, speaker, tier_name in entries:
        annotations[tier_name, speaker].append((*span, text))
    tiers = [Tier(name, speaker or None, values) for (name, speaker), values in annotations.items()]
    return select_flat_tiers(tiers, notify)


def _parse_spans(
    cells: list[tuple[str, str]], texts: list[str], has_durations: bool
) -> Sequence[tuple[float | None, float | None]]:
    """Convert each row's `cells`, a start and an end or a duration, to seconds."""
    if not any(start for start, _ in cells):
        return [(None, None)] * len(cells)
    # One cell may hold both times: "0:05 - 0:09".
    has_durations = has_durations and any(duration for _, duration in cells)
    cells = [
        (match[1], match[2])
        if (
            match := re.fullmatch(rf"({CLOCK_TIME_PATTERN}) ?[-–>]+ ?({CLOCK_TIME_PATTERN})", start)
        )
        else (start, end)
        for start, end in ((start.strip("[]()"), end.strip("[]()")) for start, end in cells)
    ]
    values = [cell for pair in cells for cell in pair if cell]
    is_integer = all(_GROUPED_INTEGER.fullmatch(cell) or cell.isdecimal() for cell in values)
    starts: list[float] = []
    ends: list[float | None] = []
    for (start, end), text in zip(cells, texts, strict=True):
        if end and not start:
            raise InputError(f"the row of {text[:30]!r} has the end time {end} but no start time.")
        starts.append(
            _parse_time(start, is_integer, text) if start else starts[-1] if starts else 0
        )
        ends.append(
            _parse_time(end, is_integer, text) + has_durations * starts[-1] if end else None
        )
    if not any(":" in cell for cell in values):
        next_starts = infer_end_times(starts) | {max(starts): 0}
        stops = (end or next_starts[start] for start, end in zip(starts, ends, strict=True))
        scale = infer_units_per_second(zip(starts, stops, texts, strict=True))
        starts, ends = [start / scale for start in starts], [end and end / scale for end in ends]
    next_starts = infer_end_times(starts)
    return [
        (start, next_starts[start] if end is None else end)
        for start, end in zip(starts, ends, strict=True)
    ]


def _parse_time(cell: str, is_integer: bool, row_text: str) -> float:
    if re.fullmatch(CLOCK_TIME_PATTERN, cell):
        return parse_clock(cell)
    if not is_integer and not _NUMBER.fullmatch(cell):
        raise InputError(
            f"the time {cell[:30]!r} in the row of {row_text[:30]!r} cannot be read. Give seconds, "
            "milliseconds or hours:minutes:seconds."
        )
    return float(re.sub(r"\D", "", cell) if is_integer else cell.replace(",", "."))
