"""Assigning each line to the cluster that most probably speaks it, or to none if in doubt."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from sceneproof.domain.clip import Span
from sceneproof.indexing.people.features import Features, score_voices
from sceneproof.indexing.people.linking import Link
from sceneproof.inference.roles import Floats

_MIN_PROBABILITY = 0.6
# The prior's weights, in log-odds against an unknown speaker: for a face that is on screen near the
# line, and for the logarithm of the number of lines within `_CONTEXT_SECONDS`.
_PRESENCE_WEIGHT, _PRESENCE_DECAY_SECONDS = 2.3, 5.0
_LINE_COUNT_WEIGHT, _MAX_COUNTED_LINES, _CONTEXT_SECONDS = 1.2, 8, 60.0


def assign_lines(
    clusters: Sequence[list[int]],
    features: Features,
    links: Sequence[Link],
    spans: Sequence[Span],
    face_count: int,
    fixed_nodes: Collection[int],
) -> list[list[int]]:
    """Return `clusters` of nodes with each line in its most probable cluster, or in its own.

    `features` and `spans` are by node. The first `face_count` nodes are faces, which do not move,
    and neither do `fixed_nodes`. A line is compared with its cluster as if it were not a member.
    """
    labels = np.empty(len(spans), np.intp)
    for label, cluster in enumerate(clusters):
        labels[cluster] = label
    label_count = len(clusters) + len(spans)  # Each node has a spare label, for when it is alone.
    neighbours = defaultdict(list)
    for first, second, weight in links:
        neighbours[first].append((second, weight))
        neighbours[second].append((first, weight))
    starts, ends = np.array([(span.start, span.end) for span in spans], np.float32).T
    voices, voice_weights = (
        np.zeros((label_count, array.shape[1]), np.float32)
        for array in (features.voices, features.voice_weights)
    )

    def add_voice(node: int, sign: int) -> None:
        voices[labels[node]] += sign * features.voices[node]
        voice_weights[labels[node]] += sign * features.voice_weights[node]

    line_nodes = range(face_count, len(spans))
    for node in line_nodes:
        add_voice(node, 1)
    for node in sorted(set(line_nodes).difference(fixed_nodes)):
        add_voice(node, -1)
        candidates = np.unique(np.delete(labels, node))
        voice_scores = score_voices(
            voices[candidates],
            voice_weights[candidates],
            features.voices[node],
            features.voice_weights[node],
        )
        link_scores = np.zeros(label_count)
        for neighbour, weight in neighbours[node]:
            link_scores[labels[neighbour]] += weight
        gaps = np.maximum(starts - ends[node], starts[node] - ends).clip(0)
        gaps[node] = np.inf
        scores = link_scores + _compute_priors(labels, gaps, face_count, label_count)
        probabilities = softmax([*(scores[candidates] + voice_scores), 0])[:-1]
        # The prior only ranks the candidates: the lips, the sentence or the voice must agree.
        has_evidence = np.maximum(link_scores[candidates], voice_scores) > 0
        matches = candidates[has_evidence & (probabilities >= _MIN_PROBABILITY)]
        labels[node] = matches[0] if len(matches) else len(clusters) + node
        add_voice(node, 1)
    return [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]


def _compute_priors(
    labels: NDArray[np.intp], gaps: Floats, face_count: int, label_count: int
) -> Floats:
    """Return each label's prior log-odds for a line that is `gaps` seconds from each node."""
    presence = np.zeros(label_count)
    face_weights = np.exp(-gaps[:face_count] / _PRESENCE_DECAY_SECONDS)
    np.maximum.at(presence, labels[:face_count], face_weights)
    nearby_labels = labels[face_count:][gaps[face_count:] <= _CONTEXT_SECONDS]
    line_counts = np.bincount(nearby_labels, minlength=label_count).clip(0, _MAX_COUNTED_LINES)
    priors = _PRESENCE_WEIGHT * presence + _LINE_COUNT_WEIGHT * np.log1p(line_counts)
    return np.asarray(priors, np.float32)
