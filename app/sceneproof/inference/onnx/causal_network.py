"""The shipped causal network, on ONNX Runtime."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sceneproof.assets import SHIPPED_MODELS
from sceneproof.inference.causal_protocol import EventPair, LinkPrediction
from sceneproof.inference.roles import Floats

NETWORK_PATH = SHIPPED_MODELS / "causal-network" / "network.onnx"


def build_inputs(pairs: Sequence[EventPair]) -> dict[str, Floats]:
    """Return the graph's inputs for `pairs`, padded with rows of zeros that the network ignores."""
    inputs = {}
    for name in ("cause", "effect", "objects"):
        matrices = [getattr(pair, name) for pair in pairs]
        shape = (len(pairs), max(1, *map(len, matrices)), matrices[0].shape[1])
        inputs[name] = np.zeros(shape, np.float32)
        for padded_matrix, matrix in zip(inputs[name], matrices, strict=True):
            padded_matrix[: len(matrix)] = matrix
    for name in ("rivals", "features"):
        inputs[name] = np.stack([getattr(pair, name) for pair in pairs])
    return inputs


class OnnxCausalNetwork:
    """The `CausalNetwork` in the ONNX file `weights`."""

    def __init__(self, weights: Path = NETWORK_PATH) -> None:
        self._weights_path = weights

    @cached_property
    def version(self) -> str:
        """A hash of the network's weights."""
        return hashlib.sha256(self._weights_path.read_bytes()).hexdigest()[:12]

    @cached_property
    def _session(self) -> Any:
        from sceneproof.inference.onnx.session import Session

        return Session(self._weights_path)

    def predict_links(self, pairs: Sequence[EventPair]) -> list[LinkPrediction]:
        """Return a prediction for each of `pairs`."""
        if not pairs:
            return []
        outputs = self._session.run(None, build_inputs(pairs))
        return [
            LinkPrediction(
                float(probability),
                cause[: len(pair.cause)],
                effect[: len(pair.effect)],
                objects[: len(pair.objects)],
            )
            for pair, probability, cause, effect, objects in zip(pairs, *outputs, strict=True)
        ]
