"""Detection of a transcript's timestamps, as distinct from times that are spoken."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from sceneproof.domain.errors import InputError
from sceneproof.media.speakers import clean_display_name, matches_name_pattern
from sceneproof.media.timecodes import parse_clock

_TIME = r"(?:\d{1,2}[:;])?\d{1,3}[:;]\d\d(?:[.,:;]\d{1,6})?(?!\d)"
_TIMESTAMP = (
    rf"(?P<open>[\[(<#{{] ?)?(?P<start>{_TIME})(?P<day> ?[AaPp]\.?[Mm]\b\.?)?"
    rf"(?: ?(?:-+>|[-–—→]) ?(?P<end>{_TIME}))?(?: ?[\])>#}}])?"
)
_REMAINDER = r"(?:(?P<after>:?\s+(?:[-–—|:]\s+)?|(?<=[\])]):?)(?P<text>.*)|:?)"
_TIMESTAMP_FIRST_ROW = re.compile(_TIMESTAMP + _REMAINDER)
_NAME_FIRST_ROW = re.compile(
    r"(?P<name>[^\s:][^\t:]{0,79}?)(?P<before>:\s*|\s+[-–—|•·@]\s+|,?\s+|(?=[\[(]))"
    + _TIMESTAMP
    + _REMAINDER
)
# Within a row a timestamp must be bracketed, and in parentheses it must have hours or end the row.
INLINE_TIMESTAMP = re.compile(
    rf"\s?(?:#(\d\d?:\d\d:\d\d(?:[-.,]\d{{1,3}})?)#|\[({_TIME})\]|\((\d\d?:\d\d:\d\d(?:\.\d+)?)\)"
    r"|\((\d{1,3}:\d\d)\)$)"
)
_YOUTUBE_ROW = re.compile(r"^((?:\d{1,2}:)?\d{1,2}:\d\d)\n?(\d{1,2} \w.*)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Timestamp:
    """The start of a row: a time in seconds, and optionally a speaker's name."""

    start: float
    end: float | None = None
    name: str | None = None
    text: str = ""  # The remainder of the row.
    is_bracketed: bool = True
    is_delimited: bool = True  # By brackets, a tab or two spaces, unlike a time in a sentence.
    has_hours: bool = True
    is_time_of_day: bool = False  # A wall-clock time, which is unrelated to the recording's time.

    @property
    def layout(self) -> tuple[bool, ...]:
        """Whether the row has a name, has text, and delimits its time."""
        return bool(self.name), bool(self.text), self.is_delimited


def find_leading_timestamps(rows: list[str]) -> dict[int, Timestamp]:
    """Return the timestamps that start `rows`, by row index. Rows are stripped or empty."""
    candidates = {
        index: parsed_row for index, row in enumerate(rows) if (parsed_row := _parse_row(row))
    }
    name_counts = Counter(timestamp.name for timestamp in candidates.values())
    layout_counts = Counter(timestamp.layout for timestamp in candidates.values())
    candidates = {
        index: timestamp
        for index, timestamp in candidates.items()
        if not timestamp.name
        or matches_name_pattern(timestamp.name)
        or (name_counts[timestamp.name] > 1 and len(timestamp.name.split()) <= 5)
        or (
            timestamp.is_delimited
            and (layout_counts[timestamp.layout] > 1 or timestamp.is_time_of_day)
            and _may_be_display_name(timestamp.name)
        )
    }
    if not candidates:
        return {}
    main_layout = Counter(timestamp.layout for timestamp in candidates.values()).most_common()[0][0]
    main_indices = [index for index in candidates if candidates[index].layout == main_layout]
    times = [candidates[index].start for index in main_indices[1:]]
    # "Ann: 7:30 suits me" has the layout of a timestamped row, so most rows must have that layout.
    min_share = 2 / 3 if all(main_layout[:2]) else 1 / 4
    body = rows[next((index for index in reversed(range(main_indices[0])) if not rows[index]), 0) :]
    is_main_layout_reliable = len(main_indices) >= max(
        2, min_share * sum(map(bool, body))
    ) and times == sorted(times)
    timestamps: dict[int, Timestamp] = {}
    for index, timestamp in candidates.items():
        is_unambiguous = timestamp.is_delimited or timestamp.has_hours
        # The row below a name and a timestamp is speech, even if it is only "7:30".
        is_speech = (previous := timestamps.get(index - 1)) and not previous.text and previous.name
        if timestamp.layout == main_layout:
            is_timestamp = is_unambiguous or (is_main_layout_reliable and not is_speech)
        elif timestamp.name and name_counts[timestamp.name] > 1 and is_unambiguous:
            is_timestamp = True
        else:
            is_alone = timestamp.is_bracketed or not timestamp.text
            is_timestamp = timestamp.is_delimited and not is_speech and is_alone
        if is_timestamp:
            timestamps[index] = timestamp
    return _remove_header_times(timestamps, name_counts)


def _may_be_display_name(name: str) -> bool:
    return len(name.split()) <= 8 and not re.search(r"[?!]|\w{3}\.( |$)", name)


def _parse_row(row: str) -> Timestamp | None:
    bracketed_name = re.fullmatch(rf"\[([^\[\]:]{{1,80}}) ({_TIME})\]:?(.*)", row)
    if bracketed_name and matches_name_pattern(bracketed_name[1]):
        row = "{} [{}]{}".format(*bracketed_name.groups())
    if not (match := _TIMESTAMP_FIRST_ROW.fullmatch(row) or _NAME_FIRST_ROW.fullmatch(row)):
        return None
    groups = match.groupdict("")
    name, text = groups.get("name", ""), groups["text"].strip()
    has_wide_gap = re.search(r"\t|\s\s", groups.get("before", "") + "|" + groups["after"])
    has_hours = len(re.findall("[:;]", groups["start"])) > 1
    is_zoom = has_hours and name.startswith("[") and name.endswith("]")
    return Timestamp(
        parse_clock(groups["start"]),
        parse_clock(groups["end"]) if groups["end"] else None,
        clean_display_name(name[1:-1] if re.fullmatch(r"\[.*\]", name) else name) or None,
        text,
        is_bracketed=bool(groups["open"]),
        is_delimited=bool(groups["open"] or has_wide_gap or not (name or text) or is_zoom),
        has_hours=has_hours,
        is_time_of_day=is_zoom or bool(groups["day"]),
    )


def _remove_header_times(
    timestamps: dict[int, Timestamp], name_counts: Counter[str | None]
) -> dict[int, Timestamp]:
    """Remove rows such as "Duration: 45:10" that precede the first real timestamp."""
    indices = list(timestamps)
    for count, (index, next_index) in enumerate(pairwise(indices[:4]), 1):
        name, start = timestamps[index].name, timestamps[index].start
        if name and name_counts[name] == 1 and start > timestamps[next_index].start + 5:
            return {later_index: timestamps[later_index] for later_index in indices[count:]}
    return timestamps


def remove_screen_reader_times(text: str) -> str:
    """Remove the spelled-out times from YouTube's `text`, as in `1:051 minute, 5 secondsHello`."""
    match_count = len(_YOUTUBE_ROW.findall(text))
    if not match_count or 2 * match_count < len(re.findall(r"^\d+:\d\d", text, re.MULTILINE)):
        return text

    def split_row(row: re.Match[str]) -> str:
        minutes, seconds = divmod(int(parse_clock(row[1])), 60)
        counts = zip((*divmod(minutes, 60), seconds), ("hour", "minute", "second"), strict=True)
        fields = (f"{count} {unit}{'s' * (count > 1)}" for count, unit in counts if count)
        if row[2].startswith(spelled_time := ", ".join(fields) or "0 seconds"):
            return f"{row[1]}\n{row[2].removeprefix(spelled_time)}"
        if "\n" in row[0]:
            return row[0]
        raise InputError(
            f"the time in {row[0][:40]!r} is not separated from its words. If this was pasted "
            "from YouTube, copy it again with YouTube's language set to English."
        )

    return _YOUTUBE_ROW.sub(split_row, text)
