"""Records for collections of clips, and transformations of proofs that cite several clips.

Such a proof is stored under one owner clip. Only evidence from other clips has `clip` set.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import PurePath

from sceneproof.domain.explanation import Explanation, Outcome
from sceneproof.domain.moments import select_answer_steps
from sceneproof.domain.proof import Assumption, Evidence, Step

COLLECTION_PREFIX = "@"  # Distinguishes a collection's name from a directory path.


@dataclass(frozen=True, slots=True)
class Member:
    """A clip of a collection."""

    id: str
    title: str
    version: str  # Changes with every write to the clip.
    has_picture: bool
    language: str | None


@dataclass(frozen=True, slots=True)
class Failure:
    """A file or clip that was skipped because of `error`."""

    title: str
    error: str
    clip: str | None = None  # None for a file that could not be opened.


@dataclass(frozen=True, slots=True)
class Members:
    clips: tuple[Member, ...]
    failures: tuple[Failure, ...] = ()
    skipped: tuple[Failure, ...] = ()  # Directory entries that were not opened, with the reason.


@dataclass(frozen=True, slots=True)
class Findings:
    """The result of one query over a whole collection."""

    explanation: Explanation
    failures: tuple[Failure, ...] = ()


@dataclass(frozen=True, slots=True)
class Row:
    """One clip's result: an explanation, an error, or neither while it is pending."""

    clip: str | None  # None for a file that could not be opened.
    title: str
    explanation: Explanation | None = None
    error: str | None = None

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        """Return the cited evidence; for a list result, only that of the moments in the answer."""
        if not self.explanation:
            return ()
        proof = self.explanation.outcome.proof
        steps = select_answer_steps(proof) if proof.listing else [proof]
        return tuple(evidence for step in steps for evidence in step.all_evidence)


@dataclass(frozen=True, slots=True)
class Asked:
    """An explanation across a collection, as its history lists it."""

    id: str
    question: str
    created: str  # ISO 8601, in UTC.


def get_collection_name(source: str) -> str:
    """Return the display name of `source`, which is `@NAME` or a directory path."""
    return (
        source.removeprefix(COLLECTION_PREFIX)
        if source.startswith(COLLECTION_PREFIX)
        else PurePath(source).name or source
    )


def map_proofs(outcome: Outcome, transform: Callable[[Step], Step]) -> Outcome:
    """Return `outcome` with `transform` applied to each candidate's proof."""
    candidates = (
        replace(candidate, proof=transform(candidate.proof)) for candidate in outcome.candidates
    )
    return replace(outcome, candidates=tuple(candidates))


def map_evidence(step: Step, transform: Callable[[Evidence], Evidence]) -> Step:
    """Return `step` with `transform` applied to all evidence in its tree, rejected included."""
    return replace(
        step,
        evidence=tuple(map(transform, step.evidence)),
        rejected=tuple(
            replace(rejection, evidence=tuple(map(transform, rejection.evidence)))
            for rejection in step.rejected
        ),
        children=tuple(map_evidence(child, transform) for child in step.children),
    )


def change_owner_clip(proof: Step, clip_id: str, title: str, new_id: str) -> Step:
    """Return `proof` with its owner changed from `clip_id`, called `title`, to `new_id`.

    Assumptions about the old owner keep only their text, because their line indexes and times do
    not apply to the new owner.
    """

    def update_clip(evidence: Evidence) -> Evidence:
        source = evidence.clip or clip_id
        clip_title = evidence.clip_title or title
        return replace(evidence, clip="" if source == new_id else source, clip_title=clip_title)

    steps = [step for _, step in proof.walk() if clip_id != new_id]
    owner_assumptions = {
        assumption
        for step in steps
        if not any(evidence.clip for evidence in step.all_evidence)
        for assumption in step.assumes
    }

    def detach_assumptions(step: Step) -> Step:
        assumes = (
            Assumption(f"In “{title}”: {assumption.text}", doubt=assumption.doubt)
            if assumption in owner_assumptions
            else assumption
            for assumption in step.assumes
        )
        return replace(
            step, assumes=tuple(assumes), children=tuple(map(detach_assumptions, step.children))
        )

    return map_evidence(detach_assumptions(proof), update_clip)
