"""Records for events and the causal links between them."""

import hashlib
from dataclasses import dataclass

from sceneproof.domain.clip import Span
from sceneproof.domain.proof import Box, Step

UNKNOWN_SPEAKER = "Someone"  # The subject of an event whose lines have no speaker.


@dataclass(frozen=True, slots=True)
class Event:
    id: str  # Unique in its graph, and stable across analyses that find the same event.
    start: float
    end: float
    text: str
    frame_time: float | None = None  # The canonical frame's time in seconds.
    objects: tuple[Box, ...] = ()
    activities: tuple[str, ...] = ()
    lines: tuple[int, ...] = ()  # The indexes of the lines that it is derived from.
    by_user: bool = False
    proof: Step | None = None

    @property
    def claim(self) -> str:
        """Return the proved sentence, which lacks the tags and descriptions of `text`."""
        return self.proof.claim if self.proof else self.text


def compute_event_id(start: float, text: str) -> str:
    """Return the id of the model's event `text`, which begins at `start`."""
    return hashlib.sha256(f"{start:.2f} {text}".encode()).hexdigest()[:12]


@dataclass(frozen=True, slots=True)
class Link:
    """A scored pair of events. A pair that is not `causal` was rejected, and is kept for review."""

    cause: str
    effect: str
    probability: float
    causal: bool
    rationale: str = ""  # Empty until it is written, for all but the strongest links.
    # The words with the highest attention weights, in descending order.
    words: tuple[str, ...] = ()
    objects: tuple[str, ...] = ()
    by_user: bool = False
    stated: bool = False  # The dialogue states this causal relation.

    @property
    def is_estimated(self) -> bool:
        """Return whether the link is a model's estimate, not set by the user or the dialogue."""
        return not (self.by_user or self.stated)


@dataclass(frozen=True, slots=True)
class Chapter:
    start: float
    end: float
    title: str


@dataclass(frozen=True, slots=True)
class CausalGraph:
    events: tuple[Event, ...] = ()  # In order of their starts.
    links: tuple[Link, ...] = ()
    threshold: float = 0.5
    remark: str = ""  # Why the graph is empty or incomplete.
    revision: str = ""
    timed: bool = True  # If False, events' `start` and `end` are line indexes, not seconds.
    chapters: tuple[Chapter, ...] = ()  # Empty unless the clip is long.
    partial: bool = False  # It covers only the spans that questions have needed.


@dataclass(frozen=True, slots=True)
class GraphScope:
    """The part of a clip's graph that a question needs."""

    span: Span
    claims: tuple[str, ...]  # What the question says and the dialogue proves; each is an event.
    uses_frames: bool
