"""Evidence for a relation in the lines themselves, which state the order or the reason."""

from collections.abc import Sequence
from dataclasses import replace

from sceneproof.domain.job import Progress
from sceneproof.domain.proof import Relation, Step
from sceneproof.proving import identity
from sceneproof.proving.context import SearchContext
from sceneproof.proving.goal import Goal, GoalResult, Passage, SearchState, StageOutput
from sceneproof.proving.options import BINARY_DECISION_THRESHOLD, DIALOGUE
from sceneproof.proving.tree import find_unverified_relations
from sceneproof.reasoning.calibration import logit
from sceneproof.reasoning.decomposition import join_clauses


def verify_relations(
    context: SearchContext, goals: Sequence[Goal], state: SearchState
) -> StageOutput:
    """Yield a result for each relation among `goals` that its parts' lines state or reverse."""
    passages = context.passages
    for expansion, parts in find_unverified_relations(state, goals):
        relation, (first_part, second_part) = expansion.relation, parts
        groups = [passages.get_cited_turns(part) for part in parts]
        is_timed = not any(leaf.told for part in parts for leaf in part.leaves)
        is_reason = relation is Relation.BECAUSE
        is_proposed = expansion.goal.answer_set and expansion.goal.answer_set.is_proposed
        if (
            not all(groups)
            or is_proposed
            or (is_timed and not is_reason and groups[0] != groups[1])
        ):
            continue
        yield Progress("Checking the relation")
        cited_turns = join_citations(context, first_part, second_part)
        claim, text = (
            join_clauses(first_part.claim, relation, second_part.claim),
            passages.format_turns(cited_turns),
        )
        reversed_claim = join_clauses(second_part.claim, relation, first_part.claim)
        if relation is Relation.WHILE:
            reversed_claim = join_clauses(
                first_part.claim, "at another time than", second_part.claim
            )
        step = Step("", evidence=passages.build_evidence(cited_turns))
        if probability := _score_confirmed_direction(context, text, claim, reversed_claim):
            assumptions = identity.build_speaker_assumptions(context, claim, cited_turns)
            step = replace(step, inference=probability, assumes=assumptions)
            yield GoalResult(expansion.goal, step, is_relation=True)
        elif relation in (Relation.BEFORE, Relation.AFTER) and (
            probability := _score_confirmed_direction(context, text, reversed_claim, claim)
        ):
            yield GoalResult(
                expansion.goal, replace(step, inference=1 - probability), is_relation=True
            )


def join_citations(context: SearchContext, first: Step, second: Step) -> Passage:
    """Return the turns that `first` and `second` cite, and their neighbours in between.

    The result is empty unless both cite a turn.
    """
    passages = context.passages
    first_turns, second_turns = map(passages.get_cited_turns, (first, second))
    turns = first_turns + second_turns if first_turns and second_turns else ()
    intermediate_turns = (
        index for index in passages.get_neighbours(turns) if min(turns) < index < max(turns)
    )
    return passages.build_passage([*turns, *intermediate_turns])


def is_reason_stated(context: SearchContext, text: str, effect: str, cause: str) -> bool:
    """Return whether `text` gives `cause` as the reason for `effect`, beyond stating both.

    The NLI model infers a reason from any two facts, so the lines must add to the facts.
    """
    claim = join_clauses(effect, "because", cause)
    probability = _score_direction(context, text, claim, join_clauses(cause, "because", effect))
    baseline = context.verifier.verify_inference([cause, effect], claim)
    return logit(probability) - logit(baseline) > DIALOGUE.min_direction_margin_log_odds


def _score_confirmed_direction(
    context: SearchContext, text: str, claim: str, reversed_claim: str
) -> float:
    """Also require the language model, since NLI takes any nearby fact for the reason."""
    probability = _score_direction(context, text, claim, reversed_claim)
    is_confirmed = probability and context.verifier.verify_conclusion(text, claim).is_accepted
    return probability if is_confirmed else 0.0


def _score_direction(context: SearchContext, text: str, claim: str, reversed_claim: str) -> float:
    """Return the probability that `text` entails `claim`, or 0 if `reverse` scores as well."""
    probability = context.verifier.score_entailment(text, claim)
    is_stated = (
        probability >= DIALOGUE.min_conclusive_entailment
        and logit(probability) - logit(context.verifier.score_entailment(text, reversed_claim))
        >= DIALOGUE.min_direction_margin_log_odds
        and context.reasoner.score_claim(text, claim)[0] > BINARY_DECISION_THRESHOLD
    )
    return probability if is_stated else 0.0
