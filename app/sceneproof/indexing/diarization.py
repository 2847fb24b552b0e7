"""The index stage of speaker embeddings, and the clustering of lines by speaker."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from sceneproof.domain.clip import Line, Span
from sceneproof.domain.job import Job, Progress
from sceneproof.indexing.stage import open_stage_cache
from sceneproof.inference.roles import Floats, VoiceEncoder
from sceneproof.inference.vectors import normalize_vectors

if TYPE_CHECKING:
    from scipy.cluster.hierarchy import ClusterNode

_SAMPLE_RATE = 16_000
_MAX_LINE_SECONDS = 60.0
_LINES_PER_SAVE = 50
_MIN_SOLO_FRACTION = 0.2  # The fraction of a line that must be free of overlap.
# Cosines, chosen on the development recordings of `tests/benchmarks/people.py`.
_SPEAKER_CHANGE_THRESHOLD = 0.6  # Below this, a line's two parts have different speakers.
_MERGE_THRESHOLD = 0.65  # The mean similarity from which two clusters are one speaker.
_SPLIT_MARGIN = 0.08  # The minimum within-cluster minus between-cluster similarity for a split.
_MIN_SPLIT_LINES = 3
# An embedding's reliability rises with its duration, and is 1 from `_CONCLUSIVE_SECONDS`.
_CONCLUSIVE_SECONDS, _RELIABILITY_EXPONENT = 3.0, 0.7
_MIN_CLUSTERED_RELIABILITY = 0.5
_DISJOINT_WINDOW_GAP = 4  # The distance between windows that share little audio.
_MAX_CLUSTERED_LINES = 1000  # Memory is quadratic in this. Other lines join the nearest cluster.


class VoiceStage:
    """The `IndexStage` that embeds the speaker of each line."""

    name: ClassVar[str] = "voices"
    role: ClassVar[str] = "voice"
    dependencies: ClassVar[tuple[str, ...]] = ()

    def __init__(self, encoder: VoiceEncoder, directory: Path | None) -> None:
        self._encoder, self.version = encoder, encoder.version
        self._cache = open_stage_cache(self, directory)

    def build(
        self, lines: Sequence[Line], audio_blocks: Iterable[Floats]
    ) -> Job[dict[int, Floats]]:
        """Return a speaker embedding, by index, for each of `lines` that has enough speech of one
        person.

        An embedding's norm is its reliability, up to 1. `audio_blocks` are the whole recording at
        16 kHz, and are read only if a line is not cached.
        """
        solo_spans = dict(_find_solo_spans(lines))
        uncached_lines = [
            spans
            for spans in solo_spans.values()
            if _get_cache_key(spans) not in self._cache.values
        ]
        unsaved_entries: dict[str, bytes] = {}
        for completed_count, (spans, samples) in enumerate(
            _extract_audio(audio_blocks, uncached_lines), 1
        ):
            yield Progress("Telling the voices apart", completed_count, len(uncached_lines))
            windows = self._encoder.embed_speech(samples)
            unsaved_entries[_get_cache_key(spans)] = _pool_embedding(windows, len(samples))
            if len(unsaved_entries) == _LINES_PER_SAVE or completed_count == len(uncached_lines):
                self._cache.add_entries(unsaved_entries)
                unsaved_entries = {}
        cached_entries = {
            index: self._cache.values[_get_cache_key(spans)] for index, spans in solo_spans.items()
        }
        return {
            index: np.frombuffer(data, np.float32) for index, data in cached_entries.items() if data
        }


def cluster_speakers(embeddings: Mapping[int, Floats]) -> list[list[int]]:
    """Cluster `embeddings`, and return the line indices of each speaker with at least two lines.

    The speakers are in the order in which they first speak. Unreliable embeddings are left out.
    """
    from scipy.cluster.hierarchy import linkage, to_tree

    lines = sorted(
        line
        for line, vector in embeddings.items()
        if np.linalg.norm(vector) >= _MIN_CLUSTERED_RELIABILITY
    )
    if len(lines) < 2:
        return []
    vectors = normalize_vectors(np.stack([embeddings[line] for line in lines]))
    subset = (
        np.linspace(0, len(lines) - 1, min(len(lines), _MAX_CLUSTERED_LINES)).round().astype(int)
    )
    labels = np.zeros(len(lines), int)
    tree = to_tree(linkage(vectors[subset], "average", "cosine"))
    for label, members in enumerate(_cut_dendrogram(tree, vectors[subset]), 1):
        labels[subset[members]] = label
    means = np.stack(
        [vectors[labels == label_id].mean(axis=0) for label_id in range(1, labels.max() + 1)]
    )
    for position in np.flatnonzero(labels == 0):
        if (similarities := means @ vectors[position]).max() >= _MERGE_THRESHOLD:
            labels[position] = similarities.argmax() + 1
    groups: dict[int, list[int]] = {}
    for line, label in zip(lines, labels, strict=True):
        groups.setdefault(label, []).append(line)
    return [members for label, members in groups.items() if label and len(members) > 1]


def _cut_dendrogram(tree: "ClusterNode", vectors: Floats) -> Iterator[list[int]]:
    """Yield the clusters of `tree`.

    One with two distinct halves is split: a room makes voices similar.
    """
    pending_nodes = [tree]
    while pending_nodes:
        split_node = branch = pending_nodes.pop()
        if branch.dist > 1 - _MERGE_THRESHOLD:
            pending_nodes += [branch.left, branch.right]
            continue
        while (
            not split_node.is_leaf()
            and min(split_node.left.count, split_node.right.count) < _MIN_SPLIT_LINES
        ):
            split_node = max(
                split_node.left, split_node.right, key=lambda node: node.count
            )  # Skip outliers.
        children = [] if split_node.is_leaf() else [split_node.left, split_node.right]
        inner_similarities = [
            _compute_mean_similarity(vectors[child.pre_order()]) for child in children
        ]
        if children and np.mean(inner_similarities) - (1 - split_node.dist) > _SPLIT_MARGIN:
            pending_nodes += children
        else:
            yield branch.pre_order()


def _compute_mean_similarity(vectors: Floats) -> float:
    """Return the mean cosine similarity of all pairs of `vectors`."""
    vector_sum, vector_count = vectors.sum(axis=0), len(vectors)
    return float(vector_sum @ vector_sum - vector_count) / (vector_count * (vector_count - 1))


def _get_cache_key(spans: Sequence[Span]) -> str:
    return " ".join(f"{span.start:.3f}-{span.end:.3f}" for span in spans)


def _find_solo_spans(lines: Sequence[Line]) -> Iterator[tuple[int, list[Span]]]:
    """Yield, in time order, each line's index and its spans that no other line overlaps."""
    intervals = sorted(
        (span.start, span.end, index)
        for index, line in enumerate(lines)
        if (span := line.span) and not line.sound
    )
    latest_end = 0.0
    for position, (start, end, index) in enumerate(intervals):
        solo_parts, solo_start, solo_end = (
            [],
            max(start, latest_end),
            min(end, start + _MAX_LINE_SECONDS),
        )
        for later_position in range(position + 1, len(intervals)):
            if max(solo_start, intervals[later_position][0]) >= solo_end:
                break
            solo_parts.append(Span(solo_start, intervals[later_position][0]))
            solo_start = max(solo_start, intervals[later_position][1])
        solo_parts = [
            span for span in (*solo_parts, Span(solo_start, solo_end)) if span.start < span.end
        ]
        if sum(span.end - span.start for span in solo_parts) > _MIN_SOLO_FRACTION * (
            solo_end - start
        ):
            yield index, solo_parts
        latest_end = max(latest_end, end)


def _extract_audio(
    audio_blocks: Iterable[Floats], lines: Sequence[Sequence[Span]]
) -> Iterator[tuple[Sequence[Span], Floats]]:
    """Yield the samples of each line.

    The spans are ordered and disjoint, so the audio is streamed.
    """
    blocks, block, offset = iter(audio_blocks), np.empty(0, np.float32), 0
    for spans in lines:
        parts = []
        for span in spans:
            start_sample, end_sample = (
                round(span.start * _SAMPLE_RATE),
                round(span.end * _SAMPLE_RATE),
            )
            parts.append(block[max(start_sample - offset, 0) : max(end_sample - offset, 0)])
            while (
                offset + len(block) < end_sample and (next_block := next(blocks, None)) is not None
            ):
                offset, block = offset + len(block), next_block
                if offset + len(block) > start_sample:
                    parts.append(block[max(start_sample - offset, 0) : end_sample - offset])
        yield spans, np.concatenate(parts)


def _pool_embedding(windows: Floats, sample_count: int) -> bytes:
    """Return the mean of `windows`, or no bytes if there are none or the speaker changes.

    Its norm is the reliability of an embedding of `sample_count` samples.
    """
    for split_index in range(1, len(windows) - _DISJOINT_WINDOW_GAP + 2):
        leading_windows, trailing_windows = (
            windows[:split_index],
            windows[split_index + _DISJOINT_WINDOW_GAP - 2 :],
        )
        if (
            _compute_centroid(leading_windows) @ _compute_centroid(trailing_windows)
            < _SPEAKER_CHANGE_THRESHOLD
        ):
            return b""
    if not windows.any():
        return b""
    fraction = min(sample_count / _SAMPLE_RATE / _CONCLUSIVE_SECONDS, 1.0)
    return (_compute_centroid(windows) * np.float32(fraction**_RELIABILITY_EXPONENT)).tobytes()


def _compute_centroid(vectors: Floats) -> Floats:
    return normalize_vectors(vectors.sum(axis=0))
