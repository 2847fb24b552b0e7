"""Measurement of the start time and duration of a recording."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import av

from sceneproof.domain.errors import InputError
from sceneproof.media import limits
from sceneproof.media.container import (
    decode_packets,
    get_video_streams,
    iter_packets,
    open_container,
)
from sceneproof.media.files import get_file_size, prefix_errors
from sceneproof.media.frames import FrameReader

_MAX_AUDIO_PADDING_SECONDS = (
    0.25  # Seconds by which an encoder's last block of sound may outlast the picture.
)


@dataclass(frozen=True, slots=True)
class TimeBounds:
    """The time range of a recording in seconds, and its frame rate in frames per second."""

    origin: float  # On the file's own clock, the time of the first frame, or else the first sound.
    duration: float  # Up to the end of its longest stream, whatever the file states.
    frame_rate: float | None  # None if it has no picture.


def measure_time_bounds(path: Path) -> TimeBounds:
    """Return the time bounds of the file at `path`, cached until its size or modification time
    changes.
    """
    with prefix_errors(str(path)):
        version = get_file_size(path), path.stat().st_mtime_ns
    return _measure_cached(path, path.absolute(), version)


@lru_cache(32)
def _measure_cached(path: Path, *_version: object) -> TimeBounds:
    with open_container(path) as container:
        has_video = bool(get_video_streams(container))
    if not has_video:
        origin = _find_audio_start(path)
        return TimeBounds(origin, round(_find_audio_end(path, origin) - origin, 3), None)
    with FrameReader(path) as reader:
        audio_duration = round(
            _find_audio_end(path, reader.origin + reader.duration) - reader.origin, 3
        )
        duration = (
            audio_duration
            if audio_duration > reader.duration + _MAX_AUDIO_PADDING_SECONDS
            else reader.duration
        )
        return TimeBounds(reader.origin, duration, reader.frame_rate)


def _find_audio_start(path: Path) -> float:
    with open_container(path) as container:
        for stream in container.streams.audio:
            if stream.codec_context:
                for frame in decode_packets(stream, iter_packets(container, stream)):
                    return float((frame.pts or 0) * (stream.time_base or 0))
    raise InputError(f"{path}: has neither a picture nor any sound that can be decoded.")


def _find_audio_end(path: Path, min_time: float) -> float:
    """Return the end time of the audio in seconds, or `min_time` if that is later."""
    for use_stated_duration in (True, False):
        with open_container(path) as container:
            streams = [stream for stream in container.streams.audio if stream.codec_context]
            if not streams:
                break
            start = (container.start_time or 0) / av.time_base
            estimated_end = (
                start + (container.duration or 0) / av.time_base
                if use_stated_duration
                else min_time
            )
            if (seek_time := max(estimated_end, min_time) - 1) > start:
                with suppress(av.FFmpegError):
                    container.seek(int(seek_time * av.time_base))
            end_times = (
                float((packet.pts + (packet.duration or 0)) * (packet.time_base or 0))
                for packet in iter_packets(container, *streams)
                if packet.pts is not None and not packet.is_discard
            )
            max_time = min_time + limits.MAX_HOURS * 3600
            if (end := max((end for end in end_times if end < max_time), default=None)) is not None:
                return max(end, min_time)
    return min_time
