"""Evidence for the *because* in a proposed answer to a why question."""

import math
from collections.abc import Sequence

from sceneproof.domain.job import Progress
from sceneproof.domain.proof import Relation, Step
from sceneproof.proving import identity
from sceneproof.proving.context import SearchContext
from sceneproof.proving.goal import Goal, GoalResult, SearchState, StageOutput
from sceneproof.proving.sources import stated_relations
from sceneproof.proving.tree import find_unverified_relations


def verify_relations(
    context: SearchContext, goals: Sequence[Goal], state: SearchState
) -> StageOutput:
    """Yield a result for each answer among `goals` whose effect and cause hold on lines.

    The result cites the lines if they state the reason. Otherwise the model has inferred it.
    """
    answer_goals = [goal for goal in goals if goal.answer_set and goal.answer_set.is_proposed]
    for expansion, (effect, cause) in find_unverified_relations(state, answer_goals):
        goal, cited_turns = expansion.goal, stated_relations.join_citations(context, effect, cause)
        if expansion.relation is not Relation.BECAUSE or not (cited_turns and goal.answer_set):
            continue
        yield Progress("Checking the reason")
        text = context.passages.format_turns(cited_turns)
        verification = context.verifier.verify_answer(
            text, goal.claim, goal.answer_set.question.main_clause, goal.answer
        )
        signals = {verification.kind: verification.signals}
        if not verification.is_accepted:
            yield GoalResult(goal, Step(goal.claim), signals)
            continue
        is_stated = stated_relations.is_reason_stated(context, text, effect.claim, cause.claim)
        # The check covers both parts as well, whose probabilities must not count twice.
        parts_probability = _discount_assumptions(effect) * _discount_assumptions(cause)
        step = Step(
            "",
            evidence=context.passages.build_evidence(cited_turns) if is_stated else (),
            assumes=identity.build_speaker_assumptions(context, goal.claim, cited_turns),
            inference=min(verification.probability / parts_probability, 1.0),
        )
        yield GoalResult(goal, step, signals, is_relation=True)


def _discount_assumptions(step: Step) -> float:
    """Return the probability of `step`, given that its assumptions hold."""
    return step.probability / math.prod(1 - assumption.doubt for assumption in step.assumes)
