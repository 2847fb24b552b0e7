"""Aligning two transcripts of one recording by their words, for example to add timestamps to
one.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import groupby, pairwise

import numpy as np

from sceneproof.domain.clip import Line
from sceneproof.domain.errors import InputError

# In scripts without spaces, each character counts as a word.
_WORD_PATTERN = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u9fff]+")
_MIN_MATCHED_SHARE = 0.25  # Of the words, matched in runs of two or more.
_WORD_SECONDS = 0.35  # The assumed duration of an unmatched word.
_MIN_LINE_SECONDS = 0.2


def align_lines(
    lines: Sequence[Line], transcribed_lines: Sequence[Line], duration: float
) -> tuple[Line, ...]:
    """Return `lines` with the times of the matching words in `transcribed_lines`.

    An unmatched line is placed between its neighbours. No line ends after `duration` seconds.
    """
    line_words = [
        (line_index, word) for line_index, line in enumerate(lines) for word in _extract_words(line)
    ]
    transcribed_words = [word for line in transcribed_lines for word in _extract_words(line)]
    word_spans = [span for line in transcribed_lines for span in _estimate_word_spans(line)]
    matcher = SequenceMatcher(None, [word for _, word in line_words], transcribed_words)
    blocks = [block for block in matcher.get_matching_blocks() if block.size > 1]
    matched_spans = {
        block.a + offset: word_spans[block.b + offset]
        for block in blocks
        for offset in range(block.size)
    }
    if not matched_spans or len(matched_spans) < _MIN_MATCHED_SHARE * len(line_words):
        raise InputError(
            f"Only {len(matched_spans)} of the transcript's {len(line_words)} words occur in "
            "the recording, so its lines were given no times. It may be of another recording."
        )
    spans: dict[int, tuple[float, float]] = {}
    start_index = 0
    for line_index, words in groupby(line_words, lambda word: word[0]):
        end_index = start_index + len(list(words))
        if matched_indexes := [
            word_index
            for word_index in range(start_index, end_index)
            if word_index in matched_spans
        ]:
            spans[line_index] = (
                matched_spans[matched_indexes[0]][0]
                - (matched_indexes[0] - start_index) * _WORD_SECONDS,
                matched_spans[matched_indexes[-1]][1]
                + (end_index - 1 - matched_indexes[-1]) * _WORD_SECONDS,
            )
        start_index = end_index
    return _apply_spans(lines, spans, duration)


def match_word_lines(lines: Sequence[Line], others: Sequence[Line]) -> list[list[int | None]]:
    """Return, for each word of each of `lines`, the index of the line in `others` that has it, or
    None.
    """
    words, other_words = (
        [
            (line_index, word)
            for line_index, line in enumerate(transcript)
            for word in _WORD_PATTERN.findall(line.text.casefold())
        ]
        for transcript in (lines, others)
    )
    # Trigrams seldom repeat, so they match quickly and rarely by accident.
    trigrams, other_trigrams = (
        [
            (first[1], second[1], third[1])
            for first, second, third in zip(sequence, sequence[1:], sequence[2:], strict=False)
        ]
        for sequence in (words, other_words)
    )
    blocks = SequenceMatcher(None, trigrams, other_trigrams).get_matching_blocks()[:-1]
    other_line_by_word = {
        block.a + offset: other_words[block.b + offset][0]
        for block in blocks
        for offset in range(block.size + 2)
    }
    matches: list[list[int | None]] = [[] for _ in lines]
    for word_index, (line_index, _) in enumerate(words):
        matches[line_index].append(other_line_by_word.get(word_index))
    return matches


def _extract_words(line: Line) -> list[str]:
    return [] if line.sound else _WORD_PATTERN.findall(line.text.casefold())


def _estimate_word_spans(line: Line) -> list[tuple[float, float]]:
    """Divide the span of `line` among its words by character count."""
    character_offsets = np.cumsum([0, *(len(word) + 1 for word in _extract_words(line))])
    boundaries = np.interp(
        character_offsets, [0, character_offsets[-1]], [line.start or 0, line.end or 0]
    ).tolist()
    return list(pairwise(boundaries))


def _apply_spans(
    lines: Sequence[Line], spans: dict[int, tuple[float, float]], duration: float
) -> tuple[Line, ...]:
    timed_lines: list[Line] = []
    start = end = 0.0
    for is_matched, group in groupby(range(len(lines)), set(spans).__contains__):
        line_indexes = list(group)
        if not is_matched:
            boundaries = np.linspace(
                end, spans.get(line_indexes[-1] + 1, [duration])[0], len(line_indexes) + 1
            )
            spans |= {
                unmatched_index: (float(boundaries[offset]), float(boundaries[offset + 1]))
                for offset, unmatched_index in enumerate(line_indexes)
            }
        for line_index in line_indexes:
            start = max(min(spans[line_index][0], duration - _MIN_LINE_SECONDS), start)
            end = max(min(spans[line_index][1], duration), start + _MIN_LINE_SECONDS)
            timed_lines.append(replace(lines[line_index], start=round(start, 2), end=round(end, 2)))
    return tuple(timed_lines)
