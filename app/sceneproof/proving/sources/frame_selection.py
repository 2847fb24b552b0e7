"""Ranking and selecting the frames on which a text is verified."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sceneproof.domain.clip import Span
from sceneproof.domain.job import Job
from sceneproof.domain.proof import Evidence
from sceneproof.domain.video import Keyframe
from sceneproof.indexing.frames import FrameEmbeddings, select_samples
from sceneproof.inference.roles import Floats
from sceneproof.proving.context import SearchContext
from sceneproof.proving.options import FRAMES


@dataclass(frozen=True)
class FrameRanking:
    """The sampled frames of the searched span, which can be ranked for any text."""

    context: SearchContext
    embeddings: FrameEmbeddings  # Its vectors have zero width if the pack has no embedder.
    keyframe_count: int  # The number of distinct pictures in the span.

    @property
    def samples(self) -> Sequence[Keyframe]:
        """The sampled frames that are ranked."""
        return self.embeddings.samples

    @property
    def has_embeddings(self) -> bool:
        """Whether the samples have embedding vectors."""
        return bool(self.embeddings.vectors.size)

    @property
    def coverage(self) -> str:
        """A sentence for the user that says how much of the span was searched."""
        count, total = len(self.samples), self.embeddings.total
        if not self.has_embeddings:
            return (
                f"Searched {min(self.context.settings.frame_budget, total)} of {total} keyframes."
            )
        scope = "the span" if self.context.span else "the video"
        if count < total:
            return (
                f"Searched {count} frames from all over {scope}: {count / total:.0%} of its index."
            )
        return f"Searched all of {scope}, in {total} frame{'s' * (total > 1)}."

    def score_samples(self, *texts: str) -> Floats:
        """Return each sample's mean cosine with `texts`, or an even order without embeddings."""
        if not self.has_embeddings:
            ranks = {time: rank for rank, time in enumerate(order_times_by_bisection(self.samples))}
            return np.array([-ranks[sample.time] for sample in self.samples], np.float32)
        return np.asarray(
            self.embeddings.vectors @ self.context.embed_frame_queries(texts).mean(axis=0)
        )

    def select_frames(
        self, texts: Sequence[str], count: int, spans: Sequence[Span] = ()
    ) -> list[float]:
        """Return the times of the `count` best distinct frames for `texts`, within any `spans`."""
        vectors, selected_indexes = self.embeddings.vectors, list[int]()
        budget = self.context.settings.frame_budget
        for index in np.argsort(-self.score_samples(*texts), kind="stable").tolist():
            if len(selected_indexes) == (min(count, budget) if self.has_embeddings else budget):
                break
            is_inside = not spans or any(
                span.start <= self.samples[index].time <= span.end for span in spans
            )
            if (
                is_inside
                and (vectors[selected_indexes] @ vectors[index] < FRAMES.min_duplicate_cosine).all()
            ):
                selected_indexes.append(index)
        midpoints = [(span.start + span.end) / 2 for span in spans]
        return [self.samples[index].time for index in selected_indexes] or midpoints[:count]

    def find_nearest(self, time: float) -> int:
        """Return the index of the sample that is closest to `time` seconds."""
        return int(np.abs(np.subtract(self.embeddings.times, time)).argmin())


def build_frame_ranking(context: SearchContext, *, complete: bool = False) -> Job[FrameRanking]:
    """Index the context's span. Unless `complete`, stop at `FRAMES.max_awaited_samples`."""
    keyframes = yield from list_keyframes(context)
    if stage := context.index.frames:
        embeddings = yield from stage.build(
            context.span, math.inf if complete else FRAMES.max_awaited_samples
        )
    else:
        embeddings = FrameEmbeddings(
            keyframes, np.zeros((len(keyframes), 0), np.float32), len(keyframes)
        )
    return FrameRanking(context, embeddings, len(keyframes))


def list_keyframes(context: SearchContext) -> Job[Sequence[Keyframe]]:
    """Return the keyframes within the context's span."""
    assert context.footage
    return select_samples((yield from context.footage.get_index()).keyframes, context.span)


def get_evidence_span(evidence: Iterable[Evidence]) -> Span | None:
    """Return the span that covers all timed `evidence`, or None if none is timed."""
    times = [time for item in evidence for time in (item.start, item.end) if time is not None]
    return Span(min(times), max(times)) if times else None


def sample_span(span: Span, keyframes: Sequence[Keyframe]) -> list[float]:
    """Return the times of the `keyframes` in `span`, padded with other times to at least three."""
    contained_keyframes = [frame for frame in keyframes if span.start <= frame.time <= span.end]
    padding = [span.start + (span.end - span.start) * fraction for fraction in (0.5, 0.15, 0.85)]
    return order_times_by_bisection(contained_keyframes) + padding[len(contained_keyframes) :]


def order_times_by_bisection(keyframes: Sequence[Keyframe]) -> list[float]:
    """Return the times of `keyframes` in an order of which every prefix is evenly spread."""
    times, ranges = [], [(0, len(keyframes))]
    for start, end in ranges:
        if start < end:
            middle = (start + end) // 2
            times.append(keyframes[middle].time)
            ranges += [(start, middle), (middle + 1, end)]
    return times
