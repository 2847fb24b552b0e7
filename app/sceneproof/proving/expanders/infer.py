"""Expanding a proved leaf whose lines lie apart into a fact for each part."""

from collections.abc import Sequence
from itertools import pairwise

from sceneproof.domain.job import Progress
from sceneproof.domain.proof import Relation
from sceneproof.proving.context import SearchContext
from sceneproof.proving.goal import Expansion, Goal, Passage, SearchState, StageOutput
from sceneproof.proving.options import DIALOGUE
from sceneproof.proving.passages import UNKNOWN_SPEAKER
from sceneproof.reasoning.decomposition import restate_dialogues


def expand_into_facts(
    context: SearchContext, goals: Sequence[Goal], state: SearchState
) -> StageOutput:
    """Expand each proved goal among `goals` that needs two passages which are not adjacent."""
    passages, verifier = context.passages, context.verifier
    for goal in goals if context.settings.inferences else ():
        leaf = next(iter(state.get_proved_steps(goal)), None)
        is_leaf = goal.given or goal.scope or goal.is_presupposed
        if is_leaf or (goal.is_premise and not goal.premises) or not leaf:
            continue
        if not (groups := _split_at_gap(passages.get_cited_turns(leaf))):
            continue
        yield Progress("Drawing the inference")
        restatements = restate_dialogues(context, list(map(passages.format_turns, groups)))
        facts = [
            fact or _format_quotes(context, group)
            for fact, group in zip(restatements, groups, strict=True)
        ]
        best_score = max(verifier.verify_inference([fact], goal.claim) for fact in facts)
        if best_score <= DIALOGUE.min_conclusive_entailment:
            pairs = zip(facts, groups, strict=True)
            children = tuple(Goal(fact, goal.depth + 1, scope=group) for fact, group in pairs)
            inference = min(verifier.verify_inference(facts, goal.claim), leaf.probability)
            yield Expansion(goal, Relation.FOLLOWS, children, False, inference, leaf.assumes)


def _split_at_gap(passage: Passage) -> list[Passage]:
    """Split `passage` at its widest gap. Consecutive turns give an empty list."""
    gaps = [next_turn - previous_turn for previous_turn, next_turn in pairwise(passage)]
    if max(gaps, default=1) == 1:
        return []
    boundary = gaps.index(max(gaps)) + 1
    return [passage[:boundary], passage[boundary:]]


def _format_quotes(context: SearchContext, passage: Passage) -> str:
    turns = (context.passages.turns[index] for index in passage)
    return " ".join(
        f"{turn.speaker or turn.inferred_speaker or turn.voice or UNKNOWN_SPEAKER} "
        f"says, “{turn.text}”"
        for turn in turns
    )
