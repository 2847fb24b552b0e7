"""The interface of the causal network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from sceneproof.inference.roles import Floats


@dataclass(frozen=True, slots=True)
class EventPair:
    """The network's inputs for a candidate cause and effect. Any matrix may have no rows."""

    cause: Floats  # A unit vector for each word.
    effect: Floats
    objects: Floats  # A unit vector for each object of either event.
    rivals: Floats  # The mean of the other events that might be the cause.
    features: Floats


@dataclass(frozen=True, slots=True)
class LinkPrediction:
    """The probability of a link, and the attention weight of each row of the pair's matrices."""

    probability: float
    cause: Floats
    effect: Floats
    objects: Floats


class CausalNetwork(Protocol):
    """A model that predicts whether one event causes another."""

    @property
    def version(self) -> str:
        """A hash of the network's weights."""

    def predict_links(self, pairs: Sequence[EventPair]) -> list[LinkPrediction]:
        """Return a prediction for each of `pairs`."""
