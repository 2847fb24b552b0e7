"""Parsing of times and their units, shared by all subtitle and transcript readers."""

import re
from collections.abc import Callable, Iterable
from statistics import median

CLOCK_TIME_PATTERN = r"(?:\d{1,3}:)?\d{1,2}:\d{1,3}(?:[.,:]\d{1,9})?"

# A timecode between the words of a sentence is spoken text, and is not matched.
_FRAME_TIMECODE = re.compile(
    r"(?<![\d:;])(?!(?<=[a-z] )[\d:;]{10,11}(?:[.?!]|,? [a-z]))"
    r"(\d\d?)[:;](\d\d)[:;](\d\d)([:;])(\d\d)(?![\d:])"
)
_NOMINAL_FRAME_RATES = (25, 30, 50, 60)
_DROP_FRAME_RATES = (30, 60)
# An upper bound on a word's duration in seconds, and a lower bound in milliseconds.
_MAX_SECONDS_PER_WORD = 20
_CHARACTERS_PER_WORD = 6


def parse_clock(clock: str) -> float:
    """Return the seconds in a time such as `1:02:03,5`, `02:03.500`, `2:03` or `1:02:03:500`."""
    whole_seconds, _, fraction = clock.replace(",", ".").replace(";", ":").partition(".")
    fields = whole_seconds.split(":")
    if len(fields) == 4:
        fraction = fields.pop()
    seconds = sum(int(field) * 60**power for power, field in enumerate(reversed(fields)))
    return float(f"{seconds}.{fraction or 0}")


def format_clock(seconds: float) -> str:
    """Format `seconds` as `HH:MM:SS.mmm`."""
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


def convert_frame_timecodes(
    text: str, frame_rate: float | None, notify: Callable[[str], None]
) -> str:
    """Rewrite each SMPTE timecode (`HH:MM:SS:FF`) in `text` as `HH:MM:SS.mmm`.

    A semicolon before the frames means drop-frame. Other timecodes use the video's `frame_rate`,
    in frames per second, or else the lowest common rate that fits, which is passed to `notify`.
    """
    timecodes = _FRAME_TIMECODE.findall(text)
    max_frame = max((int(timecode[4]) for timecode in timecodes), default=0)
    if not timecodes or max_frame >= _NOMINAL_FRAME_RATES[-1]:  # Then the field is centiseconds.
        return text
    is_drop_frame = any(timecode[3] == ";" for timecode in timecodes)
    if is_drop_frame:
        frame_rate = next(rate for rate in _DROP_FRAME_RATES if rate > max_frame) / 1.001
    elif not frame_rate or round(frame_rate) <= max_frame:
        frame_rate = next(rate for rate in _NOMINAL_FRAME_RATES if rate > max_frame)
        if max_frame:
            notify(f"its timecodes state no frame rate, and were read at {frame_rate} fps.")
    nominal_rate = round(frame_rate)
    # A sequence may start at 01:00:00:00, and fractional rates drift only from that start.
    first_hour = min(int(timecode[0]) for timecode in timecodes)

    def convert_timecode(match: re.Match[str]) -> str:
        minutes = (int(match[1]) - first_hour) * 60 + int(match[2])
        frame_count = (minutes * 60 + int(match[3])) * nominal_rate + int(match[5])
        dropped_count = is_drop_frame * nominal_rate // 15 * (minutes - minutes // 10)
        return format_clock(first_hour * 3600 + (frame_count - dropped_count) / frame_rate)

    return _FRAME_TIMECODE.sub(convert_timecode, text)


def infer_units_per_second(utterances: Iterable[tuple[float, float, str]]) -> int:
    """Return 1000 if the (start, end, text) `utterances` count milliseconds, or 1 for seconds."""
    word_durations = [
        (end - start) * _CHARACTERS_PER_WORD / len(text)
        for start, end, text in utterances
        if end > start and text
    ]
    return 1000 if word_durations and median(word_durations) > _MAX_SECONDS_PER_WORD else 1
