"""Removing a deleted clip's evidence from a multi-clip proof. Needs no model."""

from dataclasses import replace
from itertools import compress

from sceneproof.domain.explanation import Outcome
from sceneproof.domain.proof import Evidence, Step
from sceneproof.proving.propagation import replace_at_path, set_user_answer

_DELETED_RATIONALE = "The clip that it rested on was deleted from the library."


def remove_clip_evidence(outcome: Outcome, clip: str) -> Outcome | None:
    """Return `outcome` without the evidence whose `clip` field equals `clip`.

    Returns None if neither evidence nor an edit by the user remains.
    """

    def filter_evidence(evidence: tuple[Evidence, ...]) -> tuple[Evidence, ...]:
        return tuple(item for item in evidence if item.clip != clip)

    def cites_only_clip(step: Step) -> bool:
        return bool(step.all_evidence) and not filter_evidence(step.all_evidence)

    def prune_step(step: Step) -> Step:
        if (
            cites_only_clip(step)
            and not step.listing
            and not any(map(_has_user_edits, step.children))
        ):
            placeholder = Step(
                step.claim, rationale=_DELETED_RATIONALE, note=step.note, written=step.written
            )
            user_placeholder = replace(
                placeholder, verdict=step.verdict, probability=step.probability, by_user=True
            )
            return user_placeholder if step.by_user else placeholder
        keep_mask = [not (step.listing and cites_only_clip(child)) for child in step.children]
        for index, child in enumerate(step.children):
            step = replace_at_path(
                step, (index,), prune_step(child) if keep_mask[index] else Step(child.claim)
            )
        return replace(
            step,
            children=tuple(compress(step.children, keep_mask)),
            evidence=filter_evidence(step.evidence),
            rejected=tuple(
                rejection
                for rejection in step.rejected
                if filter_evidence(rejection.evidence) == rejection.evidence
            ),
        )

    # A model-proposed answer contains text from its clip.
    is_proposed = not (outcome.query.options or outcome.query.is_claim or outcome.proof.listing)
    candidates = tuple(
        replace(item, proof=prune_step(item.proof))
        for item in outcome.candidates
        if item.by_user
        or _has_user_edits(item.proof)
        or not (is_proposed and cites_only_clip(item.proof))
    )
    if not any(item.proof.all_evidence or _has_user_edits(item.proof) for item in candidates):
        return None
    user_proof = next((item.proof for item in candidates if item.by_user), None)
    return set_user_answer(replace(outcome, candidates=candidates), user_proof)


def _has_user_edits(proof: Step) -> bool:
    return any(step.by_user or step.written or step.note for _, step in proof.walk())
