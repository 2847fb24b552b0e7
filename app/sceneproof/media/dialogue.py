"""Conversion of cues into dialogue lines, each one utterance or sound with its speaker."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, zip_longest

from sceneproof.domain.clip import Line
from sceneproof.domain.errors import InputError
from sceneproof.media import limits
from sceneproof.media.cue_merging import merge_word_lines, split_overlaps
from sceneproof.media.cues import Cue, check_byte_count, check_length, check_limit, check_line_count
from sceneproof.media.formats import parse_cues
from sceneproof.media.speakers import SpeakerLabels

# Control codes and direction marks. Joiners stay: Persian and emoji need them.
_INVISIBLE_CHARACTERS = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069"
    r"\ud800-\udfff\ufeff]"
)
_TURN_DASH = re.compile(r"(?:[-‐–—](?![-\d])|>>+) ?")
_INLINE_TURN_DASH = re.compile(
    r"(?<=[.?!…\])\"”]) (?=[-‐–—] ?[^\W\d_]|[-‐–—] ?[\[(\"“¿¡.])| (?=>>)"
)
_INLINE_LABEL = re.compile(r"(?<=[.?!…]) (?=([^\W\d_][\w' -]{0,39}): )")
_BRACKETED_TEXT = r"\[[^\[\]]*\]|\([^()]*\)|（[^（）]*）|\*[^*]+\*"
_SOUND_DESCRIPTION = re.compile(rf"(?:{_BRACKETED_TEXT}|[♪♫♬#. ])+|\[[^\[\]]*\[.*\]|\([^()]*\(.*\)")
_EDGE_SOUNDS = re.compile(r"(\[[^\[\]]*\]|\([^()]*\))? ?(.*?)(?: (\[[^\[\]]*\]))?")
_MAX_ADJACENT_GAP_SECONDS = 0.05


def parse_transcript(text: str) -> tuple[Line, ...]:
    """Return the dialogue lines in `text`, which is a transcript or the content of a subtitle
    file.
    """
    check_byte_count(len(text))
    return build_lines(parse_cues(text))


def build_lines(cues: Sequence[Cue]) -> tuple[Line, ...]:
    """Convert `cues` into dialogue lines, sorted by start time if all cues are timed."""
    check_line_count(sum(cue.text.strip().count("\n") + 1 for cue in cues))
    check_limit(sum(len(cue.text) for cue in cues), limits.MAX_DIALOGUE_CHARACTERS, "characters")
    cues = [normalized_cue for cue in cues if (normalized_cue := _normalize_cue(cue)).text]
    if is_timed := all(cue.start is not None for cue in cues):
        visible_cues = (
            cue for cue in cues if cue.start != cue.end
        )  # Players never show the others.
        cues = _remove_rolling_repeats(sorted(visible_cues, key=lambda cue: cue.start or 0))
    rows = [
        _TURN_DASH.sub("", row, 1) if _TURN_DASH.match(row) else row
        for source_cue in cues
        for row in _split_rows(source_cue)
    ]
    speakers = SpeakerLabels(rows, is_timed)
    is_mixed_case = sum(row.isupper() for row in rows) < len(rows) / 2
    lines = [
        line
        for cue in _apply_label_cues(cues, speakers)
        for speaker, words in _split_turns(cue, speakers)
        for line in _build_turn_lines(cue, speaker, words, is_mixed_case)
    ]
    return tuple(merge_word_lines(list(split_overlaps(lines))))


def _split_rows(cue: Cue) -> list[str]:
    return cue.text.split("\n")


def _normalize_cue(cue: Cue) -> Cue:
    check_length(cue.text)
    start, end = cue.start, cue.end
    if start is not None and end is not None:
        if not 0 <= start <= limits.MAX_HOURS * 3600 or not end <= limits.MAX_HOURS * 3600:
            raise InputError(
                f"has a time outside 0 to {limits.MAX_HOURS} hours, which is the limit."
            )
        start, end = round(start, 3), round(end if end >= start else start + 1, 3)
    text = "\n".join(filter(None, map(_normalize_text, _split_rows(cue))))
    speaker = (
        _normalize_text(cue.speaker or "").lstrip("/") or None
    )  # noScribe marks who interrupts.
    return replace(cue, text=text, start=start, end=end, speaker=speaker)


def _normalize_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE_CHARACTERS.sub("", text)).split())


def _remove_rolling_repeats(cues: list[Cue]) -> list[Cue]:
    """Remove the rows that rolling captions repeat from the previous cue."""
    repeat_counts = [
        0,
        *(_count_repeated_rows(previous_cue, cue) for previous_cue, cue in pairwise(cues)),
    ]
    scrolled_count = sum(
        0 < count < len(_split_rows(cue)) for cue, count in zip(cues, repeat_counts, strict=False)
    )
    if scrolled_count < len(cues) / 5:  # A rare repeat is spoken twice, and is not scrolling.
        return cues
    return [
        replace(cue, text="\n".join(rows))
        for cue, count in zip(cues, repeat_counts, strict=False)
        if (rows := _split_rows(cue)[count:])
    ]


def _count_repeated_rows(previous_cue: Cue, cue: Cue) -> int:
    if (cue.start or 0) - (
        previous_cue.end or 0
    ) > _MAX_ADJACENT_GAP_SECONDS or cue.speaker != previous_cue.speaker:
        return 0
    previous_rows, rows = _split_rows(previous_cue), _split_rows(cue)
    return next(
        (
            count
            for count in (3, 2, 1)
            if previous_rows[-count:] == rows[:count] and count <= len(rows)
        ),
        0,
    )


def _apply_label_cues(cues: Sequence[Cue], speakers: SpeakerLabels) -> Iterator[Cue]:
    """Assign the name in a cue that is only a label to the next cue."""
    pending_speaker = None
    for cue, next_cue in zip_longest(cues, cues[1:]):
        name, words = speakers.split_label(cue.text)
        if (
            name
            and not words
            and cue.text.endswith(":")
            and next_cue
            and not pending_speaker
            and not (cue.has_explicit_speaker or cue.is_sound)
        ):
            pending_speaker = name
        else:
            yield replace(cue, speaker=cue.speaker or pending_speaker)
            pending_speaker = None


def _split_turns(cue: Cue, speakers: SpeakerLabels) -> list[tuple[str | None, str]]:
    """Return the (speaker, text) turns of `cue`. A dash or a label starts a turn."""
    if cue.has_explicit_speaker or cue.is_sound:
        return [(cue.speaker, " ".join(_split_rows(cue)))]
    turns: list[tuple[str | None, list[str]]] = []
    for row in _split_rows(cue):
        for part in _split_row(row, speakers):
            dash = _TURN_DASH.match(part)
            part = part[dash.end() :] if dash else part
            name, words = speakers.split_label(part)
            is_continuation = turns and not dash and not _ends_sentence(turns[-1][1])
            if (
                name
                and is_continuation
                and not (speakers.find_recurring_speaker(name) or name.isupper())
            ):
                name, words = None, part
            # A label with no text after it is not a name.
            if name and not words and part == _split_rows(cue)[-1]:
                name, words = None, part
            if name or dash or not turns:
                # The cue's own speaker cannot be both sides of an exchange.
                turns.append((name or (None if turns else cue.speaker), []))
            turns[-1][1].append(words)
    return [(name, " ".join(filter(None, rows))) for name, rows in turns]


def _ends_sentence(rows: list[str]) -> bool:
    return not rows[-1][-1:].isalnum() and not rows[-1].endswith(",")


def _split_row(row: str, speakers: SpeakerLabels) -> Iterator[str]:
    """Split `row` at each point where another speaker begins."""
    has_turn_dashes = _TURN_DASH.match(speakers.split_label(row)[1]) or ">>" in row
    for part in _INLINE_TURN_DASH.split(row) if has_turn_dashes else [row]:
        offsets = [
            match.end()
            for match in _INLINE_LABEL.finditer(part)
            if speakers.find_recurring_speaker(match[1])
        ]
        offsets = [
            offset
            for offset in offsets
            if not re.search(r"\b(Mrs?|Ms|Dr)\. $", part[offset - 5 : offset])
        ]
        for start, stop in pairwise([0, *offsets, len(part)]):
            yield part[start:stop].strip()


def _build_turn_lines(
    cue: Cue, speaker: str | None, words: str, is_mixed_case: bool
) -> Iterator[Line]:
    if dash := _TURN_DASH.match(words):
        words = words[dash.end() :]
    edge_match = (
        None if speaker or cue.is_sound or _is_sound(words) else _EDGE_SOUNDS.fullmatch(words)
    )
    for text in filter(None, edge_match.groups() if edge_match else [words]):
        # British captions describe sounds in capitals, without brackets.
        is_capitalized_sound = (
            is_mixed_case and not speaker and re.fullmatch(r"[A-Z]{2,}(,? [A-Z']+)+", text)
        )
        is_sound = cue.is_sound or _is_sound(text) or bool(is_capitalized_sound)
        if is_sound:
            text = re.sub(r"(?<=[\[(]) | (?=[\])])", "", text)
        yield Line(text, cue.start, cue.end, speaker, is_sound, cue.is_machine_transcribed)


def _is_sound(text: str) -> bool:
    return bool(text.strip(". ") and _SOUND_DESCRIPTION.fullmatch(text))
