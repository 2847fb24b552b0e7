"""Search of one clip's index for spans that resemble examples in content and in length."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

import numpy as np

from sceneproof.domain.clip import Span
from sceneproof.indexing.frames import FrameEmbeddings
from sceneproof.inference.roles import Floats
from sceneproof.inference.vectors import normalize_vectors

_MAX_TURNS = 8  # The mean embedding of more turns represents none of them.
_DURATION_RANGE_SECONDS = 2.0, 30.0


@dataclass(frozen=True, slots=True)
class Example:
    """The mean embedding and the length of a span to search for."""

    vector: Floats
    length: float  # In turns, or in seconds.


@dataclass(frozen=True, slots=True)
class Ranking:
    """The best matches, with statistics of all scores."""

    matches: list[tuple[float, range | Span]]  # Each with its similarity, best first.
    score_moments: tuple[
        int, float, float
    ]  # The count, sum and sum of squares of the scores not excluded.


def create_example(vectors: Floats, length: float) -> Example:
    """Return the example for the embeddings `vectors` of a span of `length` turns or seconds."""
    return Example(normalize_vectors(vectors.mean(axis=0)), length)


def find_similar_turns(
    vectors: Floats,
    lines: Sequence[range],
    examples: Sequence[Example],
    excluded_indexes: set[int],
    limit: int,
) -> Ranking:
    """Return up to `limit` runs of turns similar to `examples`, skipping `excluded_indexes` lines.

    `vectors` and `lines` hold the embedding and the line indices of each turn.
    """
    window_size = min(
        int(median_low(example.length for example in examples)), _MAX_TURNS, len(vectors)
    )
    windows = np.lib.stride_tricks.sliding_window_view(vectors, window_size, axis=0).mean(axis=-1)
    scores, excluded_indexes = (
        _compute_similarity(normalize_vectors(windows), examples),
        set(excluded_indexes),
    )
    runs = [
        range(first_range.start, last_range.stop)
        for first_range, last_range in zip(lines, lines[window_size - 1 :], strict=False)
    ]
    sums = _compute_moments(scores[[excluded_indexes.isdisjoint(run) for run in runs]])
    matches: list[tuple[float, range | Span]] = []
    for index in np.argsort(-scores, kind="stable"):
        if len(matches) < limit and excluded_indexes.isdisjoint(runs[index]):
            matches.append((float(scores[index]), runs[index]))
            excluded_indexes.update(runs[index])
    return Ranking(matches, sums)


def find_similar_frames(
    frames: FrameEmbeddings,
    examples: Sequence[Example],
    excluded_indexes: Sequence[Span],
    limit: int,
) -> Ranking:
    """Return up to `limit` spans of `frames` that resemble `examples`, each within one shot.

    None overlaps a span in `excluded_indexes`, or continues one.
    """
    window_seconds = float(
        np.clip(median_low(example.length for example in examples), *_DURATION_RANGE_SECONDS)
    )
    scores, samples = _compute_similarity(frames.vectors, examples), frames.samples
    starts, ends, shots = np.array(
        [(sample.span.start, sample.span.end, sample.shot) for sample in samples]
    ).T
    is_available, max_offsets = (
        np.ones(len(samples), bool),
        np.array([-window_seconds, window_seconds]),
    )

    def exclude_span(span: Span) -> None:
        overlaps = (starts < span.end) & (ends > span.start)
        overlaps |= (starts <= span.start) & (span.start < ends)
        is_near = (starts < span.end + window_seconds) & (ends > span.start - window_seconds)
        is_available[is_near & np.isin(shots, shots[overlaps])] = False

    for span in excluded_indexes:
        exclude_span(span)
    sums = _compute_moments(scores[is_available])
    matches: list[tuple[float, range | Span]] = []
    while is_available.any() and len(matches) < limit:
        peak = int(np.where(is_available, scores, -np.inf).argmax())
        first_index = last_index = peak
        is_usable = (
            is_available & (shots == shots[peak]) & (scores >= (scores[peak] + scores.min()) / 2)
        )
        while ends[last_index] - starts[first_index] < window_seconds:
            neighbours = [
                index
                for index in (first_index - 1, last_index + 1)
                if 0 <= index < len(samples) and is_usable[index]
            ]
            if not neighbours:
                break
            neighbour = max(neighbours, key=scores.__getitem__)
            first_index, last_index = min(first_index, neighbour), max(last_index, neighbour)
        # One sample may represent several minutes of a static shot.
        start, end = np.clip(
            [starts[first_index], ends[last_index]], *samples[peak].time + max_offsets
        )
        span = Span(round(float(start), 3), round(float(end), 3))
        matches.append((float(scores[peak]), span))
        exclude_span(Span(starts[first_index], ends[last_index]))
    return Ranking(matches, sums)


def _compute_similarity(vectors: Floats, examples: Sequence[Example]) -> Floats:
    """Average each vector's similarity to the nearest of `examples` and its mean over all."""
    cosines = vectors @ np.stack([example.vector for example in examples]).T
    scores: Floats = (cosines.max(axis=1) + cosines.mean(axis=1)) / 2
    return scores


def _compute_moments(scores: Floats) -> tuple[int, float, float]:
    precise_scores = scores.astype(np.float64)
    return len(precise_scores), float(precise_scores.sum()), float(precise_scores @ precise_scores)
