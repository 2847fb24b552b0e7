"""Long-running work as a generator, which can be monitored, paused and cancelled at each yield."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from sceneproof.domain.causal import CausalGraph
from sceneproof.domain.proof import Candidate

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Progress:
    message: str
    done: float = 0
    total: float = 0  # 0 while the amount of work is unknown.
    candidates: tuple[Candidate, ...] = ()  # The proofs so far, during a search.
    graph: CausalGraph | None = None  # The graph so far, during an analysis.


Job: TypeAlias = Generator[Progress, None, T]


def run_to_completion(job: Job[T]) -> T:
    """Run `job` to its end, discarding its progress, and return its result."""
    while True:
        try:
            next(job)
        except StopIteration as stop:
            result: T = stop.value
            return result
