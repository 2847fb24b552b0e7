"""Finding steps in an outcome, and marking the parts that the user has changed."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

from sceneproof.domain.clip import Line
from sceneproof.domain.correction import ProofCorrection, ReworkCorrection
from sceneproof.domain.explanation import Outcome
from sceneproof.domain.library import StepRef
from sceneproof.domain.proof import Assumption, Evidence, Step


def find_step(outcome: Outcome, ref: StepRef) -> Step | None:
    """Return the step of `outcome` that `ref` refers to, or None if there is none."""
    if not 0 <= ref.candidate < len(outcome.candidates):
        return None
    step = outcome.candidates[ref.candidate].proof
    for index in ref.path:
        if not 0 <= index < len(step.children):
            return None
        step = step.children[index]
    return step


def list_assumptions(outcome: Outcome) -> list[Assumption]:
    """List the distinct assumptions of all the proofs in `outcome`."""
    steps: list[Step] = []
    for candidate in outcome.candidates:
        steps.append(candidate.proof)
        # A model's step repeats the assumptions of its children, but a user's step does not.
        user_steps = (step for _, step in candidate.proof.walk() if step.by_user)
        steps += (child for step in user_steps for child in step.children)
    return list(dict.fromkeys(assumption for step in steps for assumption in step.assumes))


def mark_named_speakers(
    outcome: Outcome, lines: Sequence[Line], settled_indexes: Collection[int]
) -> Outcome:
    """Copy the speakers that the user named in `lines` to the evidence of `outcome`.

    `settled_indexes` are the lines whose speaker the proof had assumed.
    """

    def mark_evidence(evidence: Evidence) -> Evidence:
        if evidence.clip or evidence.line is None or not 0 <= evidence.line < len(lines):
            return evidence
        line = lines[evidence.line]
        is_consistent = evidence.line in settled_indexes or evidence.speaker == line.speaker
        if line.named == "line" and is_consistent:
            return replace(evidence, speaker=line.speaker, named=line.named)
        return evidence

    return _map_steps(
        outcome, lambda step: replace(step, evidence=tuple(map(mark_evidence, step.evidence)))
    )


def mark_reworked_steps(outcome: Outcome, corrections: Iterable[ProofCorrection]) -> Outcome:
    """Set `by_user` on the steps of `outcome` that `corrections` had a model evaluate again.

    Call this last: a marked step keeps its verdict, but these steps must follow their children.
    """
    claims = {
        correction.after.claim
        for correction in corrections
        if isinstance(correction, ReworkCorrection)
    }
    if not claims:
        return outcome
    return _map_steps(
        outcome, lambda step: replace(step, by_user=step.by_user or step.claim in claims)
    )


def _map_steps(outcome: Outcome, transform: Callable[[Step], Step]) -> Outcome:
    def map_tree(step: Step) -> Step:
        return replace(transform(step), children=tuple(map(map_tree, step.children)))

    candidates = (
        replace(candidate, proof=map_tree(candidate.proof)) for candidate in outcome.candidates
    )
    return replace(outcome, candidates=tuple(candidates))
