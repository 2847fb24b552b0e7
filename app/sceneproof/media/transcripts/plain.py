"""The reader for transcripts in running text, with or without timestamps."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from sceneproof.media import limits
from sceneproof.media.cues import SENTENCE_END, Cue, check_length, check_line_count, infer_end_times
from sceneproof.media.file_types import reject_structured_text
from sceneproof.media.speakers import (
    OVERLAP_MARK,
    SpeakerLabels,
    are_names,
    clean_display_name,
    matches_name_pattern,
)
from sceneproof.media.timecodes import parse_clock
from sceneproof.media.transcripts.jefferson import parse_jefferson
from sceneproof.media.transcripts.layout import (
    MAX_PARAGRAPH_CHARACTERS,
    join_wrapped_rows,
    remove_row_numbers,
)
from sceneproof.media.transcripts.screenplay import parse_screenplay
from sceneproof.media.transcripts.timestamps import (
    INLINE_TIMESTAMP,
    Timestamp,
    find_leading_timestamps,
    remove_screen_reader_times,
)

_TAB_LABEL = re.compile(r"([^\t:]{1,60}?):?(?: *\t+|  )(\S.*)")
_MAX_HEADER_ROWS = 30
_MAX_OVERLAP_SECONDS = 60  # The maximum offset of a timestamp before the previous one.
_MAX_FIRST_START_SECONDS = 4 * 3600  # A later first timestamp is a time of day.
_BROADCAST_START_SECONDS = 10 * 3600
_MIN_WORD_SECONDS = 0.25


@dataclass(slots=True)
class _Turn:
    """The rows, including empty ones, from one leading timestamp to the next."""

    timestamp: Timestamp
    name: str | None
    rows: list[str] = field(default_factory=list)

    @property
    def texts(self) -> list[str]:
        """The rows that are not empty."""
        return list(filter(None, self.rows))

    def pop_text(self, position: int) -> str:
        """Remove the non-empty row at `position`, and return it as a speaker's name."""
        index = [index for index, row in enumerate(self.rows) if row][position]
        return clean_display_name(self.rows.pop(index).rstrip(":"))


def parse_plain_text(text: str, is_export: bool, notify: Callable[[str], None]) -> list[Cue]:
    """Return the cues in `text`. If `is_export`, Sceneproof wrote it with a row for each line.

    `notify` receives a message for each omitted part that might be speech.
    """
    indented_rows = [row.rstrip() for row in text.split("\n")]
    check_line_count(sum(map(bool, indented_rows)))
    for row in indented_rows:
        check_length(row, 10 * limits.MAX_LINE_CHARACTERS)  # Timestamps may split it into lines.
    original_rows = indented_rows
    indented_rows = original_rows if is_export else remove_row_numbers(original_rows)
    is_numbered = indented_rows is not original_rows
    rows = remove_screen_reader_times("\n".join(map(_normalize_row, indented_rows))).split("\n")
    has_trailing_timestamps = _has_trailing_timestamps(rows)
    timestamps = {} if has_trailing_timestamps else find_leading_timestamps(rows)
    # The title of an extract may say where in the recording it starts.
    is_untimed = not (has_trailing_timestamps or is_export) and 8 * (len(timestamps) - 1) < len(
        rows
    )
    if (
        is_untimed
        and (is_numbered or not timestamps)
        and (cues := parse_jefferson(indented_rows, is_numbered))
    ):
        return cues
    if is_untimed and not timestamps and (cues := parse_screenplay(indented_rows)):
        return cues
    if not is_export:
        reject_structured_text(text, has_timestamps=bool(timestamps) or not is_untimed)
    if not timestamps:
        rows = _convert_labels(rows)
    if not is_export and (paragraphs := join_wrapped_rows(rows, timestamps, notify)) is not rows:
        rows, timestamps = paragraphs, timestamps and find_leading_timestamps(paragraphs)
    if timestamps:
        return _parse_leading_timestamps(rows, timestamps)
    rows = _remove_header(rows)
    if has_trailing_timestamps:
        return _parse_trailing_timestamps(rows)
    if any(INLINE_TIMESTAMP.search(row) for row in rows):
        return _build_timed_cues([_Turn(Timestamp(0), None, rows)])
    return [Cue(row) for row in rows if row]


def _normalize_row(row: str) -> str:
    """Remove Markdown emphasis around a name, and shorten runs of whitespace to two characters."""
    row = re.sub(r"\s{3,}", lambda gap: " \t" if "\t" in gap[0] else "  ", row.strip())
    return re.sub(r"^\*\*(.{1,80}?)\*\*|^\*([^*]{1,80}?(?::|(?=\*:)))\*", r"\1\2", row)


def _convert_labels(rows: list[str]) -> list[str]:
    """Write a colon after names that precede a wide gap, and after a deposition's `Q.` and `A.`."""
    if all(sum(row.startswith(label) for row in rows) > 1 for label in ("Q.", "A.")):
        return [re.sub(r"^([QA])\.\s+", r"\1: ", row) for row in rows]
    matches = [_TAB_LABEL.fullmatch(row) for row in rows]
    names = [match[1] for match in matches if match]
    if 2 * len(names) < sum(map(bool, rows)) or not are_names(names):
        return rows
    return [
        ": ".join(match.groups()) if match else row
        for row, match in zip(rows, matches, strict=True)
    ]


def _remove_header(rows: list[str]) -> list[str]:
    """Remove a title and metadata: rows with no sentence, above an empty row and the first turn."""
    speakers = SpeakerLabels(list(filter(None, rows)))
    start, header_names = 0, set()
    for index, row in enumerate(rows[: 2 * _MAX_HEADER_ROWS]):
        name, words = speakers.split_label(row)
        if not row:
            start = index + 1
        elif SENTENCE_END.search(row) or INLINE_TIMESTAMP.search(row) or (name and not words):
            return rows[start:] if speakers.split_label(rows[start])[0] else rows
        elif row.startswith(("[", "(")) or name in header_names:
            break
        elif name and speakers.find_recurring_speaker(name):
            # "Interviewer: Ann Lee" introduces a speaker.
            if index == start and not (
                start and matches_name_pattern(words) and not words.isalpha()
            ):
                return rows[start:]
            header_names.add(name)
    return rows


def _has_trailing_timestamps(rows: list[str]) -> bool:
    matches = [(row, match) for row in rows for match in INLINE_TIMESTAMP.finditer(row)]
    if any(match[1] for _, match in matches):  # The format of f4.
        return True
    texts = [
        row[: match.start()] for row, match in matches if match.end() == len(row) > len(match[0])
    ]
    sentence_count = sum(bool(SENTENCE_END.search(text)) for text in texts)
    return sentence_count >= max(2, len(texts) / 2, sum(map(bool, rows)) / 4)


def _parse_inline_timestamp(match: re.Match[str]) -> float:
    return parse_clock(next(filter(None, match.groups())).replace("-", "."))


def _parse_trailing_timestamps(rows: list[str]) -> list[Cue]:
    """Parse rows in which each timestamp follows its words and gives their end time."""
    speakers = SpeakerLabels(list(filter(None, rows)))
    groups: list[list[Cue]] = [[]]
    times: list[float] = []
    for row in filter(None, rows):
        offset, name = 0, speakers.split_label(row)[0]
        for match in [*INLINE_TIMESTAMP.finditer(row), None]:
            if words := row[offset : match.start() if match else None].strip():
                groups[-1].append(Cue(words, speaker=name if offset else None))
            if match:
                groups.append([])
                times.append(_parse_inline_timestamp(match))
                offset = match.end()
    if not times or _has_restart(times):
        return [cue for cues in groups for cue in cues]
    # If the first words cannot have been spoken by their timestamp, each one is a start time.
    are_starts = times[0] < _MIN_WORD_SECONDS * sum(len(cue.text.split()) for cue in groups[0])
    starts = [*times, times[-1]] if are_starts and "#" not in "".join(rows) else [0, *times]
    ends = infer_end_times([*starts, *times])
    return [
        replace(cue, start=start, end=ends[start])
        for cues, start in zip(groups, starts, strict=True)
        for cue in cues
    ]


def _has_restart(times: list[float]) -> bool:
    return any(next_time < time - _MAX_OVERLAP_SECONDS for time, next_time in pairwise(times))


def _parse_leading_timestamps(rows: list[str], timestamps: dict[int, Timestamp]) -> list[Cue]:
    """Parse rows in which each timestamp starts a turn that runs to the next timestamp."""
    turns: list[_Turn] = []
    for index, next_index in pairwise([*timestamps, len(rows)]):
        timestamp = timestamps[index]
        name = timestamp.name or (turns[-1].name if turns and timestamp.is_bracketed else None)
        turns.append(_Turn(timestamp, name, [timestamp.text, *rows[index + 1 : next_index]]))
    preamble = _Turn(replace(turns[0].timestamp, start=0, end=None), None, rows[: min(timestamps)])
    if not any(turn.name for turn in turns):
        _assign_names(preamble, turns)
    speakers = SpeakerLabels([text for turn in [preamble, *turns] for text in turn.texts])
    names = {turn.name for turn in turns} - {None}
    # The rows before a late first timestamp may be speech, and not only a header.
    sentences = [text for text in preamble.texts if SENTENCE_END.search(text)]
    word_count = sum(len(text.split()) for text in sentences)
    labels = [speakers.split_label(text)[0] for text in sentences]
    has_time_to_speak = turns[0].timestamp.start > max(word_count * 0.3, 10)
    if (
        (len(preamble.texts) > _MAX_HEADER_ROWS and turns[0].timestamp.start > 0)
        or any(
            label and (label in names or speakers.find_recurring_speaker(label)) for label in labels
        )
        or (word_count and not names and has_time_to_speak)
    ):
        preamble.rows = _remove_header(preamble.rows)
        return _build_timed_cues([preamble, *turns])
    if preamble.texts:
        _remove_chapter_titles(turns)
    return _build_timed_cues(turns)


def _assign_names(preamble: _Turn, turns: list[_Turn]) -> None:
    """Assign names that have a cell or a row of their own, below or above the timestamp."""
    cells = [_TAB_LABEL.fullmatch(turn.rows[0]) for turn in turns]
    if all(cells) and are_names([cell[1] for cell in cells if cell]):
        for turn, cell in zip(turns, filter(None, cells), strict=True):
            turn.name, turn.rows[0] = clean_display_name(cell[1]), cell[2]
        return
    names = [turn.texts[0].rstrip(":") for turn in turns if len(turn.texts) > 1]
    # Premiere Pro writes a name below each time range, in any case and even if there is no text.
    has_ranges = all(turn.timestamp.end and not turn.timestamp.text for turn in turns)
    name_set = set(names)
    if has_ranges and 2 * len(names) > len(turns) and 2 * len(name_set) <= len(names):
        names = [turn.texts[0].title() for turn in turns if name_set & set(turn.texts[:1])] or names
    is_single_block = has_ranges and len(names) == 1 and matches_name_pattern(names[0])
    if len(names) == len(turns) and (is_single_block or are_names(names)):
        for turn in turns:
            turn.name = turn.pop_text(0)
        return
    # A name above a timestamp applies to every turn up to the next name.
    previous_turns = [preamble, *turns[:-1]]
    name_rows = {
        index: previous.texts[-1].rstrip(":")
        for index, previous in enumerate(previous_turns)
        if len(previous.texts) > (index > 0)
    }
    if len(name_rows) < len(turns):
        has_text = all(turn.timestamp.text for turn in turns)
        name_rows = {
            index: name
            for index, name in name_rows.items()
            if has_text and matches_name_pattern(name)
        }
    if 0 in name_rows and are_names(list(name_rows.values())):
        for index, (previous, turn) in enumerate(zip(previous_turns, turns, strict=True)):
            turn.name = previous.pop_text(-1) if index in name_rows else previous.name


def _remove_chapter_titles(turns: list[_Turn]) -> None:
    """Remove YouTube's chapter titles, which are a second row after a caption's single row."""
    is_youtube = not turns[0].timestamp.has_hours and not any(
        turn.name or turn.timestamp.text for turn in turns
    )
    if is_youtube and 3 * sum(len(turn.texts) == 1 for turn in turns) >= 2 * len(turns):
        for turn in turns[:-1]:
            if len(turn.texts) == 2 and not turn.texts[1].endswith("."):
                turn.rows = turn.texts[:1]


def _build_timed_cues(turns: list[_Turn]) -> list[Cue]:
    names = {turn.name for turn in turns if turn.name}
    speakers = SpeakerLabels([text for turn in turns for text in turn.texts])
    segments: list[tuple[Cue, float, float | None]] = []
    for turn in turns:
        start = turn.timestamp.start
        for paragraph in _split_paragraphs(turn, names, speakers):
            for cue, time in _split_at_timestamps(paragraph, speakers):
                start = start if time is None else time
                segments.append((cue, start, turn.timestamp.end))
    starts = [start for _, start, _ in segments]
    first_start = turns[0].timestamp.start
    is_time_of_day = 2 * sum(turn.timestamp.is_time_of_day for turn in turns) > len(turns) or (
        first_start > _MAX_FIRST_START_SECONDS
        and not 0 <= first_start - _BROADCAST_START_SECONDS <= _MAX_OVERLAP_SECONDS
    )
    if is_time_of_day or _has_restart(starts):
        return [cue for cue, *_ in segments]
    ends = infer_end_times(starts)
    return [
        replace(cue, start=start, end=end if end and end > start else ends[start])
        for cue, start, end in segments
    ]


def _split_paragraphs(turn: _Turn, names: set[str], speakers: SpeakerLabels) -> list[Cue]:
    """Attribute the paragraphs of a named `turn` to its speaker, up to another speaker's label."""
    if not turn.name:
        return [Cue(text) for text in turn.texts]
    cues: list[Cue] = []
    speaker = turn.name
    for previous_row, row in pairwise(["", *turn.rows]):
        label, words = speakers.split_label(row)
        if cues and label and (label in names or speakers.find_recurring_speaker(label)):
            speaker, previous_row, row = label, "", words
        if previous_row and row and cues and len(cues[-1].text) < MAX_PARAGRAPH_CHARACTERS:
            cues[-1] = replace(cues[-1], text=f"{cues[-1].text} {row}")
        elif row:
            cues.append(Cue(row, speaker=speaker, has_explicit_speaker=True))
    return cues


def _split_at_timestamps(cue: Cue, speakers: SpeakerLabels) -> Iterator[tuple[Cue, float | None]]:
    """Yield the segments of `cue` between inline timestamps, each with the time before it."""
    paragraph, speaker = cue.text, cue.speaker or speakers.split_label(cue.text)[0]
    text, offset, time = "", 0, None
    for match in INLINE_TIMESTAMP.finditer(paragraph):
        text, offset = text + paragraph[offset : match.start()], match.end()
        overlap_names = OVERLAP_MARK.findall(text)
        if not overlap_names or not overlap_names[-1]:
            yield replace(cue, text=text), time
            cue, text, time = replace(cue, speaker=speaker), "", _parse_inline_timestamp(match)
    yield replace(cue, text=text + paragraph[offset:]), time
