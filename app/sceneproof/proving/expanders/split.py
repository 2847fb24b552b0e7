"""Splitting a claim at the relation that it states."""

from collections.abc import Sequence
from dataclasses import replace

from sceneproof.domain.job import Progress
from sceneproof.domain.proof import Rejection, Relation, Step
from sceneproof.proving.context import SearchContext
from sceneproof.proving.goal import Expansion, Goal, GoalResult, SearchState, StageOutput
from sceneproof.proving.options import ARGUMENTS, BINARY_DECISION_THRESHOLD, DIALOGUE
from sceneproof.proving.proposals import build_no_answer_step
from sceneproof.proving.tree import SAME_REFERENT
from sceneproof.reasoning.decomposition import (
    TEMPORAL_RELATIONS,
    ClaimSplit,
    find_relation,
    split_claims,
    split_relative_clause,
    split_sentences,
)
from sceneproof.reasoning.lexical import format_sentence, has_same_stems
from sceneproof.reasoning.reasoner import Modality


def split_stated_relations(
    context: SearchContext, goals: Sequence[Goal], _state: SearchState
) -> StageOutput:
    """Split compound claims, since the NLI model overlooks one wrong word among many."""
    claims = []
    for goal in goals:
        if goal.answer_set or goal.given or goal.scope or goal.is_premise:
            continue
        sentences = [] if goal.depth else split_sentences(context, goal.claim)
        if len(sentences) > 1:
            children = tuple(Goal(sentence, 1) for sentence in sentences)
            yield Expansion(goal, Relation.AND, children, is_stated=True)
        elif split := _split_mixed_claim(context, goal.claim):
            yield replace(build_expansion(goal, split, is_stated=True), assumes=(SAME_REFERENT,))
        else:
            claims.append(goal)
    yield from _split_goals(context, claims, is_stated=True)


def split_proposed_reasons(
    context: SearchContext, goals: Sequence[Goal], _state: SearchState
) -> StageOutput:
    """Split each proposed answer to a why question into its effect and its cause."""
    for goal in goals:
        answer_set = goal.answer_set
        if not (answer_set and answer_set.is_proposed and answer_set.question.asks_for_reason):
            continue
        presupposition = answer_set.presupposition
        if not (parts := _separate_reason(context, goal.claim, presupposition)):
            if presupposition and (
                context.verifier.score_entailment(goal.claim, presupposition)
                < BINARY_DECISION_THRESHOLD
            ):
                yield _reject_answer(context, goal, "its statement leaves out the question")
            continue
        effect, cause = parts
        if (
            context.passages.compute_similarities(effect, [cause])[0]
            > ARGUMENTS.min_restatement_cosine
            and context.verifier.score_entailment(cause, effect)
            > DIALOGUE.min_conclusive_entailment
        ):
            yield _reject_answer(context, goal, "it only restates the question")
        else:
            depth = goal.depth + 1
            facts = tuple(
                fact
                for fact in goal.premises
                if find_relation(context, fact) is not Relation.BECAUSE
            )
            children = (
                Goal(effect, depth, is_presupposed=True),
                Goal(cause, depth, premises=facts, is_premise=True),
            )
            yield Expansion(goal, Relation.BECAUSE, children, is_stated=True)


def split_failed_premises(
    context: SearchContext, goals: Sequence[Goal], state: SearchState
) -> StageOutput:
    """Split each of the reasoner's facts among `goals` that no passage has decided."""
    premises = [goal for goal in goals if goal.is_premise and not state.is_decided(goal)]
    yield from _split_goals(context, premises, is_stated=True)


def split_reasons(context: SearchContext, goals: Sequence[Goal], state: SearchState) -> StageOutput:
    """Split unproved answers to a why question, so that a causal link can join their parts."""
    if context.graph and not any(map(state.get_proved_steps, goals)):
        reasons = [
            goal for goal in goals if goal.answer_set and goal.answer_set.question.asks_for_reason
        ]
        yield from _split_goals(context, reasons, is_stated=False)


def build_expansion(goal: Goal, split: ClaimSplit, *, is_stated: bool) -> Expansion:
    """Return the expansion of `goal` into the parts of `split`, each anchored to the other."""
    is_anchored = split.relation in (*TEMPORAL_RELATIONS, Relation.AND)
    children = tuple(
        Goal(
            part,
            goal.depth + 1,
            anchor=(split.relation, sibling) if is_anchored else None,
            is_premise=goal.is_premise,
        )
        for part, sibling in zip(split.parts, reversed(split.parts), strict=True)
    )
    return Expansion(goal, split.relation, children, is_stated)


def build_rejected_split(goal: Goal, rejection: Rejection) -> GoalResult:
    """Return an unproven result that shows the user the `rejection` of a split of `goal`."""
    return GoalResult(goal, Step(goal.claim, rejected=(rejection,), given=goal.given))


def _separate_reason(context: SearchContext, claim: str, presupposition: str) -> tuple[str, ...]:
    """Return the effect and the cause, or nothing if `claim` does not state a reason.

    The rewriter resolves the cause's pronouns, but may leave a part of the cause in the effect.
    """
    (split,) = split_claims(context, [claim])
    parts: tuple[str, ...] = ()
    if isinstance(split, ClaimSplit) and split.relation is Relation.BECAUSE:
        parts = split.parts
    if parts and has_same_stems(presupposition, parts[0]):
        return presupposition or parts[0], parts[1]
    prefix = f"{presupposition.rstrip('.')} because "
    if claim.startswith(prefix):
        return presupposition, format_sentence(claim.removeprefix(prefix))
    return parts


def _reject_answer(context: SearchContext, goal: Goal, reason: str) -> GoalResult:
    step = build_no_answer_step(context, goal.claim, f"This is no answer, since {reason}.")
    return GoalResult(goal, replace(step, rejected=(Rejection(goal.answer, reason),)))


def _split_mixed_claim(context: SearchContext, claim: str) -> ClaimSplit | None:
    """Separate a clause that no frame can show, which the vision model would ignore."""
    classify_modalities = context.reasoner.classify_modalities
    if not context.footage or classify_modalities([claim]) != [Modality.VISUAL]:
        return None
    split = split_relative_clause(context, claim)
    if not isinstance(split, ClaimSplit):
        return None
    return split if set(classify_modalities(split.parts)) != {Modality.VISUAL} else None


def _split_goals(context: SearchContext, goals: Sequence[Goal], *, is_stated: bool) -> StageOutput:
    if goals:
        yield Progress("Splitting the claim")
    for goal, split in zip(
        goals, split_claims(context, [goal.claim for goal in goals]), strict=True
    ):
        if isinstance(split, ClaimSplit):
            yield build_expansion(goal, split, is_stated=is_stated)
        elif split:
            yield build_rejected_split(goal, split)
