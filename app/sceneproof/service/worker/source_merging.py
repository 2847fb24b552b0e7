"""Merging the transcripts of a recording's audio sources, so that each utterance appears once."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

from sceneproof.domain.clip import Line
from sceneproof.domain.voices import HeardLine

if TYPE_CHECKING:
    from sceneproof.inference.onnx.speech import Speech

_MIN_DUB_OVERLAP = 0.5  # The share of a source's lines that coincide with another language's.
_MIN_DUPLICATE_SHARE = 0.7  # Of a line's characters, matched in runs of `_MIN_MATCH_LENGTH`.
_MIN_MATCH_LENGTH = 3
# Beyond either share of the lines, the sources are mixes and not one microphone for each speaker.
_MAX_MAIN_SOURCE_SHARE, _MAX_DUPLICATE_LINE_SHARE = 0.9, 0.3


def merge_sources(
    transcripts: Sequence["Speech"], language: str | None = None
) -> tuple[tuple[Line, ...], tuple[HeardLine, ...]]:
    """Return the lines of all `transcripts` in time order, with a voice for each source.

    A dub is omitted in favour of the source in `language` (an ISO 639 code), or else the first.
    There are no voices unless the sources appear to be separate microphones.
    """
    originals: list[Speech] = []
    for speech in sorted(transcripts, key=lambda speech: speech.language != language):
        other_language_lines = [
            line
            for other_transcript in originals
            if other_transcript.language != speech.language
            for line in other_transcript.lines
        ]
        overlap_count = sum(
            bool(_find_overlaps(line, other_language_lines)) for line in speech.lines
        )
        if overlap_count <= _MIN_DUB_OVERLAP * len(speech.lines):
            originals.append(speech)
    candidates = [(line, index) for index, speech in enumerate(originals) for line in speech.lines]
    source_of: dict[Line, int] = {}
    # Sort longest first, because crosstalk yields fragments of the nearest microphone's line.
    for line, index in sorted(candidates, key=lambda candidate: -len(candidate[0].text)):
        if not _is_duplicate(
            line,
            [other_transcript for other_transcript, source in source_of.items() if source != index],
        ):
            source_of[line] = index
    lines = tuple(sorted(source_of, key=lambda line: (line.start, line.end)))
    line_counts = Counter(source_of[line] for line in lines)
    has_main_mix = max(line_counts.values(), default=0) >= _MAX_MAIN_SOURCE_SHARE * len(lines)
    if has_main_mix or len(lines) < (1 - _MAX_DUPLICATE_LINE_SHARE) * len(candidates):
        return lines, ()
    return lines, tuple(
        HeardLine(index, line.start or 0, line.end or 0, [*line_counts].index(source_of[line]) + 1)
        for index, line in enumerate(lines)
    )


def _find_overlaps(line: Line, other_lines: Sequence[Line]) -> list[Line]:
    start, end = line.start or 0, line.end or 0
    overlapping_lines = (
        other_line
        for other_line in other_lines
        if (other_line.start or 0) < end and start < (other_line.end or 0)
    )
    return sorted(overlapping_lines, key=lambda other_line: other_line.start or 0)


def _is_duplicate(line: Line, others: Sequence[Line]) -> bool:
    text, other_text = (
        "".join(filter(str.isalnum, "".join(part.text for part in parts).casefold()))
        for parts in ([line], _find_overlaps(line, others))
    )
    blocks = SequenceMatcher(None, text, other_text, autojunk=False).get_matching_blocks()
    min_length = min(_MIN_MATCH_LENGTH, len(text))
    matched_count = sum(block.size for block in blocks if block.size >= min_length)
    return matched_count >= _MIN_DUPLICATE_SHARE * len(text)
