"""Formats and parses times, and indexes time spans for range queries."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from datetime import datetime
from itertools import accumulate

from sceneproof.domain.clip import Span, format_timecode
from sceneproof.domain.errors import InputError

_TIME_PATTERN = re.compile(r"(?:(?:(\d{1,3}):)?(\d{1,4}):)?(\d{1,6}(?:[.,]\d*)?)")


def format_precise_time(seconds: float) -> str:
    """Return `seconds` with millisecond precision, such as `1:02.480`."""
    whole_seconds, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{format_timecode(whole_seconds)}.{milliseconds:03}"


def format_local_time(timestamp: str) -> str:
    """Return the ISO 8601 `timestamp` in local time, to the minute."""
    return f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M}"


def parse_time(text: str) -> float:
    """Return `text` as seconds.

    Raise `InputError` unless it is like `62.5`, `1:02.5` or `0:01:02`.
    """
    if not (match := _TIME_PATTERN.fullmatch(text.strip())):
        raise InputError(f"“{text}” is not a time. Write it like 62.5, 1:02.5 or 0:01:02.")
    hours, minutes, seconds = match.groups("0")
    return int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))


def parse_span(start: str, end: str) -> Span:
    """Return the span between the texts `start` and `end`. Raise `InputError` if it is reversed."""
    span = Span(parse_time(start), parse_time(end))
    if span.end < span.start:
        raise InputError(f"The end ({end}) must not be before the start ({start}).")
    return span


class TimeIndex:
    """An interval index over spans in any order, which may overlap. None is never matched."""

    def __init__(self, spans: Iterable[Span | None]) -> None:
        self._items = sorted(
            (span.start, span.end, index) for index, span in enumerate(spans) if span
        )
        self._max_ends = list(accumulate((end for _, end, _ in self._items), max))

    def find_last_started(self, time: float) -> int | None:
        """Return the index of the last span that starts at or before `time`, in seconds, or
        None.
        """
        started_count = bisect_right(self._items, time, key=lambda item: item[0])
        return self._items[started_count - 1][2] if started_count else None

    def find_overlapping(self, start: float, end: float) -> list[int]:
        """Return the indexes of the spans that overlap `start` to `end`, in seconds."""
        first_index = bisect_left(self._max_ends, start)
        last_index = bisect_right(self._items, end, key=lambda item: item[0])
        return [
            index for _, span_end, index in self._items[first_index:last_index] if span_end >= start
        ]
