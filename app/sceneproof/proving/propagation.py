"""Propagating a correction from a step up to the answer. Needs no model."""

import math
from dataclasses import replace

from sceneproof.domain.explanation import Outcome
from sceneproof.domain.moments import list_proved_moments
from sceneproof.domain.proof import Assumption, Candidate, Step, StepPath, Verdict
from sceneproof.proving.answer_selection import select_answer
from sceneproof.proving.relations import build_cross_clip_assumptions, join_children


def replace_step(outcome: Outcome, candidate: int, path: StepPath, step: Step) -> Outcome:
    """Replace the step at `path` of the candidate with index `candidate`, and recompute its
    ancestors.

    A step that a model produced is replaced in every model candidate that shares it.
    """
    target, proofs = outcome.candidates[candidate], [item.proof for item in outcome.candidates]
    old_step = target.proof.get_step(path)

    def revise_step(current: Step) -> Step:
        return (
            step
            if current == old_step
            else _replace_children(current, tuple(map(revise_step, current.children)))
        )

    if target.by_user or old_step.written:
        proofs[candidate] = replace_at_path(target.proof, path, step)
    else:
        proofs = [
            item.proof if item.by_user else revise_step(item.proof) for item in outcome.candidates
        ]
    return _reselect_answer(outcome, proofs)


def replace_at_path(proof: Step, path: StepPath, step: Step) -> Step:
    """Return `proof` with `step` at `path`, and with that step's ancestors recomputed."""
    if not path:
        return step
    children = list(proof.children)
    children[path[0]] = replace_at_path(children[path[0]], path[1:], step)
    return _replace_children(proof, tuple(children))


def set_user_answer(outcome: Outcome, proof: Step | None) -> Outcome:
    """Return `outcome` with `proof` as the user's answer, or without a user's answer if it is
    None.
    """
    model_candidates = [item for item in outcome.candidates if not item.by_user]
    return _select_with_user_answer(outcome, model_candidates, proof)


def confirm_assumption(outcome: Outcome, assumption: Assumption) -> Outcome:
    """Return `outcome` with `assumption` removed from every step that depends on it."""

    def is_covered(item: Assumption) -> bool:
        same_speaker = item.name == assumption.name and set(item.lines) <= set(assumption.lines)
        return item == assumption or (bool(item.lines) and same_speaker)

    def revise_step(step: Step) -> Step:
        step = _replace_children(step, tuple(map(revise_step, step.children)))
        if not any(map(is_covered, step.assumes)):
            return step
        remaining_assumptions = tuple(item for item in step.assumes if not is_covered(item))
        is_unconditional = step.verdict is Verdict.CONDITIONAL and not remaining_assumptions
        # Only a leaf's probability is reduced by the doubts; a parent's comes from its children.
        doubts = () if step.children else (item.doubt for item in filter(is_covered, step.assumes))
        confidence = math.prod(1 - doubt for doubt in doubts)
        step = replace(step, probability=min(step.probability / confidence, 1.0), comment=None)
        return replace(
            step,
            assumes=remaining_assumptions,
            verdict=Verdict.SUPPORTED if is_unconditional else step.verdict,
        )

    return _reselect_answer(outcome, [revise_step(item.proof) for item in outcome.candidates])


def recompute_verdict(step: Step) -> Step:
    """Return `step` with the verdict that its model-written parts give it."""
    return replace(
        join_children(replace(step, children=step.effective_children)), children=step.children
    )


def _replace_children(parent: Step, children: tuple[Step, ...]) -> Step:
    updated_parent = replace(parent, children=children)
    pairs = zip(updated_parent.effective_children, parent.effective_children, strict=True)
    if all(
        new_child is old_child or _get_verdict_inputs(new_child) == _get_verdict_inputs(old_child)
        for new_child, old_child in pairs
    ):
        return updated_parent
    if parent.by_user:
        return replace(updated_parent, comment=None)
    assumptions = parent.direct_assumptions
    if not parent.verdict.holds:  # An unproven step stores no assumptions.
        assumptions += build_cross_clip_assumptions(updated_parent)
    return recompute_verdict(replace(updated_parent, assumes=assumptions, comment=None))


def _get_verdict_inputs(step: Step) -> tuple[object, ...]:
    return (
        step.claim,
        step.verdict,
        step.probability,
        step.assumes,
        step.all_evidence,
        list_proved_moments(step),
    )


def _reselect_answer(outcome: Outcome, proofs: list[Step]) -> Outcome:
    candidates = [
        replace(item, proof=proof) for item, proof in zip(outcome.candidates, proofs, strict=True)
    ]
    if candidates[-1].by_user:
        return _select_with_user_answer(outcome, candidates[:-1], proofs[-1])
    old_proofs = [item.proof for item in outcome.candidates]
    if list(map(_get_verdict_inputs, proofs)) == list(map(_get_verdict_inputs, old_proofs)):
        return replace(outcome, candidates=tuple(candidates))
    return _select_with_user_answer(outcome, candidates, None)


def _select_with_user_answer(
    outcome: Outcome, model_candidates: list[Candidate], user_proof: Step | None
) -> Outcome:
    """Keep the user's answer out of the ranking, so that the other probabilities do not change."""
    if model_candidates:
        texts, proofs = (
            [item.text for item in model_candidates],
            [item.proof for item in model_candidates],
        )
        outcome = select_answer(outcome.query, texts, proofs, outcome.judge)
    if user_proof is None:
        return outcome
    user_candidate = Candidate(user_proof.claim, user_proof.probability, user_proof, by_user=True)
    outcome = replace(
        outcome, candidates=(*outcome.candidates[: len(model_candidates)], user_candidate)
    )
    if outcome.query.is_claim:  # The user may have reworded it.
        outcome = replace(outcome, query=replace(outcome.query, text=user_proof.claim))
    if model_candidates and not user_proof.verdict.holds:
        return outcome
    return replace(outcome, best=len(model_candidates), declined=False)
