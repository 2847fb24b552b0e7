"""Separating a recording's tracks and channels into the sources that need their own transcription.

Channels of a track that carry one signal, as in ordinary stereo, form one source. Each source is
muted wherever it holds only its noise floor, or a weaker copy (bleed) of another source.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from av.stream import Disposition
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from sceneproof.domain.errors import InputError
from sceneproof.domain.job import Job, Progress
from sceneproof.media.audio import (
    SPEECH_RATE,
    Channels,
    MonoSamples,
    downmix_channels,
    read_channels,
)
from sceneproof.media.container import list_tracks, open_container

_BLOCKS_PER_SECOND = 4
_FFT_SIZE = 400
_SPEECH_BINS = slice(5, 100)  # 200 to 4,000 Hz.
_SILENCE_ENERGY = 1e-3  # Of one block; about -75 dBFS.
_NOISE_PERCENTILE, _MIN_SIGNAL_TO_NOISE = 10, 2.0
_DOMINANCE_RATIO = 4.0  # A power ratio of 6 dB.
# An earlier channel also masks a later one that is up to 3 dB louder, so that of two equal
# channels exactly one is transcribed.
_EARLIER_CHANNEL_RATIO = 0.5
_MIN_MASKED_SHARE = 0.75
_MIN_BLEED_SIMILARITY = 0.6  # The cosine of two magnitude spectrograms.
# The share of two channels' energy in bins that one dominates. Independent noise gives about 0.4.
_MIN_SEPARATION = 0.7


@dataclass(frozen=True, slots=True)
class AudioSource:
    """The channels of one track that are mixed and transcribed together."""

    track: int  # The stream's number in the file.
    channels: tuple[int, ...]
    gate: NDArray[np.bool_] | None = None  # Whether each quarter second is kept. None keeps all.
    is_difference: bool = False  # Whether it is what the downmix of two channels cancels.

    def read_samples(self, path: Path, start: float = 0) -> Iterator[MonoSamples]:
        """Yield 16 kHz mono from `start` seconds of the recording at `path`.

        This does not seek, since that would shift the resampler and change the transcript.
        """
        for second, block in enumerate(read_channels(path, self.track)):
            channels = block[list(self.channels)]
            samples = downmix_channels(channels)
            if self.is_difference:
                samples = channels[0] - samples
            if self.gate is not None:
                gate = self.gate.reshape(-1, _BLOCKS_PER_SECOND)[second]
                samples *= gate.repeat(SPEECH_RATE // _BLOCKS_PER_SECOND)[: len(samples)]
            yield samples[max(round(start * SPEECH_RATE) - second * SPEECH_RATE, 0) :]


def find_sources(path: Path, language: str | None = None) -> Job[list[AudioSource]]:
    """Return the sources of the recording at `path`, in the order of its tracks and channels.

    `language` is an English name. It selects among tracks that are tagged with different languages.
    The differences of channel pairs come last, for use if no other source has any speech.
    """
    channel_counts = _select_tracks(path, language)
    track_of = np.repeat(list(channel_counts), list(channel_counts.values()))
    if len(track_of) == 1:
        return [AudioSource(int(track_of[0]), (0,))]
    statistics, dominant_energy = [], np.zeros((len(track_of),) * 2)
    for blocks in zip_longest(*(read_channels(path, track) for track in channel_counts)):
        yield Progress("Comparing the audio channels")
        samples = np.concatenate([*map(_pad_to_second, blocks, channel_counts.values())])
        *block_statistics, dominant_statistics = _compare_channels(samples)
        statistics.append(block_statistics)
        dominant_energy += dominant_statistics + dominant_statistics.T
    if not statistics:
        return []
    energy, is_masked = map(np.concatenate, zip(*statistics, strict=True))
    total_energy = energy.sum(axis=0)
    is_shared = dominant_energy <= _MIN_SEPARATION * np.add.outer(total_energy, total_energy)
    group_count, group_of = connected_components(is_shared & np.equal.outer(track_of, track_of))
    sources = []
    for group in range(group_count):
        members = np.flatnonzero(group_of == group)
        track = int(track_of[members[0]])
        channels = tuple((members - np.argmax(track_of == track)).tolist())
        is_bleed = is_masked[:, members][:, :, group_of != group].sum(axis=2) > 0
        gate = _compute_gate(energy[:, members], is_bleed) if group_count > 1 else None
        if gate is None or gate.any():
            sources.append(AudioSource(track, channels, gate))
    pairs = [source for source in sources if len(source.channels) == 2]
    return sources + [replace(source, is_difference=True) for source in pairs]


def _select_tracks(path: Path, language: str | None) -> dict[int, int]:
    """Return the channel count of each track, without commentaries and tracks tagged as dubs."""
    audio_tracks = [
        track for track in list_tracks(path) if track.kind == "audio" and track.readable
    ]
    if not audio_tracks:
        raise InputError(f"{path}: has no sound to transcribe.")
    with open_container(path) as container:
        streams = {stream.index: stream for stream in container.streams.audio}
        commentary_flags = Disposition.comment | Disposition.visual_impaired
        candidates = [
            track
            for track in audio_tracks
            if not streams[track.index].disposition & commentary_flags
        ] or audio_tracks
        tags = [track.language for track in candidates]
        selected_tag = language if language and language in tags else tags[0]
        return {
            track.index: streams[track.index].channels
            for track in candidates
            if not selected_tag or track.language in (None, selected_tag)
        }


def _pad_to_second(block: Channels | None, channel_count: int) -> Channels:
    block = np.zeros((channel_count, 0), np.float32) if block is None else block
    return np.pad(block, ((0, 0), (0, SPEECH_RATE - block.shape[1])))


def _compare_channels(samples: Channels) -> Sequence[NDArray[Any]]:
    """Return the statistics of one second of `samples`, in the speech band.

    They are the energy [block, channel], whether channel a is bleed of channel b [block, a, b],
    and the energy of a in the bins where it dominates b [a, b].
    """
    count = len(samples)
    frames = samples.reshape(count, _BLOCKS_PER_SECOND, -1, _FFT_SIZE).swapaxes(0, 1)
    spectra = np.fft.rfft(frames * np.hanning(_FFT_SIZE).astype(np.float32))[..., _SPEECH_BINS]
    magnitude = np.abs(spectra).reshape(_BLOCKS_PER_SECOND, count, -1)
    power = magnitude**2
    energy = power.sum(axis=2)
    norm = np.sqrt(energy[:, :, None] * energy[:, None])
    own_power, other_power = power[:, :, None], power[:, None]
    ratio = np.where(np.tri(count, k=-1), _EARLIER_CHANNEL_RATIO, _DOMINANCE_RATIO)[..., None]
    masked_energy = (own_power * (other_power > ratio * own_power)).sum(axis=3)
    is_masked = (masked_energy > _MIN_MASKED_SHARE * energy[:, :, None]) & (
        magnitude @ magnitude.swapaxes(1, 2) > _MIN_BLEED_SIMILARITY * norm
    )
    dominant_energy = (own_power * (own_power > _DOMINANCE_RATIO * other_power)).sum(axis=(0, 3))
    return energy, is_masked, dominant_energy


def _compute_gate(energy: NDArray[np.float32], is_bleed: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return the blocks around which a source's signal outweighs bleed. Inputs are per channel."""
    noise_floor = np.percentile(energy, _NOISE_PERCENTILE, axis=0)
    signal = energy * (energy > np.maximum(_MIN_SIGNAL_TO_NOISE * noise_floor, _SILENCE_ENERGY))
    balance = np.where(is_bleed, -signal, signal).sum(axis=1)
    return np.convolve(balance, np.ones(3), "same") > 0
