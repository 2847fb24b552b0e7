"""Regrouping Whisper's segments, which may end anywhere, into lines of whole sentences."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from sceneproof.domain.clip import Line

_TERMINATOR = r"[.?!…。？！؟।][\"'”’»」)]*"
# The full stop of a short abbreviation, such as "Dr.", is no boundary.
_BOUNDARY = re.compile(
    rf"(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!\bMrs){_TERMINATOR}(?:\s+|(?<=[。？！]))"
)
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0eff\u3000-\u9fff\uff00-\uffef]")
_MIN_PAUSE_SECONDS = 0.45  # Between two sentences that become separate lines.
_MAX_CUT_ERROR_SECONDS = 0.8  # Between a pause and the estimated time of a sentence boundary.
_MAX_PAUSE_SECONDS = 2.0
_MAX_PAUSE_BEFORE_LOWERCASE_SECONDS = 6.0
_MAX_SENTENCE_SECONDS = 30.0  # Whisper sometimes omits all punctuation.


def split_at_pauses(text: str, loud_times: Sequence[float], block_seconds: float) -> list[Line]:
    """Return `text` as timed lines, split where a sentence boundary coincides with a pause.

    `loud_times` are the start times of the blocks, each `block_seconds` long, that hold the speech.
    """
    boundaries = _find_boundaries(text)
    cuts = [(0, 0)]  # An index into `text`, and one into `loud_times`.
    for block, pause in enumerate(np.diff(loud_times) - block_seconds, 1):
        position = len(text) * block / len(loud_times)
        boundary = min(boundaries, key=lambda index: abs(index - position), default=0)
        error = abs(boundary - position) / len(text) * len(loud_times) * block_seconds
        if pause > _MIN_PAUSE_SECONDS and boundary > cuts[-1][0] and error < _MAX_CUT_ERROR_SECONDS:
            cuts.append((boundary, block))
    return [
        Line(
            text[start:stop].strip(),
            round(loud_times[start_block], 2),
            round(loud_times[stop_block - 1] + block_seconds, 2),
            machine=True,
        )
        for (start, start_block), (stop, stop_block) in pairwise(
            [*cuts, (len(text), len(loud_times))]
        )
    ]


def join_sentences(fragments: Sequence[Line]) -> tuple[Line, ...]:
    """Return the timed `fragments` with each sentence in one line. No word is changed or lost."""
    lines: list[Line] = []
    for fragment in fragments:
        if lines and _is_continuation(lines[-1], fragment):
            *complete_lines, last_sentence = _split_last_sentence(lines[-1])
            if (fragment.end or 0) - (last_sentence.start or 0) <= _MAX_SENTENCE_SECONDS:
                separator = "" if _UNSPACED_SCRIPT.match(last_sentence.text[-1]) else " "
                text = last_sentence.text + separator + fragment.text
                lines[-1:] = [*complete_lines, replace(last_sentence, text=text, end=fragment.end)]
                continue
        lines.append(fragment)
    return tuple(lines)


def _find_boundaries(text: str) -> list[int]:
    """Return the index at which each sentence of `text` starts, except the first."""
    ends = (match.end() for match in _BOUNDARY.finditer(text))
    return [end for end in ends if end < len(text) and not text[end].islower()]


def _is_continuation(previous_line: Line, fragment: Line) -> bool:
    pause = (fragment.start or 0) - (previous_line.end or 0)
    is_lowercase = fragment.text[0].islower()
    if previous_line.text.endswith(("...", "…")):
        return is_lowercase and pause <= _MAX_PAUSE_SECONDS
    if re.search(f"{_TERMINATOR}$", previous_line.text):
        return is_lowercase and pause < _MIN_PAUSE_SECONDS
    return pause <= (_MAX_PAUSE_BEFORE_LOWERCASE_SECONDS if is_lowercase else _MAX_PAUSE_SECONDS)


def _split_last_sentence(line: Line) -> Iterator[Line]:
    """Yield any earlier sentences and then the last, dividing the time by character count."""
    if (boundaries := _find_boundaries(line.text)) and line.span:
        text_fraction = boundaries[-1] / len(line.text)
        boundary = round(line.span.start + text_fraction * (line.span.end - line.span.start), 2)
        yield replace(line, text=line.text[: boundaries[-1]].strip(), end=boundary)
        line = replace(line, text=line.text[boundaries[-1] :], start=boundary)
    yield line
