"""The frame reader that the player, the models and the exports share."""

import re
from bisect import bisect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile
from pathlib import Path
from typing import Self

import av
from av.video.frame import VideoFrame

from sceneproof.domain.errors import InputError
from sceneproof.domain.video import Image
from sceneproof.media.container import (
    DECODER_OPTIONS,
    decode_packets,
    iter_packets,
    open_container,
    select_video_stream,
)
from sceneproof.media.frame_conversion import Size, fix_colorspace, get_display_size, render_frame

# Frame times are rounded to milliseconds, so that a printed time identifies its frame.
TIME_RESOLUTION = 0.001
_MAX_DECODE_AHEAD_SECONDS = 1.0  # Up to this distance, sequential decoding is faster than seeking.
_IDR_SLICE = re.compile(rb"\0\0\x01[\x25\x45\x65]")  # An H.264 start code and NAL unit type 5.


@dataclass(frozen=True, slots=True)
class Frame:
    """A decoded frame, with its time in seconds from the first frame and its display size in
    pixels.
    """

    time: float
    raw: VideoFrame
    size: Size

    def to_image(self, max_size: Size | None = None) -> Image:
        """Return the frame as an RGB image, scaled down to fit `max_size` (width, height) in
        pixels.
        """
        width, height = self.size
        scale = min(max_size[0] / width, max_size[1] / height, 1) if max_size else 1
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        return render_frame(self.raw, size)


class FrameReader:
    """Decodes the frames of one video.

    It is not thread-safe. `skip_deblocking` decodes faster at lower quality, for metrics.
    """

    def __init__(self, path: Path, skip_deblocking: bool = False) -> None:
        self._path = path
        self._options = DECODER_OPTIONS | ({"skip_loop_filter": "all"} if skip_deblocking else {})
        self._open_stream()
        self.frame_rate = float(self._stream.guessed_rate or self._stream.average_rate or 25)
        self._pixel_aspect = float(self._stream.sample_aspect_ratio or 1)
        if not 0.1 <= self._pixel_aspect <= 10:
            self._pixel_aspect = 1
        self._is_raw_stream = self._container.format.name == "h264"  # It has no timestamps.
        self._remaining_frames = self._decode_frames()
        if (first_frame := next(self._remaining_frames, None)) is None:
            self.close()
            raise InputError(f"{path}: no frame of it can be decoded; the file is damaged.")
        self.origin = first_frame[0]  # The first frame's time on the file's own clock.
        self._current_frame = self._build_frame(first_frame)
        self._next_frame = self._read_frame()
        self.size = self._current_frame.size

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the container."""
        self._container.close()

    @cached_property
    def duration(self) -> float:
        """The measured end time of the last frame in seconds, which may differ from the stated
        duration.
        """
        if self._is_raw_stream:
            return round(self._raw_stream_index[-1][0], 3)
        for use_stated_duration in (True, False):
            with open_container(self._path) as container:
                stream = select_video_stream(container, self._path)
                time_base = float(stream.time_base or 0)
                if use_stated_duration and container.duration:
                    with suppress(av.FFmpegError):
                        container.seek((container.start_time or 0) + container.duration - 10**6)
                end_times = (
                    timestamp * time_base
                    + ((packet.duration or 0) * time_base or 1 / self.frame_rate)
                    for packet in iter_packets(container, stream)
                    if (timestamp := packet.dts if packet.pts is None else packet.pts) is not None
                    and not packet.is_discard
                )
                if (end := max(end_times, default=None)) is not None:
                    return round(end - self.origin, 3)
        return 0.0

    @cached_property
    def _raw_stream_index(self) -> list[tuple[float, int]]:
        """The time in seconds and byte offset of each IDR frame, then of the end of the stream."""
        entries: list[tuple[float, int]] = []
        time = 0.0
        with open_container(self._path) as container:
            for packet in iter_packets(container, select_video_stream(container, self._path)):
                # After any other keyframe, frames that precede it in display order are lost.
                if packet.is_keyframe and (not entries or _IDR_SLICE.search(bytes(packet))):
                    entries.append((time, packet.pos or 0))
                if entries:
                    time += float((packet.duration or 0) * packet.time_base) or 1 / self.frame_rate
        return [*entries, (time, 0)]

    def get_frame_at(self, time: float) -> Frame:
        """Return the frame displayed at `time` seconds, clamped to the first or last frame."""
        time = max(round(time, 3), 0)
        max_decode_time = (
            self._next_frame.time + _MAX_DECODE_AHEAD_SECONDS if self._next_frame else time
        )
        if not self._current_frame.time <= time <= max_decode_time:
            self._seek_to(time)
        while self._next_frame and self._next_frame.time <= time:
            self._current_frame, self._next_frame = self._next_frame, self._read_frame()
        return self._current_frame

    def get_keyframe_before(self, time: float) -> Frame:
        """Return the last keyframe at or before `time` seconds, which is fast enough for
        thumbnails.
        """
        self._seek_to(max(time, 0))
        return self._current_frame

    def after(self, time: float) -> Frame:
        """Return the frame after the one displayed at `time` seconds, or the last frame."""
        current_frame = self.get_frame_at(time)
        return self._next_frame or current_frame

    def before(self, time: float) -> Frame:
        """Return the frame before the one displayed at `time` seconds, or the first frame."""
        return self.get_frame_at(self.get_frame_at(time).time - TIME_RESOLUTION)

    def iter_frames(self, start: float = 0) -> Iterator[Frame]:
        """Yield every frame from the one displayed at `start` seconds."""
        frame = self.get_frame_at(start)
        yield frame
        while (next_frame := self.after(frame.time)).time > frame.time:
            yield (frame := next_frame)

    def _open_stream(self) -> None:
        self._container = open_container(self._path)
        try:
            self._stream = select_video_stream(self._container, self._path)
        except InputError:
            self.close()
            raise
        self._stream.codec_context.options = dict(self._options)
        self._stream.thread_type = "AUTO"

    def _seek_to(self, time: float) -> None:
        """Position the reader at or before `time` seconds.

        A file without an index (TS) can seek late, so the target is moved back until it does not.
        """
        margin = 0.0
        while True:
            target, start_time = min(time, self.duration) - margin, 0.0
            if target > 0 and self._is_raw_stream:
                entries = self._raw_stream_index[:-1]
                start_time, offset = entries[bisect(entries, (target + TIME_RESOLUTION / 2,)) - 1]
                self._container.seek(offset, unsupported_byte_offset=True)
            elif target > 0:
                with suppress(av.FFmpegError):
                    timestamp = (self.origin + target + TIME_RESOLUTION / 2) / float(
                        self._stream.time_base or 1
                    )
                    self._container.seek(int(timestamp), stream=self._stream)
            else:
                self.close()
                self._open_stream()
            self._remaining_frames = self._decode_frames(target > 0, start_time)
            if (frame := self._read_frame()) and (frame.time <= time or target <= 0):
                self._current_frame, self._next_frame = frame, self._read_frame()
                return
            if target <= 0:
                raise InputError(f"{self._path}: the file has changed since it was opened.")
            margin = margin * 2 + 1

    def _decode_frames(
        self, from_keyframe: bool = False, start_time: float = 0
    ) -> Iterator[tuple[float, VideoFrame]]:
        """Yield frames with increasing times. Without timestamps they count from `start_time`."""
        coded_packets = iter_packets(self._container, self._stream)
        if from_keyframe or self._is_raw_stream:
            coded_packets = dropwhile(lambda packet: not packet.is_keyframe, coded_packets)
        time_base = float(self._stream.time_base or 0)
        # AVI stores no presentation times, and FFmpeg's estimates are out of order for H.264.
        is_avi = self._container.format.name == "avi"
        previous_time = None
        for raw_frame in decode_packets(self._stream, coded_packets):
            fix_colorspace(raw_frame)
            if (timestamp := raw_frame.dts if is_avi else raw_frame.pts) is not None:
                time = timestamp * time_base
            else:
                time = start_time if previous_time is None else previous_time + 1 / self.frame_rate
            if previous_time is None or time - previous_time > TIME_RESOLUTION * 0.99:
                previous_time = time
                yield time, raw_frame

    def _read_frame(self) -> Frame | None:
        timed_frame = next(self._remaining_frames, None)
        return self._build_frame(timed_frame) if timed_frame else None

    def _build_frame(self, timed_frame: tuple[float, VideoFrame]) -> Frame:
        time, raw_frame = timed_frame
        size = get_display_size(raw_frame, self._pixel_aspect)
        return Frame(round(time - self.origin, 3), raw_frame, size)
