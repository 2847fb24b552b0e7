"""Head tracks from body tracks, for people whose faces are small or turned away."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sceneproof.domain.clip import Span
from sceneproof.domain.people import FaceTrack
from sceneproof.domain.proof import Box
from sceneproof.domain.video import VideoSource
from sceneproof.indexing.people.appearance import measure_appearance
from sceneproof.indexing.people.faces import FaceObservation, ShotPart, encode_mean
from sceneproof.indexing.people.linking import do_tracks_intersect
from sceneproof.indexing.states.tracking import BodyTrack
from sceneproof.inference.pose_protocol import SHOULDERS, Pose
from sceneproof.inference.roles import Face, FaceFinder

_HEAD_LANDMARKS = slice(0, 11)
_HEAD_SIZE_RATIO = 0.24  # Relative to `Pose.radius`.
_APPEARANCE_POSE_COUNT = 3


def add_head_tracks(
    parts: Sequence[ShotPart], bodies: Sequence[BodyTrack], finder: FaceFinder, video: VideoSource
) -> list[ShotPart]:
    """Return `parts` with a track for the head of each of `bodies`, in place of its face's."""
    heads = [_observe_head(body, finder, video) for body in bodies]
    updated_parts = []
    for part, next_part in zip(parts, [*parts[1:], None], strict=False):
        end = next_part.span.start if next_part else part.span.end
        faces = [
            *(
                face
                for face in part.faces
                if not any(do_tracks_intersect(face.track, head.track) for head in heads)
            ),
            *(head for head in heads if part.span.start <= head.track.span.start < end),
        ]
        faces.sort(key=lambda face: face.track.span.start)
        updated_parts.append(replace(part, faces=faces))
    return updated_parts


def _observe_head(body: BodyTrack, finder: FaceFinder, video: VideoSource) -> FaceObservation:
    # The parts of an appearance are where they would be on an upright person.
    indexes = sorted(range(len(body.poses)), key=lambda index: _measure_tilt(body.poses[index]))
    histograms = []
    for index in sorted(indexes[:_APPEARANCE_POSE_COUNT]):
        image, pose = video.get_picture(body.times[index]).load(), body.poses[index]
        center_x, center_y = pose.points[_HEAD_LANDMARKS].mean(axis=0) * len(image)
        head = Face(center_x, center_y, _HEAD_SIZE_RATIO * pose.radius * len(image))
        histograms.append(measure_appearance(finder, image, head))
    times = tuple(round(time, 3) for time in body.times)
    track = FaceTrack(Span(times[0], times[-1]), times, tuple(map(_build_head_box, body.poses)))
    return FaceObservation(track, [], encode_mean(histograms))


def _measure_tilt(pose: Pose) -> float:
    """Return the angle in radians between the body's trunk and the vertical."""
    delta_x, delta_y = pose.axis[0] - pose.points[SHOULDERS].mean(axis=0)
    return abs(float(np.arctan2(delta_x, delta_y)))


def _build_head_box(pose: Pose) -> Box:
    half_size = _HEAD_SIZE_RATIO * pose.radius / 2
    corners = pose.points[_HEAD_LANDMARKS].mean(axis=0) + np.array([[-half_size], [half_size]])
    return Box("", 1.0, *(corners / (pose.aspect_ratio, 1)).clip(0, 1).round(3).ravel().tolist())
