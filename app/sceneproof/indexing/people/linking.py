"""The evidence that ties two face tracks, or a line and a track, to one person.

A link's weight is in log-odds. It is negative infinity where the two cannot be one person.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, pairwise
from typing import TypeAlias

import numpy as np

from sceneproof.domain.clip import Line, Span
from sceneproof.domain.people import FaceTrack
from sceneproof.domain.proof import Box
from sceneproof.indexing.people.appearance import embed_histograms
from sceneproof.indexing.people.faces import SAMPLE_SECONDS, FaceObservation, ShotPart

Link: TypeAlias = tuple[int, int, float]  # Two indexes and a weight.

_CONTINUOUS_WEIGHT = 8.0  # For a track that the end of a chunk divides.
_SAME_POSITION_WEIGHT = 4.5  # Too low to join two faces whose colours clearly differ.
_SOLE_PERSON_WEIGHT = 3.0  # A shot that never shows two people at once usually shows one.
_MAX_TRACK_GAP_SECONDS, _MAX_DUPLICATE_SECONDS = 4.0, 0.75
_CUT_WEIGHT = -2.0  # A cut from one single face to another usually changes the person.
# The mean change of the mouth's opening per sample at which speech is as likely as silence.
_SPEECH_LIP_MOTION = 0.0034
_MIN_LIP_MOTION = 0.001
_LIP_WEIGHT, _MAX_LIP_WEIGHT = 3.0, 4.5
_MIN_LIP_SAMPLES, _CONCLUSIVE_LIP_SAMPLES = 3, 12
# Where the mesh often loses a face, as in profile, its jitter is as large as speech.
_MIN_FITTED_FRACTION = 0.6
_CONCLUSIVE_COVERAGE = 2 / 3  # The fraction of a line during which the lips are visible.
_OVERLAP_WEIGHT, _MAX_OVERLAPS = -4.0, 8  # For a line that is mostly said during another.
_CONTINUATION_WEIGHT, _MAX_PAUSE_SECONDS = 2.5, 4.0
_MIN_SETTING_SIMILARITY, _RECENT_SHOT_COUNT = 0.72, 30


def link_tracks(parts: Sequence[ShotPart]) -> Iterator[Link]:
    """Yield the links between the faces of `parts`, which are numbered across all parts."""
    shots: list[list[tuple[int, FaceObservation]]] = []
    face_count, previous_end = 0, -math.inf
    for part in parts:
        if part.starts_with_cut or part.span.start - previous_end > SAMPLE_SECONDS:
            shots.append([])
        shots[-1] += enumerate(part.faces, face_count)
        face_count, previous_end = face_count + len(part.faces), part.span.end
    for shot, previous_shot in zip(shots, [[], *shots], strict=False):
        if len(shot) == len(previous_shot) == 1:
            yield previous_shot[0][0], shot[0][0], _CUT_WEIGHT
        for position, (first_index, first) in enumerate(shot):
            for second_index, second in shot[position + 1 :]:
                gap_seconds = second.track.span.start - first.track.span.end
                if gap_seconds > _MAX_TRACK_GAP_SECONDS:
                    break
                if gap_seconds < 0:
                    if not _may_be_duplicate(first.track, second.track):
                        yield first_index, second_index, -math.inf
                elif _is_same_position(first.track.boxes[-1], second.track.boxes[0]):
                    is_continuous = gap_seconds < SAMPLE_SECONDS
                    weight = _CONTINUOUS_WEIGHT if is_continuous else _SAME_POSITION_WEIGHT
                    yield first_index, second_index, weight
        neighbours = list(pairwise(shot))
        if not any(
            first.track.span.overlaps(second.track.span) for (_, first), (_, second) in neighbours
        ):
            yield from ((first[0], second[0], _SOLE_PERSON_WEIGHT) for first, second in neighbours)


def link_lines_to_faces(
    line_spans: dict[int, Span], faces: Sequence[FaceObservation]
) -> Iterator[Link]:
    """Yield a link from each line index to each face whose lips are visible during the line.

    `faces` are in order of their start.
    """
    starts = [face.track.span.start for face in faces]
    max_seconds = max((face.track.seconds for face in faces), default=0)
    for line_index, span in line_spans.items():
        nearby = range(bisect_left(starts, span.start - max_seconds), bisect_left(starts, span.end))
        motions = {
            index: (max(float(changes.mean()), _MIN_LIP_MOTION), len(changes))
            for index in nearby
            if len(changes := _measure_lip_changes(faces[index], span)) >= _MIN_LIP_SAMPLES
        }
        rival_motions = dict.fromkeys(motions, _SPEECH_LIP_MOTION)
        for pair in combinations(motions, 2):
            if faces[pair[0]].track.span.overlaps(faces[pair[1]].track.span):
                for index, rival_index in (pair, pair[::-1]):
                    rival_motions[index] = max(rival_motions[index], motions[rival_index][0])
        for index, (motion, sample_count) in motions.items():
            weight = _LIP_WEIGHT * math.log(motion / rival_motions[index])
            coverage = min(
                1.0, sample_count * SAMPLE_SECONDS / (span.end - span.start) / _CONCLUSIVE_COVERAGE
            )
            reliability = coverage * math.sqrt(min(1.0, sample_count / _CONCLUSIVE_LIP_SAMPLES))
            yield line_index, index, reliability * min(weight, _MAX_LIP_WEIGHT)


def link_lines(lines: Mapping[int, Line]) -> Iterator[Link]:
    """Yield the links between `lines` that overlap, and between the parts of one sentence."""
    open_lines: list[tuple[float, int]] = []  # The end and index of lines that have begun.
    spans = ((span.start, span.end, index) for index, line in lines.items() if (span := line.span))
    for start, end, index in sorted(spans):
        open_lines = [item for item in open_lines[-_MAX_OVERLAPS:] if item[0] > start]
        for other_end, other_index in open_lines:
            if other_end > (start + end) / 2:
                yield other_index, index, _OVERLAP_WEIGHT
        open_lines.append((end, index))
    for index, line in lines.items():
        previous_line = lines.get(index - 1)
        if (
            previous_line
            and line.starts_mid_sentence
            and not previous_line.text.removesuffix("...").endswith((".", "!", "?"))
            and (line.start or 0) - (previous_line.end or 0) <= _MAX_PAUSE_SECONDS
        ):
            yield index - 1, index, _CONTINUATION_WEIGHT


def assign_settings(parts: Sequence[ShotPart]) -> dict[str, int]:
    """Return, by track key, a number that recent shots with similar colours share."""
    parts = [part for part in parts if part.faces]
    vectors = [embed_histograms(part.setting) for part in parts]
    numbers: list[int] = []
    for index, vector in enumerate(vectors):
        recent_indexes = range(max(index - _RECENT_SHOT_COUNT, 0), index)
        similarity, number = max(
            ((float(vectors[other] @ vector), numbers[other]) for other in recent_indexes),
            default=(0.0, 0),
        )
        numbers.append(number if similarity >= _MIN_SETTING_SIMILARITY else index)
    return {
        face.track.key: number
        for part, number in zip(parts, numbers, strict=True)
        for face in part.faces
    }


def _measure_lip_changes(face: FaceObservation, span: Span) -> np.ndarray:
    """Return the known changes of the mouth's opening between the samples within `span`."""
    if np.isfinite(face.mouth_openings).sum() < _MIN_FITTED_FRACTION * len(face.mouth_openings):
        return np.empty(0)
    times = face.track.span.start + SAMPLE_SECONDS * np.arange(len(face.mouth_openings))
    openings = np.array(face.mouth_openings)[(span.start <= times) & (times <= span.end)]
    changes = np.abs(np.diff(openings))
    return np.asarray(changes[np.isfinite(changes)])


def _may_be_duplicate(first: FaceTrack, second: FaceTrack) -> bool:
    """Return whether the tracks coexist briefly and touch, as two detections of one face do."""
    overlap_seconds = min(first.span.end, second.span.end) - second.span.start
    return overlap_seconds < _MAX_DUPLICATE_SECONDS and do_tracks_intersect(second, first)


def do_tracks_intersect(first: FaceTrack, second: FaceTrack) -> bool:
    """Return whether a box of `first` intersects the box that `second` has at that time."""
    return any(
        box.left < other.right
        and other.left < box.right
        and box.top < other.bottom
        and other.top < box.bottom
        for time, box in zip(first.times, first.boxes, strict=True)
        if (other := second.get_box(time))
    )


def _is_same_position(first: Box, second: Box) -> bool:
    overlap_width = min(first.right, second.right) - max(first.left, second.left)
    overlap_height = min(first.bottom, second.bottom) - max(first.top, second.top)
    widths = sorted(box.right - box.left for box in (first, second))
    return overlap_width > 0.25 * widths[1] and overlap_height > 0 and widths[1] < 1.5 * widths[0]
