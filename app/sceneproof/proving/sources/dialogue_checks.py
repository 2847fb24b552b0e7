"""The rules of evidence for a leaf on lines: it holds in context, and is about the right people."""

from dataclasses import replace

from sceneproof.domain.proof import Rejection, Step
from sceneproof.proving import identity
from sceneproof.proving.context import SearchContext
from sceneproof.proving.goal import Goal, GoalResult, Passage
from sceneproof.proving.leaf import decide_leaf
from sceneproof.proving.options import ANSWERS, BINARY_DECISION_THRESHOLD, DIALOGUE
from sceneproof.proving.sources.citation import get_citation_context
from sceneproof.reasoning.reasoner import Modality, Tone
from sceneproof.reasoning.verifier import Verification

_TONE_REJECTION_REASONS = {
    Tone.SARCASM: "it may be sarcasm",
    Tone.JOKE: "it may be a joke",
    Tone.CORRECTED: "it is corrected",
}


def build_leaf(
    context: SearchContext,
    goal: Goal,
    cited_turns: Passage,
    verification: Verification,
    rejection_reason: str = "",
) -> GoalResult:
    """Return the leaf for `goal` on `cited_turns`, after the name, speaker and context checks."""
    passages, (claim, assumptions) = context.passages, identity.correct_names(context, goal.claim)
    rationale = f"{format_attribution(context, cited_turns)} so."
    step = Step(goal.claim, rationale=rationale, evidence=passages.build_evidence(cited_turns))
    result = decide_leaf(goal, verification, step, rejection_reason)
    if names := identity.find_missing_names(context, claim, cited_turns):
        return demote_to_unproven(result, f"they do not name {names[0]}")
    if not result.step.verdict.holds:
        return result
    if speaker := identity.find_excluded_speaker(context, claim, cited_turns):
        return demote_to_unproven(result, f"the voice does not seem to be {speaker}'s")
    is_about_speech = context.reasoner.classify_modalities([claim]) == [Modality.SPEECH]
    is_proposed = bool(goal.answer_set) or goal.is_premise or goal.is_presupposed
    if failed_check := _find_failed_check(
        context, claim, cited_turns, is_about_speech, is_proposed
    ):
        text = " ".join(passages.turns[index].text for index in cited_turns)
        evidence = passages.build_evidence(get_citation_context(context, claim, cited_turns))
        return decide_leaf(
            goal,
            verification,
            replace(step, rejected=(Rejection(text, failed_check, evidence),)),
            failed_check,
        )
    assumptions += identity.build_speaker_assumptions(context, claim, cited_turns)
    is_reported = not (is_about_speech or all(passages.turns[index].sound for index in cited_turns))
    return decide_leaf(goal, verification, replace(step, assumes=assumptions, told=is_reported))


def demote_to_unproven(result: GoalResult, rejection_reason: str) -> GoalResult:
    """Return `result` as unproven for `rejection_reason`; it can still be the selected answer."""
    step = Step(
        result.step.claim,
        probability=min(result.step.probability, ANSWERS.max_unproven_probability),
        rationale=f"These lines come closest, but {rejection_reason}.",
        evidence=result.step.evidence,
        given=result.step.given,
    )
    return replace(result, step=step, is_rejected=True)


def is_insincere(context: SearchContext, claim: str, cited_turns: Passage) -> bool:
    """Return whether the turn of `cited_turns` that is closest to `claim` is sarcasm or a joke."""
    text = context.passages.turns[context.passages.rank_turns(claim, cited_turns)[0]].text
    return _classify_tone(context, text, cited_turns) in (Tone.SARCASM, Tone.JOKE)


def format_attribution(context: SearchContext, cited_turns: Passage) -> str:
    """Return a rationale prefix that names the source of `cited_turns`, such as "Ann says"."""
    turns = [context.passages.turns[index] for index in cited_turns]
    if all(turn.sound for turn in turns):
        return "The subtitles' description says"
    speaker, *other_speakers = {turn.speaker for turn in turns}
    return f"{speaker} says" if speaker and not other_speakers else "The dialogue says"


def _classify_tone(
    context: SearchContext, claim: str, cited_turns: Passage, is_proposed: bool = False
) -> Tone:
    passages = context.passages
    best_turn = passages.rank_turns(claim, cited_turns)[0]
    if passages.turns[best_turn].sound:
        return Tone.SINCERE
    dialogue = passages.format_turns(
        sorted(passages.get_neighbours([best_turn], before=1, after=2))
    )
    scores = context.reasoner.classify_tone(dialogue, claim)
    insincerity = scores[Tone.SARCASM] + scores[Tone.JOKE]
    max_insincerity = (
        DIALOGUE.max_answer_insincerity_probability
        if is_proposed
        else DIALOGUE.max_claim_insincerity_probability
    )
    if insincerity > max_insincerity or (
        not is_proposed
        and insincerity > DIALOGUE.min_insincerity_probability
        and context.reasoner.score_inference(
            passages.format_turns(get_citation_context(context, claim, cited_turns)), claim
        )
        < DIALOGUE.min_confirmation_probability
    ):
        return Tone.SARCASM if scores[Tone.SARCASM] > scores[Tone.JOKE] else Tone.JOKE
    return Tone.CORRECTED if scores[Tone.CORRECTED] > BINARY_DECISION_THRESHOLD else Tone.SINCERE


def _find_failed_check(
    context: SearchContext,
    claim: str,
    cited_turns: Passage,
    is_about_speech: bool,
    is_proposed: bool,
) -> str:
    text = context.passages.format_turns(get_citation_context(context, claim, cited_turns))
    if context.verifier.score_contradiction(text, claim) > BINARY_DECISION_THRESHOLD:
        return "the lines around them take it back"
    if is_about_speech:  # A joke or a retracted statement was still said.
        return ""
    if context.reasoner.score_claim(text, claim)[1] > BINARY_DECISION_THRESHOLD:
        return "it is corrected or denied"
    return _TONE_REJECTION_REASONS.get(_classify_tone(context, claim, cited_turns, is_proposed), "")
