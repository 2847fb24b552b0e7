"""Decoding a recording's audio, on the same clock as its frames."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream
from av.filter import Graph
from numpy.typing import NDArray

from sceneproof.domain.errors import InputError
from sceneproof.domain.source import PEAKS_PER_SECOND
from sceneproof.media.container import decode_packets, iter_packets, list_tracks, open_container
from sceneproof.media.time_bounds import measure_time_bounds

Samples = NDArray[np.int16]  # Time x channel.
MonoSamples = NDArray[np.float32]
Channels = NDArray[np.float32]  # Channel x time.

SPEECH_RATE = 16_000
_SEEK_PREROLL_SECONDS = 0.5  # Decoders need earlier packets to give the right samples.
_MAX_DRIFT_SECONDS = 0.04  # Timestamps jitter; a gap or overlap is corrected once it is this long.
_CENTRE_CHANNEL, _SURROUND_CHANNEL_COUNT = 2, 6
# The energy of two channels' difference over that of their sum. Wide stereo music reaches 12.
_INVERSION_RATIO = 25


def read_playback_chunks(
    path: Path, start: float, speed: float = 1.0, track: int | None = None, rate: int = 48_000
) -> Iterator[bytes]:
    """Yield interleaved 16-bit stereo at `rate` Hz from `start` seconds, or nothing without audio.

    `speed` changes the tempo but not the pitch. `track` is a stream number, or None for the
    default.
    """
    if (track := _select_track(path, track)) is not None:
        chunks = _decode_samples(path, track, start, rate, "stereo")
        for chunk in chunks if speed == 1 else _change_tempo(chunks, speed, rate):
            yield chunk.tobytes()


def read_speech_samples(path: Path, track: int | None = None) -> Iterator[MonoSamples]:
    """Yield `track` as 16 kHz mono: the centre of 5.1 or more channels, or else their downmix."""
    if (track := _select_track(path, track)) is None:
        raise InputError(f"{path}: has no sound to transcribe.")
    for block in read_channels(path, track):
        yield (
            block[_CENTRE_CHANNEL]
            if len(block) >= _SURROUND_CHANNEL_COUNT
            else downmix_channels(block)
        )


def read_channels(path: Path, track: int) -> Iterator[Channels]:
    """Yield every channel of the stream numbered `track` at 16 kHz, one second at a time."""
    for block in _rechunk_to_seconds(_decode_samples(path, track, 0, SPEECH_RATE, None)):
        yield block.T.astype(np.float32) / np.float32(2**15)


def downmix_channels(channels: Channels) -> MonoSamples:
    """Return the mean of `channels`, after inverting those that would cancel the others."""
    total: MonoSamples = channels[0]
    for channel in channels[1:]:
        sum_samples, difference_samples = total + channel, total - channel
        is_inverted = difference_samples @ difference_samples > _INVERSION_RATIO * (
            sum_samples @ sum_samples
        )
        total = difference_samples if is_inverted else sum_samples
    return total / np.float32(len(channels))


def read_peaks(path: Path, track: int | None = None) -> Iterator[MonoSamples]:
    """Yield, for each second of `track`, the peak of any channel in each 20 ms, from 0 to 1."""
    if (track := _select_track(path, track)) is not None:
        step = SPEECH_RATE // PEAKS_PER_SECOND
        for block in _rechunk_to_seconds(_decode_samples(path, track, 0, SPEECH_RATE, "stereo")):
            levels = np.abs(block.ravel().astype(np.float32)) / np.float32(2**15)
            yield np.maximum.reduceat(levels, np.arange(0, len(levels), 2 * step))


def _rechunk_to_seconds(chunks: Iterator[Samples]) -> Iterator[Samples]:
    pending_chunks: list[Samples] = []
    sample_count = 0
    for chunk in chunks:
        pending_chunks.append(chunk)
        sample_count += len(chunk)
        while sample_count >= SPEECH_RATE:
            samples = np.concatenate(pending_chunks)
            yield samples[:SPEECH_RATE]
            pending_chunks, sample_count = [samples[SPEECH_RATE:]], sample_count - SPEECH_RATE
    if sample_count:
        yield np.concatenate(pending_chunks)


def _select_track(path: Path, track: int | None) -> int | None:
    readable_tracks = [
        candidate.index
        for candidate in list_tracks(path)
        if candidate.kind == "audio" and candidate.readable
    ]
    if track is not None and track not in readable_tracks:
        raise InputError(f"{path}: has no sound track {track}. Expected one of {readable_tracks}.")
    return next(iter(readable_tracks), None) if track is None else track


def _decode_samples(
    path: Path, track: int, start: float, rate: int, layout: str | None
) -> Iterator[Samples]:
    """Yield samples with gaps filled, so that their count gives the time.

    A `layout` of None keeps the stream's own channels.
    """
    recording = measure_time_bounds(path)
    origin, duration = recording.origin, recording.duration
    with open_container(path) as container:
        stream = next(
            candidate for candidate in container.streams.audio if candidate.index == track
        )
        if start > _SEEK_PREROLL_SECONDS:
            with suppress(av.FFmpegError):
                container.seek(int((origin + start - _SEEK_PREROLL_SECONDS) * av.time_base))
        sample_count = 0
        for frame in _resample_frames(
            stream, decode_packets(stream, iter_packets(container, stream)), rate, layout
        ):
            chunk = frame.to_ndarray().astype(np.int16, copy=False).reshape(frame.samples, -1)
            if frame.time is not None:
                if frame.time - origin > duration:
                    return
                gap_samples = round((frame.time - origin - start) * rate) - sample_count
                if not sample_count or abs(gap_samples) > _MAX_DRIFT_SECONDS * rate:
                    for gap_offset in range(0, gap_samples, rate):
                        yield np.zeros(
                            (min(gap_samples - gap_offset, rate), chunk.shape[1]), np.int16
                        )
                    sample_count += max(gap_samples, 0)
                    chunk = chunk[max(-gap_samples, 0) :]
            if len(chunk):
                sample_count += len(chunk)
                yield chunk


def _resample_frames(
    stream: AudioStream, frames: Iterator[AudioFrame], rate: int, layout: str | None
) -> Iterator[AudioFrame]:
    input_format, resampler, stream_layout = None, av.AudioResampler(), stream.layout
    for frame in frames:
        # Broadcasts switch between stereo and surround, and a resampler has one input layout.
        if input_format != (input_format := (frame.format.name, frame.layout.name, frame.rate)):
            resampler = av.AudioResampler("s16", layout or stream_layout, rate)
        frame.time_base = stream.time_base or Fraction(1, frame.rate)
        yield from resampler.resample(frame)


def _change_tempo(chunks: Iterator[Samples], speed: float, rate: int) -> Iterator[Samples]:
    graph = Graph()
    # One atempo filter supports factors down to 0.5.
    tempo_factors = [speed] if speed >= 0.5 else [speed**0.25] * 4
    graph.link_nodes(
        graph.add_abuffer(
            format="s16", sample_rate=rate, layout="stereo", time_base=Fraction(1, rate)
        ),
        *(graph.add("atempo", str(factor)) for factor in tempo_factors),
        graph.add("abuffersink"),
    ).configure()

    def pull_frames() -> Iterator[Samples]:
        with suppress(av.BlockingIOError, av.EOFError):
            while isinstance(frame := graph.pull(), AudioFrame):
                yield frame.to_ndarray().astype(np.int16, copy=False).reshape(-1, 2)

    for chunk in chunks:
        frame = AudioFrame.from_ndarray(chunk.reshape(1, -1), format="s16", layout="stereo")
        frame.sample_rate = rate
        graph.push(frame)
        yield from pull_frames()
    graph.push(None)
    yield from pull_frames()
