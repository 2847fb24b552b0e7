"""Ranking many clips for a text from a compact index of each, without loading their lines."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sceneproof.indexing.cache import StageCache
from sceneproof.inference.roles import Floats
from sceneproof.reasoning.lexical import extract_stems
from sceneproof.reasoning.turns import Turn

_QUANTIZATION_SCALE = 127  # Quantizes a unit vector to int8, which changes a cosine by about 0.002.
_COSINE_WEIGHT = 0.5  # Relative to the IDF-weighted fraction of the query's stems in an exchange.


@dataclass(frozen=True, slots=True)
class ClipMatch:
    """How well a clip's best exchange matches a text."""

    score: float
    has_words: bool  # One turn has every stem of the text.


class DialogueIndex:
    """A clip's turns as quantized embeddings and stem hashes. Its file is a disposable cache."""

    def __init__(self, directory: Path, encoder: str) -> None:
        self._cache = StageCache(directory, "sketch")
        self._encoder = encoder

    @property
    def has_turns(self) -> bool:
        """Whether the dialogue index stores turn embeddings."""
        return bool(self._cache.values.get("vectors"))

    def has_version(self, version: str) -> bool:
        """Return whether the dialogue index is current for the clip's `version`."""
        return self._cache.values.get("version") == self._tag_with_encoder(version)

    def has_revision(self, revision: str) -> bool:
        """Return whether the dialogue index was built from the lines of `revision`."""
        return self._cache.values.get("revision") == self._tag_with_encoder(revision)

    def store_turns(self, revision: str, turns: Sequence[Turn], vectors: Floats) -> None:
        """Store `turns` of `revision` with their embeddings `vectors`."""
        texts = (f"{turn.speaker or turn.inferred_speaker or ''} {turn.text}" for turn in turns)
        stems = [
            (turn_index, stem)
            for turn_index, text in enumerate(texts)
            for stem in _hash_stems(text)
        ]
        self._cache.add_entries(
            {
                "revision": self._tag_with_encoder(revision),
                "stems": np.array(stems, np.uint32).tobytes(),
                "vectors": (vectors * _QUANTIZATION_SCALE).round().astype(np.int8).tobytes(),
            }
        )

    def set_version(self, version: str) -> None:
        """Mark the dialogue index as current for `version`; most writes to a clip do not change its
        lines.
        """
        self._cache.add_entries({"version": self._tag_with_encoder(version)})

    def match_stems(self, stems: Sequence[int], width: int) -> NDArray[np.bool_]:
        """Return a (turn, stem) matrix for the hashes `stems`. `width` is the embedding size."""
        turns, stored_stems = self._read_matrix("stems", np.uint32, 2).T
        matrix = np.zeros((len(self._read_matrix("vectors", np.int8, width)), len(stems)), bool)
        rows, columns = np.nonzero(stored_stems[:, None] == np.array(stems, np.uint32))
        matrix[turns[rows], columns] = True
        return matrix

    def compute_cosines(self, vector: Floats) -> Floats:
        """Return each turn's cosine with `vector`."""
        rows = self._read_matrix("vectors", np.int8, len(vector))
        # einsum avoids the BLAS threads, which cost more than this small product.
        return np.asarray(
            np.einsum("ij,j->i", rows.astype(np.float32), vector / _QUANTIZATION_SCALE)
        )

    def _read_matrix(self, key: str, dtype: type[np.integer], width: int) -> NDArray[np.integer]:
        """Return an empty matrix if the clip has just been deleted."""
        return np.frombuffer(self._cache.values.get(key, b""), dtype).reshape(-1, width)

    def _tag_with_encoder(self, value: str) -> bytes:
        return f"{self._encoder} {value}".encode()


def score_dialogue_indexes(
    iter_indexes: Callable[[], Iterable[DialogueIndex]], texts: Sequence[str], vectors: Floats
) -> Iterator[list[ClipMatch]]:
    """Yield each dialogue index's match for each of `texts`, or an empty list if it has no turns.

    `iter_indexes` is called twice, since the first pass computes the IDF weights.
    """
    query_stems, width = [_hash_stems(text) for text in texts], vectors.shape[1]
    counts, total = [np.zeros(len(stems)) for stems in query_stems], 0
    for dialogue_index in iter_indexes():
        for count, stems in zip(counts, query_stems, strict=True):
            matches = dialogue_index.match_stems(stems, width)
            count += matches.sum(axis=0)
        total += len(matches)
    idf_weights = [np.log1p(total / (1 + count)) for count in counts]
    for dialogue_index in iter_indexes():
        yield [
            _score_best_exchange(
                dialogue_index.match_stems(stems, width),
                weights,
                dialogue_index.compute_cosines(vector),
            )
            for stems, weights, vector in zip(query_stems, idf_weights, vectors, strict=True)
            if dialogue_index.has_turns
        ]


def _score_best_exchange(
    matches: NDArray[np.bool_], weights: NDArray[np.float64], cosines: Floats
) -> ClipMatch:
    in_exchange = matches.copy()  # An exchange is a turn and its two neighbours.
    in_exchange[1:] |= matches[:-1]
    in_exchange[:-1] |= matches[1:]
    overlaps = in_exchange @ weights / (weights.sum() or 1)
    return ClipMatch(
        float((overlaps + _COSINE_WEIGHT * cosines).max()), bool(matches.all(axis=1).any())
    )


def _hash_stems(text: str) -> list[int]:
    return sorted(zlib.crc32(stem.encode()) for stem in extract_stems(text))
