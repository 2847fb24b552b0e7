"""Expanding an unproven goal into the reasoner's facts, and checking the conclusion on them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from sceneproof.domain.job import Progress
from sceneproof.domain.people import find_labels, remove_labels
from sceneproof.domain.proof import Assumption, Relation, Step
from sceneproof.proving import identity
from sceneproof.proving.context import SearchContext
from sceneproof.proving.goal import Expansion, Goal, GoalResult, SearchState, StageOutput
from sceneproof.proving.options import ARGUMENTS, BINARY_DECISION_THRESHOLD
from sceneproof.proving.sources import answers, citation
from sceneproof.proving.tree import build_tree
from sceneproof.reasoning.calibration import logit
from sceneproof.reasoning.decomposition import DIRECTED_RELATIONS, find_relation
from sceneproof.reasoning.lexical import (
    contains_phrase,
    extract_names,
    format_sentence,
    normalize_text,
)
from sceneproof.reasoning.reasoner import Modality
from sceneproof.reasoning.verifier import Verification


def expand_answers(
    context: SearchContext, goals: Sequence[Goal], _state: SearchState
) -> StageOutput:
    """Expand each of `goals` that the reasoner proposed together with its facts."""
    for goal in goals:
        # Two facts do not prove that one is the reason for the other; only their lines can.
        is_argued = goal.answer_set and not goal.answer_set.question.asks_for_reason
        if is_argued and (expansion := _build_expansion(context, goal, goal.premises)):
            yield expansion


def expand_unproven_claims(
    context: SearchContext, goals: Sequence[Goal], state: SearchState
) -> StageOutput:
    """Ask the reasoner for the premises of each open claim among `goals` that it finds likely."""
    for goal in goals if context.settings.inferences and context.passages.citable_turns else ():
        if not _is_arguable(context, goal, state):
            continue
        yield Progress("Weighing the dialogue")
        facts = goal.premises
        if not facts and _is_plausible(context, goal.claim):
            yield Progress("Looking for facts that imply it")
            facts = context.reasoner.propose_premises(context.format_scene(goal.claim), goal.claim)
        if expansion := _build_expansion(context, goal, facts):
            yield expansion


def verify_conclusions(
    context: SearchContext, goals: Sequence[Goal], state: SearchState
) -> StageOutput:
    """Check each argued goal on its premises that hold, and drop the others if it passes."""
    for goal in reversed(goals):  # A premise comes after its conclusion.
        expansion = state.expansions.get(goal)
        if not (expansion and expansion.is_argued) or expansion.is_verified:
            continue
        yield Progress("Checking the conclusion")
        premises = tuple(
            child for child in expansion.children if build_tree(state, child).verdict.holds
        )
        background = _find_background(context, expansion, premises)
        facts = [*(child.claim for child in premises), *background]
        # The language model would fill the gap that an unproven premise leaves.
        is_complete = premises == expansion.children or (
            bool(premises)
            and context.verifier.verify_inference(facts, goal.claim) > BINARY_DECISION_THRESHOLD
        )
        verification = _verify_conclusion(context, goal, facts) if is_complete else None
        if verification:
            signals = {verification.kind: verification.signals}
            yield GoalResult(goal, Step(goal.claim), signals)
        if verification and verification.is_accepted:
            assumptions = tuple(Assumption(f"General knowledge: {fact}") for fact in background)
            yield replace(
                expansion,
                children=premises,
                inference=verification.probability,
                assumes=assumptions,
                is_verified=True,
            )
        elif premises != expansion.children:
            # With this score, the tree names the unproven premise as the missing step.
            all_facts = [child.claim for child in expansion.children]
            score = context.verifier.verify_inference(all_facts, goal.claim)
            yield replace(expansion, inference=score)
        else:
            yield replace(expansion, inference=0.0)
        if goal.answer_set and not build_tree(state, goal).verdict.holds:
            yield from answers.verify_answers(context, goal.answer_set, [goal])


def _is_arguable(context: SearchContext, goal: Goal, state: SearchState) -> bool:
    if goal.answer_set or goal.given or goal.scope or state.is_decided(goal):
        return False
    if goal.is_presupposed or (goal.is_premise and not goal.premises):
        return False
    # Facts must not undo a veto, nor prove an order or a reason from its two halves.
    relation = find_relation(context, goal.claim)
    if state.is_vetoed(goal) or relation in (*DIRECTED_RELATIONS, Relation.NOT):
        return False
    is_seen = context.reasoner.classify_modalities([goal.claim])[0] in (
        Modality.VISUAL,
        Modality.SCREEN_TEXT,
    )
    return not (is_seen and context.footage)


def _is_plausible(context: SearchContext, claim: str) -> bool:
    """Spare the reasoner's slow reply if either model doubts `claim` on the closest passage."""
    text = context.passages.format_turns(citation.retrieve_passage(context, claim))
    return (
        context.verifier.score_contradiction(text, claim) < BINARY_DECISION_THRESHOLD
        and context.reasoner.score_inference(text, claim) > ARGUMENTS.min_plausibility
    )


def _build_expansion(
    context: SearchContext, goal: Goal, proposed_facts: Sequence[str]
) -> Expansion | None:
    """Return None if the goal itself is its only premise, since a leaf then says the same."""
    facts = [format_sentence(fact) for fact in dict.fromkeys(proposed_facts) if fact.strip()]
    is_circular = normalize_text(goal.claim) in map(normalize_text, facts)
    if not facts or is_circular:
        return None
    children = tuple(
        Goal(fact, goal.depth + 1, is_premise=True)
        for fact in _prune_facts(context, facts, goal.claim)
    )
    return Expansion(goal, Relation.FOLLOWS, children, inference=0.0, is_argued=True)


def _prune_facts(context: SearchContext, facts: Sequence[str], conclusion: str) -> Sequence[str]:
    """Return the smallest subset of `facts` that entails `conclusion` nearly as well as all do."""

    def score_subset(subset: Sequence[str]) -> float:
        return logit(context.verifier.verify_inference(subset, conclusion), limit=5)

    threshold = max(score_subset(facts) - ARGUMENTS.max_pruning_loss_log_odds, 0.0)
    for size in range(1, len(facts)):
        subset = max(combinations(facts, size), key=score_subset)
        if score_subset(subset) > threshold:
            return subset
    return facts


def _find_background(
    context: SearchContext, expansion: Expansion, premises: Sequence[Goal]
) -> list[str]:
    """Return the unproven premises that are general knowledge, which the conclusion needs."""
    facts, claim = [premise.claim for premise in premises], expansion.goal.claim
    score = context.verifier.verify_inference
    if not premises or score(facts, claim) > BINARY_DECISION_THRESHOLD:
        return []
    return [
        child.claim
        for child in expansion.children
        if child not in premises
        and not extract_names(child.claim, context.passages.people)
        and score([child.claim], claim)
        < BINARY_DECISION_THRESHOLD
        < score([*facts, child.claim], claim)
        and context.reasoner.score_general_fact(child.claim) > ARGUMENTS.min_background_probability
    ]


def _verify_conclusion(
    context: SearchContext, goal: Goal, facts: Sequence[str]
) -> Verification | None:
    """Return None if `facts` lack a name of the claim, since the NLI model matches it to anyone."""
    premises = identity.correct_names(context, " ".join(facts))[0]
    claim = identity.correct_names(context, goal.claim)[0]
    names = [*extract_names(remove_labels(claim), context.passages.people), *find_labels(claim)]
    if not all(contains_phrase(premises, name) for name in names):
        return None
    if goal.answer_set:
        question = goal.answer_set.question.main_clause
        return context.verifier.verify_answer(premises, claim, question, goal.answer)
    return context.verifier.verify_conclusion(premises, claim)
