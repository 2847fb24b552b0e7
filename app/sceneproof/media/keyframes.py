"""Detection of shots, keyframes and bursts of change from per-frame metrics."""

from bisect import bisect
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sceneproof.domain.clip import Span
from sceneproof.domain.video import Keyframe, VideoIndex
from sceneproof.media.scan import FrameMetrics

_MIN_CUT_CHANGE = 10
_CUT_RATIO = 3  # The minimum ratio of a cut's change to that of the adjacent frames.
_MIN_SHOT_SECONDS = 0.7  # A shorter segment is a flash or flicker.
_MAX_BLANK_SHARPNESS = 0.5
_MIN_BURST_CHANGE = 12
_BURST_RATIO = 4
_MAX_BURST_GAP_SECONDS = 0.3
_MIN_LARGE_BURST_CHANGE = 80
_MAX_NOVELTY_PER_SECOND = 8  # The novelty per second at which activity saturates.
_ACTIVITY_PER_KEYFRAME = 5.5  # In seconds of saturated activity.
_MIN_KEYFRAMES = 4  # Applies to clips with any motion.
_SAMPLE_INTERVAL_SECONDS = 1.0  # Seconds.
_MIN_SAMPLE_ACTIVITY = 0.25  # In seconds of saturated activity.


def build_index(metrics: FrameMetrics, duration: float) -> VideoIndex:
    """Build the index of a video of `duration` seconds from the `metrics` of every frame."""
    times = np.append(metrics["time"], max(duration, metrics["time"][-1]))
    starts = _find_shot_starts(metrics, times)
    shots = list(pairwise([*starts, len(metrics)]))
    activity = _compute_activity(metrics, starts)
    shot_activity = np.add.reduceat(activity, starts)
    keyframe_counts = np.maximum(np.rint(shot_activity / _ACTIVITY_PER_KEYFRAME), 1).astype(int)
    active_frame_counts = np.add.reduceat(activity > 0, starts, dtype=int)
    while keyframe_counts.sum() < _MIN_KEYFRAMES and (active_frame_counts >= keyframe_counts).any():
        keyframe_counts[
            np.argmax(
                np.where(
                    active_frame_counts >= keyframe_counts, shot_activity / keyframe_counts, -1
                )
            )
        ] += 1

    boundaries = set(starts)
    for (first_index, stop), count in zip(shots, keyframe_counts, strict=True):
        boundaries.update(
            (first_index + _split_by_activity(activity[first_index:stop], count)).tolist()
        )
    bursts = _find_bursts(metrics, starts, times)
    for first_index, last_index in bursts:
        # An object that a large burst destroys is visible only before it. Short shots already have
        # enough keyframes.
        start_index, stop_index = shots[bisect(starts, first_index) - 1]
        is_large_burst = (
            metrics["peak_change"][first_index : last_index + 1].max() > _MIN_LARGE_BURST_CHANGE
        )
        if is_large_burst and (
            len(shots) == 1 or times[stop_index] - times[start_index] > _ACTIVITY_PER_KEYFRAME
        ):
            boundaries.difference_update(range(first_index, last_index + 1))
            boundaries.add(first_index)

    keyframes = tuple(
        Keyframe(
            float(times[start_index + _find_sharpest_frame(metrics[start_index:stop_index])]),
            Span(float(times[start_index]), float(times[stop_index])),
            shot=bisect(starts, start_index) - 1,
        )
        for start_index, stop_index in pairwise(
            [*_merge_blank_segments(metrics, sorted(boundaries)), len(metrics)]
        )
    )
    spans = tuple(
        Span(float(times[first_index - 1]), float(times[last_index]))
        for first_index, last_index in bursts
    )
    samples = tuple(
        sample for keyframe in keyframes for sample in _select_samples(keyframe, times, activity)
    )
    return VideoIndex(keyframes, spans, samples)


def _select_samples(
    keyframe: Keyframe, times: NDArray[np.float64], activity: NDArray[np.float64]
) -> list[Keyframe]:
    """Return `keyframe`, and the frames around it that differ from the previous sample."""
    start_index, keyframe_index, stop_index = np.searchsorted(
        times, [keyframe.span.start, keyframe.time, keyframe.span.end]
    )
    sample_indices = [int(keyframe_index)]
    for step, boundary in (
        (-_SAMPLE_INTERVAL_SECONDS, keyframe.span.start),
        (_SAMPLE_INTERVAL_SECONDS, keyframe.span.end),
    ):
        previous_index = keyframe_index
        for time in np.arange(keyframe.time + step, boundary - step / 4, step):
            frame_index = min(max(np.searchsorted(times, time), start_index), stop_index - 1)
            if (
                activity[
                    min(frame_index, previous_index) + 1 : max(frame_index, previous_index) + 1
                ].sum()
                >= _MIN_SAMPLE_ACTIVITY
            ):
                sample_indices.append(int(previous_index := frame_index))
    sample_times = sorted(times[sample_indices].tolist())
    boundaries = [
        keyframe.span.start,
        *(round(sum(pair) / 2, 3) for pair in pairwise(sample_times)),
    ]
    spans = pairwise([*boundaries, keyframe.span.end])
    return [
        Keyframe(sample_time, Span(*span), keyframe.shot)
        for sample_time, span in zip(sample_times, spans, strict=True)
    ]


def _find_outliers(
    values: NDArray[np.float32], threshold: float, ratio: float, radius: int, quantile: float
) -> list[int]:
    """Return the indices of `values` above `threshold` and above `ratio` times the `quantile` of
    the frames within `radius`.
    """
    windows = sliding_window_view(np.pad(values, radius, mode="reflect"), 2 * radius + 1)
    return [
        int(frame_index)
        for frame_index in np.flatnonzero(values > threshold)
        if values[frame_index] > ratio * np.sort(windows[frame_index])[int(quantile * 2 * radius)]
    ]


def _find_shot_starts(metrics: FrameMetrics, times: NDArray[np.float64]) -> list[int]:
    starts = [0]
    for cut_index in _find_outliers(
        metrics["mean_change"], _MIN_CUT_CHANGE, _CUT_RATIO, radius=6, quantile=0.75
    ):
        if (
            min(times[cut_index] - times[starts[-1]], times[-1] - times[cut_index])
            >= _MIN_SHOT_SECONDS
        ):
            starts.append(cut_index)
    return _merge_blank_segments(metrics, starts)


def _merge_blank_segments(metrics: FrameMetrics, starts: list[int]) -> list[int]:
    """Merge each blank segment into a neighbour, so that it gets no keyframe."""
    has_content = np.maximum.reduceat(metrics["sharpness"], starts) > _MAX_BLANK_SHARPNESS
    return [0, *np.array(starts)[has_content][1:].tolist()]


def _compute_activity(metrics: FrameMetrics, starts: list[int]) -> NDArray[np.float64]:
    """Return each frame's activity, normalized so that one second sums to at most 1."""
    novelty = metrics["novelty"].astype(float)
    novelty[starts] = 0
    seconds = np.unique(metrics["time"].astype(int), return_inverse=True)[1]
    return np.asarray(
        novelty / np.maximum(np.bincount(seconds, novelty), _MAX_NOVELTY_PER_SECOND)[seconds]
    )


def _split_by_activity(activity: NDArray[np.float64], count: int) -> NDArray[np.intp]:
    """Return the indices that split a shot into `count` segments of equal `activity`."""
    cumulative_activity = np.cumsum(activity)
    return np.asarray(
        np.searchsorted(cumulative_activity, cumulative_activity[-1] * np.arange(1, count) / count)
    )


def _find_sharpest_frame(metrics: FrameMetrics) -> int:
    """Return the index of a sharp, steady frame, preferring one near the middle."""
    center_distance = np.abs(np.arange(len(metrics)) + 0.5 - len(metrics) / 2) / len(metrics)
    blur = metrics["mean_change"] / (metrics["mean_change"].mean() + 1)
    return int(
        np.argmax((metrics["sharpness"] + 0.01) * (1 - 2 * center_distance**2) / (1 + 0.1 * blur))
    )


def _find_bursts(
    metrics: FrameMetrics, starts: list[int], times: NDArray[np.float64]
) -> list[tuple[int, int]]:
    """Return the first and last frame index of each sudden change that is not a cut."""
    outlier_indices = _find_outliers(
        metrics["peak_change"], _MIN_BURST_CHANGE, _BURST_RATIO, radius=24, quantile=0.6
    )
    bursts: list[tuple[int, int]] = []
    for frame_index in sorted(set(outlier_indices) - set(starts)):
        is_continuation = (
            bursts and times[frame_index] - times[bursts[-1][1]] <= _MAX_BURST_GAP_SECONDS
        )
        bursts.append((bursts.pop()[0] if is_continuation else frame_index, frame_index))
    return bursts
