"""TV-TREES as published: filtered inferences, a tenth of the frames, and the most complete tree."""

from collections.abc import Sequence
from dataclasses import replace

from sceneproof.domain.clip import format_timecode
from sceneproof.domain.job import Progress
from sceneproof.domain.proof import Rejection, Relation, Step, Verdict
from sceneproof.proving.context import SearchContext
from sceneproof.proving.expanders.split import build_rejected_split
from sceneproof.proving.goal import Expansion, Goal, GoalResult, Passage, SearchState, StageOutput
from sceneproof.proving.options import BINARY_DECISION_THRESHOLD
from sceneproof.proving.sources.frame_selection import (
    get_evidence_span,
    list_keyframes,
    order_times_by_bisection,
    sample_span,
)
from sceneproof.proving.sources.vision_client import VisionClient
from sceneproof.reasoning.calibration import sigmoid
from sceneproof.reasoning.decomposition import split_claims
from sceneproof.reasoning.lexical import format_sentence
from sceneproof.reasoning.questions import build_yes_no_questions

# The paper's parameters.
_WINDOW_TURNS = 6
_MIN_FRAME_FRACTION = 0.1


def verify_on_dialogue(
    context: SearchContext, goals: Sequence[Goal], _state: SearchState
) -> StageOutput:
    """Prove each goal by a generated inference that passes the filters (sections 4.2 to 4.4)."""
    for index, goal in enumerate(goals if context.settings.inferences else ()):
        yield Progress("Reading the dialogue", index, len(goals))
        if window := _select_window(context, goal):
            yield GoalResult(goal, _prove_by_inference(context, goal.claim, window))


def decompose_goals(
    context: SearchContext, goals: Sequence[Goal], state: SearchState
) -> StageOutput:
    """Split each undecided goal into two parts that prove it under any relation (section 4.5)."""
    yield Progress("Splitting the claim")
    goals = [goal for goal in goals if not state.is_decided(goal)]
    for goal, split in zip(
        goals, split_claims(context, [goal.claim for goal in goals]), strict=True
    ):
        if isinstance(split, Rejection):
            yield build_rejected_split(goal, split)
        elif split and len(split.parts) == 2:
            window = _select_window(context, goal)
            children = tuple(Goal(part, goal.depth + 1, scope=window) for part in split.parts)
            yield Expansion(goal, Relation.AND, children, is_stated=True)


def verify_on_frames(
    context: SearchContext, goals: Sequence[Goal], _state: SearchState
) -> StageOutput:
    """Prove each goal that more than a tenth of its window's frames confirm (section 4.6)."""
    if not context.footage:
        return
    vision, keyframes = VisionClient(context, context.footage), (yield from list_keyframes(context))
    questions = build_yes_no_questions(context, [goal.claim for goal in goals])
    for goal, question in zip(goals, questions, strict=True):
        span = get_evidence_span(context.passages.build_evidence(_select_window(context, goal)))
        times = sample_span(span, keyframes) if span else order_times_by_bisection(keyframes)
        times = times[: context.settings.frame_budget]
        scores: list[float] = []
        for time in times:
            yield Progress(
                f"Looking at the frame at {format_timecode(time)}", len(scores), len(times)
            )
            scores += vision.score_questions(
                [(time, context.prompts("look_or_abstain", question=question))]
            )
        matches = sorted(pair for pair in zip(scores, times, strict=True) if pair[0] > 0)
        if len(matches) > _MIN_FRAME_FRACTION * len(times):
            log_odds, time = matches[-1]
            rationale = (
                f"Seen in {len(matches)} of {len(times)} frames, best at {format_timecode(time)}."
            )
            step = Step(goal.claim, Verdict.SUPPORTED, sigmoid(log_odds), rationale)
            yield GoalResult(
                goal, replace(step, evidence=(vision.build_evidence(time, goal.claim),))
            )


def score_completeness(proof: Step) -> float:
    """Score `proof` by its fraction of proved leaves. Their mean probability breaks ties."""
    probabilities = [leaf.probability for leaf in proof.leaves if leaf.verdict.holds]
    mean = sum(probabilities) / len(probabilities) if probabilities else 0.0
    return 0.9 * len(probabilities) / len(proof.leaves) + 0.099 * mean


def _select_window(context: SearchContext, goal: Goal) -> Passage:
    """Return the consecutive turns that the cross-encoder ranks highest."""
    passages, turns = context.passages, context.passages.citable_turns
    if goal.scope or len(turns) <= _WINDOW_TURNS:
        return goal.scope or tuple(turns)
    windows = [
        tuple(turns[start : start + _WINDOW_TURNS])
        for start in range(len(turns) - _WINDOW_TURNS + 1)
    ]
    scores = context.models.ranker.rank(
        [(goal.claim, passages.format_turns(window)) for window in windows]
    )
    return windows[scores.index(max(scores))]


def _prove_by_inference(context: SearchContext, claim: str, window: Passage) -> Step:
    settings, reasoner = context.settings, context.reasoner
    dialogue = context.passages.format_turns(window, infer_speakers=False)
    evidence = context.passages.build_evidence(window)
    # The model hallucinates less when prompted with a question than with the claim.
    (question,) = build_yes_no_questions(context, [claim])
    replies = reasoner.propose_inferences(dialogue, question, settings.inferences)
    accepted_inferences, rejections = [], []
    for text in dict.fromkeys(format_sentence(reply) for reply in replies if reply):
        score = context.verifier.verify_inference([text], claim)
        if settings.filter_entailment and score < BINARY_DECISION_THRESHOLD:
            rejection_reason = "the inference does not entail the claim"
        elif (
            settings.filter_faithfulness
            and reasoner.score_inference(dialogue, text) < BINARY_DECISION_THRESHOLD
        ):
            rejection_reason = "the lines do not say this"
        elif (
            settings.filter_negation
            and reasoner.score_inference(text, claim) < BINARY_DECISION_THRESHOLD
        ):
            rejection_reason = "the language model disputes the entailment"
        else:
            accepted_inferences.append((score, text))
            continue
        rejections.append(Rejection(text, rejection_reason, evidence))
    step = Step(claim, rejected=tuple(rejections))
    if not accepted_inferences:
        return step
    score, text = max(accepted_inferences)
    fact = Step(text, Verdict.SUPPORTED, score, "Inferred from the dialogue.", evidence=evidence)
    return replace(
        step,
        verdict=Verdict.SUPPORTED,
        probability=score,
        rationale="It follows from this.",
        relation=Relation.FOLLOWS,
        children=(fact,),
    )
