"""The index stage of frame embeddings, by which all sampled frames are ranked at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from sceneproof.domain.clip import Span
from sceneproof.domain.job import Job, Progress
from sceneproof.domain.video import Keyframe, VideoIndex, VideoSource
from sceneproof.indexing.cache import format_time_key
from sceneproof.indexing.stage import open_stage_cache
from sceneproof.inference.roles import Embedder, Floats

_BATCH_SIZE = 6
_SAMPLES_PER_PASS = 300  # Samples in each of the first passes over a long film.


@dataclass(frozen=True)
class FrameEmbeddings:
    """The embedded samples of a span, in order, with a unit vector for each."""

    samples: Sequence[Keyframe]
    vectors: Floats
    total: int  # The number of samples once the stage is complete.

    @cached_property
    def times(self) -> list[float]:
        """The time of each sample, in seconds."""
        return [sample.time for sample in self.samples]


class FrameStage:
    """The `IndexStage` that embeds the sampled frames of `video_source`."""

    name: ClassVar[str] = "frames"
    role: ClassVar[str] = "embedder"
    dependencies: ClassVar[tuple[str, ...]] = ("shots",)

    def __init__(
        self, embedder: Embedder, directory: Path | None, video_source: VideoSource
    ) -> None:
        self._video_source, self.embedder, self.version = video_source, embedder, embedder.version
        self._cache = open_stage_cache(self, directory)
        self._last_result: tuple[object, FrameEmbeddings] | None = None

    def build(self, span: Span | None = None, min_count: float = math.inf) -> Job[FrameEmbeddings]:
        """Embed samples in `span` until `min_count` are ready. Concurrent jobs share the work."""
        index = yield from self._video_source.get_index()
        samples = select_samples(index.samples or index.keyframes, span)
        target_count = min(min_count, len(samples))
        missing_samples = [
            sample for sample in samples if _get_cache_key(sample) not in self._cache.values
        ]
        if len(samples) - len(missing_samples) < target_count:
            # If all are needed, use time order, since decoding is faster than seeking.
            needs_all = min_count < math.inf and target_count == len(samples)
            missing_samples = (
                missing_samples if needs_all else _order_coarse_to_fine(index, missing_samples)
            )
        while len(samples) - len(missing_samples) < target_count:
            yield Progress("Indexing the frames", len(samples) - len(missing_samples), target_count)
            if batch := [
                sample
                for sample in missing_samples[:_BATCH_SIZE]
                if _get_cache_key(sample) not in self._cache.values
            ]:
                pictures = [self._video_source.get_picture(sample.time) for sample in batch]
                vectors = self.embedder.embed_pictures(pictures).astype(np.float16)
                self._cache.add_entries(
                    {
                        _get_cache_key(sample): vector.tobytes()
                        for sample, vector in zip(batch, vectors, strict=True)
                    }
                )
            missing_samples = [
                sample
                for sample in missing_samples
                if _get_cache_key(sample) not in self._cache.values
            ]
        return self._collect_embeddings(span, samples)

    def embed_frame(self, time: float) -> Floats:
        """Return the embedding of the frame at `time` seconds, which need not be a sample."""
        if (key := format_time_key(time)) not in self._cache.values:
            vectors = self.embedder.embed_pictures([self._video_source.get_picture(time)])
            self._cache.add_entries({key: vectors.astype(np.float16).tobytes()})
        return np.frombuffer(self._cache.values[key], np.float16).astype(np.float32)

    def _collect_embeddings(
        self, span: Span | None, samples: Sequence[Keyframe]
    ) -> FrameEmbeddings:
        cached_vectors = self._cache.values
        if not self._last_result or self._last_result[0] != (span, len(cached_vectors)):
            embedded_samples = [
                sample for sample in samples if _get_cache_key(sample) in cached_vectors
            ]
            rows = np.frombuffer(
                b"".join(cached_vectors[_get_cache_key(sample)] for sample in embedded_samples),
                np.float16,
            )
            vectors = rows.reshape(len(embedded_samples), -1 if embedded_samples else 0).astype(
                np.float32
            )
            self._last_result = (
                (span, len(cached_vectors)),
                FrameEmbeddings(embedded_samples, vectors, len(samples)),
            )
        return self._last_result[1]


def select_samples(samples: Sequence[Keyframe], span: Span | None) -> Sequence[Keyframe]:
    """Return the `samples` in `span`, or a new one at its midpoint if it contains none."""
    if not span:
        return samples
    samples_inside = [sample for sample in samples if span.start <= sample.time <= span.end]
    return samples_inside or [Keyframe((span.start + span.end) / 2, span, -1)]


def _get_cache_key(sample: Keyframe) -> str:
    return format_time_key(sample.time)


def _order_coarse_to_fine(index: VideoIndex, samples: Sequence[Keyframe]) -> list[Keyframe]:
    """Order `samples` as keyframes in passes that each cover the whole video, and then the rest."""
    pass_count = math.ceil(len(index.keyframes) / _SAMPLES_PER_PASS)
    pass_by_time = {
        frame.time: position % pass_count for position, frame in enumerate(index.keyframes)
    }
    return sorted(samples, key=lambda sample: pass_by_time.get(sample.time, pass_count))
