"""The normalization of embeddings, after which a dot product is a cosine similarity."""

import numpy as np

from sceneproof.inference.roles import Floats


def normalize_vectors(vectors: Floats) -> Floats:
    """Return `vectors` scaled to unit length along the last axis. Zero vectors stay zero."""
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(norms, 1e-9), np.float32)
