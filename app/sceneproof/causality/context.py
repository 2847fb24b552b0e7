"""The inputs of a causal analysis: a clip, its index, the models, and the prover's checks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from sceneproof.domain.clip import Clip
from sceneproof.domain.job import Job
from sceneproof.domain.people import Person
from sceneproof.domain.proof import Evidence, Step
from sceneproof.indexing.index import ClipIndex
from sceneproof.reasoning.model_context import ModelContext
from sceneproof.reasoning.turns import Turn


class ClaimProver(Protocol):
    """The part of the prover that checks events and stated reasons."""

    @property
    def turns(self) -> Sequence[Turn]:
        """The clip's turns, with their inferred speakers."""

    def format_turns(self, turn_indexes: Sequence[int]) -> str:
        """Return the turns at `turn_indexes`, one on each line, with a name or a label."""

    def find_closest_turn(self, claim: str, turn_indexes: Sequence[int]) -> int:
        """Return the one of `turn_indexes` that is most relevant to `claim`."""

    def prove_on_turns(self, claim: str, turn_indexes: Sequence[int]) -> Job[Step | None]:
        """Return a proof of `claim` on the fewest of `turn_indexes` that entail it, or None."""

    def verify_claim(self, claim: str, evidence: Sequence[Evidence]) -> Job[Step]:
        """Return a leaf for `claim`, verified on `evidence` alone."""

    def find_stated_reason(self, cause: Step, effect: Step) -> tuple[Evidence, ...]:
        """Return the lines that give `cause` as the reason for `effect`, if there are any."""


@dataclass(frozen=True)
class AnalysisContext(ModelContext):
    """A `ModelContext` with a clip, and a prover that shares its model caches."""

    clip: Clip
    index: ClipIndex
    prover: ClaimProver
    people: Sequence[Person] = ()
