"""The colours and voices of face tracks, lines and clusters of them, and their comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from sceneproof.indexing.people.appearance import BIN_COUNT, PART_WEIGHTS, embed_histograms
from sceneproof.indexing.people.faces import FaceObservation
from sceneproof.inference.roles import Floats

_NEUTRAL_COLOUR_SIMILARITY, _COLOUR_WEIGHT = 0.74, 30.0
# Another light or angle changes a person's colours, and two people can dress alike.
_MIN_COLOUR_LOG_ODDS, _MAX_COLOUR_LOG_ODDS = -3.3, 5.5
_VISIBLE_PART_FRACTION = 0.3  # From this fraction, a part has its full weight.
# The cosine at which one speaker is as likely as two, for the shortest and for long lines.
_NEUTRAL_SHORT_COSINE, _NEUTRAL_LONG_COSINE = 0.52, 0.675
_TWO_SPEAKER_COSINE = 0.6  # The mean for long lines of different people in one recording.
_VOICE_WEIGHT = 29.0
_MIN_VOICE_LOG_ODDS = -3.3  # Shouting, whispering or music changes an embedding.
_MAX_VOICE_RELIABILITY = 1.5  # Further lines of a cluster add no certainty.
_EPSILON = 1e-6


@dataclass(frozen=True, slots=True)
class Features:
    """Weighted unit vectors and their weights, with a row for each node or cluster.

    A cluster's row is the sum of its members' rows, so the dot product of two rows, divided by
    their weights, is the mean similarity of their members.
    """

    colours: Floats
    part_weights: Floats
    voices: Floats
    voice_weights: Floats  # The sum of the embeddings' norms, and the sum of their squares.

    @classmethod
    def from_nodes(
        cls, faces: Sequence[FaceObservation], node_count: int, embeddings: Mapping[int, Floats]
    ) -> Self:
        """Return `node_count` rows, of which `faces` are the first. `embeddings` are by row."""
        part_weights = np.zeros((node_count, len(PART_WEIGHTS)), np.float32)
        colours = np.zeros((node_count, len(PART_WEIGHTS), BIN_COUNT), np.float32)
        for node, face in enumerate(faces):
            part_weights[node] = np.minimum(face.histograms.sum(axis=1) / _VISIBLE_PART_FRACTION, 1)
            colours[node] = embed_histograms(face.histograms) * part_weights[node, :, None]
        voices = np.zeros((node_count, max(map(len, embeddings.values()), default=1)), np.float32)
        for node, embedding in embeddings.items():
            voices[node] = embedding
        norms = np.linalg.norm(voices, axis=1)
        return cls(colours, part_weights, voices, np.stack([norms, norms**2], axis=1))

    @property
    def arrays(self) -> list[Floats]:
        """The values of all fields, in order."""
        return [getattr(self, field.name) for field in fields(self)]

    def sum_clusters(self, clusters: Sequence[list[int]]) -> "Features":
        """Return a row for each of `clusters` of row indexes."""
        return Features(
            *(np.stack([array[rows].sum(axis=0) for rows in clusters]) for array in self.arrays)
        )

    def score_colours(self, row: int) -> Floats:
        """Return the log-odds from colours that `row` and each row are one person."""
        weights = self.part_weights
        products = np.einsum("cpb,pb->cp", self.colours, self.colours[row])
        similarities = products / np.maximum(weights * weights[row], _EPSILON)
        relevance = np.minimum(np.minimum(weights, weights[row]), 1) * PART_WEIGHTS
        margins = ((similarities - _NEUTRAL_COLOUR_SIMILARITY) * relevance).sum(axis=1)
        scores = _COLOUR_WEIGHT * margins / np.maximum(relevance.sum(axis=1), 1)
        return np.asarray(scores.clip(_MIN_COLOUR_LOG_ODDS, _MAX_COLOUR_LOG_ODDS), np.float32)

    def score_voices(self, row: int) -> Floats:
        """Return the log-odds from voices that `row` and each row are one person."""
        return score_voices(
            self.voices, self.voice_weights, self.voices[row], self.voice_weights[row]
        )


def score_voices(voices: Floats, weights: Floats, own_voice: Floats, own_weights: Floats) -> Floats:
    """Return the log-odds that `own_voice` with `own_weights` is each of `voices` with `weights`.

    Short lines have lower cosines, and separate two speakers less. A cluster whose lines are very
    similar to each other, as in a studio, needs a higher cosine.
    """
    totals = np.maximum(weights * own_weights, 0)
    cosines, mean_reliability = (
        values / np.maximum(totals[:, 0], _EPSILON) for values in (voices @ own_voice, totals[:, 1])
    )
    cohesion = np.maximum(
        _measure_cohesion(voices, weights), _measure_cohesion(own_voice, own_weights)
    )
    long_cosines = np.maximum((cohesion + _TWO_SPEAKER_COSINE) / 2, _NEUTRAL_LONG_COSINE)
    neutral_cosines = (
        _NEUTRAL_SHORT_COSINE + (long_cosines - _NEUTRAL_SHORT_COSINE) * mean_reliability
    )
    reliability = np.minimum(weights[:, 0], own_weights[0]).clip(0, _MAX_VOICE_RELIABILITY)
    scores = np.maximum(_VOICE_WEIGHT * (cosines - neutral_cosines), _MIN_VOICE_LOG_ODDS)
    return np.asarray(scores * reliability, np.float32)


def _measure_cohesion(voices: Floats, weights: Floats) -> Floats:
    """Return the mean cosine of two lines in each of `voices`. Little speech gives about 0."""
    pair_weights = weights[..., 0] ** 2 - weights[..., 1]
    pair_products = np.square(voices).sum(axis=-1) - weights[..., 1]
    return np.asarray(pair_products / np.maximum(pair_weights, 1), np.float32)
