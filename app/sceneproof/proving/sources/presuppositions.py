"""Evidence for what a why question takes for granted, where the lines only imply it."""

from collections.abc import Sequence
from dataclasses import replace

from sceneproof.domain.job import Progress
from sceneproof.domain.proof import Assumption, Verdict
from sceneproof.proving import identity
from sceneproof.proving.context import SearchContext
from sceneproof.proving.goal import Goal, GoalResult, Passage, SearchState, StageOutput
from sceneproof.proving.options import BINARY_DECISION_THRESHOLD
from sceneproof.proving.sources import citation, dialogue_checks
from sceneproof.reasoning.lexical import contains_phrase, extract_names, format_clause


def verify_goals(context: SearchContext, goals: Sequence[Goal], state: SearchState) -> StageOutput:
    """Yield a conditional leaf for each open presupposition among `goals` that lines imply."""
    for goal in goals if context.passages.citable_turns else ():
        if goal.is_presupposed and not (state.is_decided(goal) or state.is_vetoed(goal)):
            yield Progress("Checking what the question takes for granted")
            if result := _verify_implied_claim(context, goal):
                yield result


def _verify_implied_claim(context: SearchContext, goal: Goal) -> GoalResult | None:
    """Both models reject a claim that is not stated, unless they are asked if it is likely."""
    claim, format_turns = (
        identity.correct_names(context, goal.claim)[0],
        context.passages.format_turns,
    )
    hedged_claim = context.prompts("hedged", claim=format_clause(claim))
    passage = citation.retrieve_passage(context, claim)
    entailment_probability = context.verifier.score_entailment(format_turns(passage), hedged_claim)
    if entailment_probability <= BINARY_DECISION_THRESHOLD:
        return None
    cited_turns = citation.trim_passage(context, hedged_claim, passage)
    texts = [format_turns(cited_turns), context.format_scene(claim)]
    verification = context.verifier.verify_implication(texts, claim, hedged_claim)
    if not verification.is_accepted or _fits_another_speaker(context, hedged_claim, passage):
        return None
    result = dialogue_checks.build_leaf(context, goal, cited_turns, verification)
    if not result.step.verdict.holds:
        return None
    assumption = Assumption(
        f"The question is right that {format_clause(goal.claim)}, which the lines only imply.",
        doubt=1 - verification.probability,
    )
    step = replace(
        result.step,
        verdict=Verdict.CONDITIONAL,
        rationale="The lines imply it.",
        assumes=(*result.step.assumes, assumption),
    )
    return GoalResult(goal, step)


def _fits_another_speaker(context: SearchContext, claim: str, passage: Passage) -> bool:
    """Return whether `passage` supports `claim` better with another speaker as its first person."""
    passages, verifier = context.passages, context.verifier
    names = extract_names(claim, passages.people)
    turns = (passages.turns[index] for index in passage)
    speakers = dict.fromkeys(turn.speaker or turn.inferred_speaker for turn in turns)
    text = passages.format_turns(passage)
    return any(
        verifier.score_entailment(text, claim.replace(name, speaker))
        > verifier.score_entailment(text, claim)
        for name in names[:1]
        for speaker in speakers
        if speaker and not any(contains_phrase(speaker, other_name) for other_name in names)
    )
