"""Assigns time spans that overlap to separate lanes."""

from collections.abc import Iterable

from sceneproof.domain.clip import Span


def assign_lanes(spans: Iterable[Span]) -> list[int]:
    """Return the first free lane for each of `spans`, which must be sorted by start time."""
    lane_ends: list[float] = []
    lane_indexes = []
    for span in spans:
        lane = next(
            (lane for lane, end in enumerate(lane_ends) if end <= span.start), len(lane_ends)
        )
        lane_ends[lane : lane + 1] = [span.end]
        lane_indexes.append(lane)
    return lane_indexes
