"""Verifying claims on lines: retrieve, verify, trim, and verify again in context."""

from collections.abc import Sequence
from dataclasses import replace

from sceneproof.domain.job import Progress
from sceneproof.domain.proof import Step, Verdict
from sceneproof.proving import identity
from sceneproof.proving.context import SearchContext
from sceneproof.proving.goal import (
    Goal,
    GoalResult,
    Passage,
    SearchState,
    StageOutput,
    create_unproven_result,
)
from sceneproof.proving.options import BINARY_DECISION_THRESHOLD, DIALOGUE
from sceneproof.proving.sources import answers, citation, dialogue_checks
from sceneproof.reasoning.calibration import logit
from sceneproof.reasoning.decomposition import DIRECTED_RELATIONS, find_relation
from sceneproof.reasoning.lexical import extract_names, extract_stems
from sceneproof.reasoning.reasoner import Modality


def verify_goals(context: SearchContext, goals: Sequence[Goal], state: SearchState) -> StageOutput:
    """Yield a result for each of `goals` on the dialogue, if it is in English."""
    if not context.is_english:
        reason = (
            f"The dialogue is in {context.clip.language}, which these models do not read. "
            "Use English subtitles, or translate the speech into English."
        )
        yield from (create_unproven_result(goal, reason) for goal in goals)
    if not context.passages.citable_turns:
        return
    for answer_set in dict.fromkeys(goal.answer_set for goal in goals if goal.answer_set):
        members = [
            goal for goal in goals if goal.answer_set == answer_set and not state.results[goal]
        ]
        yield from answers.verify_answers(context, answer_set, members)
    claims = [goal for goal in goals if not goal.answer_set]
    for index, goal in enumerate(claims):
        yield Progress("Reading the dialogue", index, len(claims))
        # A question's premise is also sought next to the answer's evidence.
        siblings = [
            other_goal
            for other_goal in state.results
            if other_goal.anchor and other_goal.anchor[1] == goal.claim
        ]
        steps = [step for sibling in siblings for step in state.get_proved_steps(sibling)]
        hints = context.passages.get_cited_turns(steps[0]) if steps and goal.given else ()
        passage = goal.scope or citation.retrieve_passage(context, goal.claim, "", hints)
        yield verify_claim(context, goal, passage)


def verify_claim(context: SearchContext, goal: Goal, passage: Passage) -> GoalResult:
    """Return the leaf for `goal` on `passage`, trimmed unless the goal has a scope."""
    claim, passages = identity.correct_names(context, goal.claim)[0], context.passages
    if not goal.scope:
        passage = citation.find_conclusive_turn(context, claim, passage) or passage
    entailment_probability = context.verifier.score_entailment(
        passages.format_turns(passage), claim
    )
    if entailment_probability <= BINARY_DECISION_THRESHOLD:
        signals = {"entailed": logit(entailment_probability), "reader": 0.0}
        probability = context.verifier.calibrate_signals("claim", signals).probability
        step = Step(
            goal.claim, Verdict.UNPROVEN, probability, "No line says this.", given=goal.given
        )
        if not goal.given:  # A premise may hold at a time that the lines do not mention.
            step = _find_refutation(context, step, claim, passage) or _cite_closest(
                context, step, claim, passage
            )
        return GoalResult(goal, step, {"claim": signals}, is_rejected=True)
    cited_turns = passage if goal.scope else citation.trim_passage(context, claim, passage)
    texts = map(
        passages.format_turns,
        (cited_turns, citation.get_citation_context(context, claim, cited_turns)),
    )
    verification = context.verifier.verify_fact(claim, list(texts))
    rejection_reason = (
        "" if verification.signals["entailed"] > 0 else "the lines around them leave it in doubt"
    )
    if not (goal.given or goal.scope) and find_relation(context, goal.claim) in DIRECTED_RELATIONS:
        rejection_reason = "its two halves could not be told apart, to check how they relate"
    # The NLI model accepts any three turns as evidence for "Three people stand together".
    if not extract_stems(claim) & passages.get_stems(cited_turns) and _is_visual(context, claim):
        rejection_reason = "they do not tell of it"
    return dialogue_checks.build_leaf(context, goal, cited_turns, verification, rejection_reason)


def _is_visual(context: SearchContext, claim: str) -> bool:
    return context.reasoner.classify_modalities([claim]) == [Modality.VISUAL]


def _find_refutation(
    context: SearchContext, step: Step, claim: str, passage: Passage
) -> Step | None:
    passages, verifier = context.passages, context.verifier

    def is_refutation(subset: Passage) -> bool:
        """Require the claim's people and topic, and use no inferred speaker."""
        topic = passages.extract_topic(claim)
        if topic and not topic & passages.get_stems(subset):
            return False
        text = passages.format_turns(subset, infer_speakers=False)
        log_odds = logit(verifier.score_contradiction(text, claim))
        return log_odds >= DIALOGUE.min_cited_contradiction_log_odds and all(
            extract_stems(name) & extract_stems(text) for name in extract_names(claim)
        )

    def is_confirmed(subset: Passage) -> bool:
        """Require the second opinion that the NLI model's contradiction needs."""
        text = passages.format_turns(subset, infer_speakers=False)
        scores = (
            verifier.score_contradiction(text, claim),
            context.reasoner.score_claim(text, claim)[1],
        )
        return (
            logit(scores[0]) >= DIALOGUE.min_contradiction_log_odds
            and sum(map(logit, scores)) > DIALOGUE.min_refutation_log_odds
        )

    # Dialogue about one time does not refute video evidence from another time.
    is_refuted = is_refutation(passage) and is_confirmed(passage)
    if not is_refuted or (context.footage and _is_visual(context, claim)):
        return None
    cited_turns = next(
        filter(is_refutation, citation.generate_subsets(context, claim, passage)), passage
    )
    context_text = passages.format_turns(citation.get_citation_context(context, claim, cited_turns))
    if verifier.score_contradiction(
        context_text, claim
    ) < BINARY_DECISION_THRESHOLD or dialogue_checks.is_insincere(context, claim, cited_turns):
        return None
    rationale = f"{dialogue_checks.format_attribution(context, cited_turns)} otherwise."
    return replace(
        step,
        verdict=Verdict.CONTRADICTED,
        rationale=rationale,
        evidence=passages.build_evidence(cited_turns),
    )


def _cite_closest(context: SearchContext, step: Step, claim: str, passage: Passage) -> Step:
    passages = context.passages
    best_turn = (passages.rank_turns(claim, passage)[0],)
    if not passages.extract_topic(claim) & passages.get_stems(best_turn):
        return step
    entailment_probability = context.verifier.score_entailment(
        passages.format_turns(best_turn), claim
    )
    if (
        entailment_probability > DIALOGUE.min_conclusive_entailment
        and not identity.find_missing_names(context, claim, best_turn)
    ):
        rationale = "One line says this, but the lines around it do not bear it out."
        return replace(step, rationale=rationale, evidence=passages.build_evidence(passage))
    return replace(step, evidence=passages.build_evidence(best_turn))
