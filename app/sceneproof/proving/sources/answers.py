"""Verifying the answers to a question on lines, against one another."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from sceneproof.domain.explanation import MAX_OPTIONS
from sceneproof.domain.job import Progress
from sceneproof.domain.proof import Evidence, Rejection, Step
from sceneproof.proving import identity
from sceneproof.proving.context import SearchContext
from sceneproof.proving.goal import AnswerSet, Goal, GoalResult, Passage, StageOutput
from sceneproof.proving.options import ANSWERS, ARGUMENTS, DIALOGUE
from sceneproof.proving.sources import citation, dialogue_checks
from sceneproof.reasoning.calibration import Signals, logit
from sceneproof.reasoning.lexical import extract_stems, format_clause, normalize_text
from sceneproof.reasoning.questions import is_answer_misstated
from sceneproof.reasoning.verifier import Verification

# The NLI signals of an option that is not scored: no line supports it, and none contradicts it.
_DEFAULT_NLI_SIGNALS = {"entailed": logit(0), "uncontradicted": 0.0}


def verify_answers(
    context: SearchContext, answer_set: AnswerSet, goals: Sequence[Goal]
) -> StageOutput:
    """Yield a result for each of `goals`. Of options, only the likeliest are tried for a proof."""
    yield Progress("Reading the dialogue")
    if answer_set.is_proposed:
        for goal in goals:
            yield _verify_proposal(context, answer_set, goal)
        return
    prior_signals, is_settled = _compute_prior_signals(context, answer_set, goals), False
    priors = {goal: _calibrate_prior(context, prior_signals[goal]) for goal in goals}
    for rank, goal in enumerate(sorted(goals, key=lambda goal: (-priors[goal], goal.answer))):
        step = Step(
            goal.claim, rationale="No line says this.", evidence=_cite_closest(context, goal)
        )
        result = GoalResult(goal, step)
        is_contender = (
            rank < ANSWERS.max_verified_count and priors[goal] > ANSWERS.min_verification_prior
        )
        if rank == 0 or (is_contender and not is_settled):
            yield Progress("Checking an answer", rank, len(goals))
            # Try the short passage first, because NLI recall decreases with passage length.
            for passage in (
                _retrieve_exchange(context, answer_set, goal),
                _retrieve_passage(context, answer_set, goal),
            ):
                if _compute_nli_signals(context, goal, passage)["entailed"] > 0:
                    result = _verify_option(context, answer_set, goal, passage)
                    break
        is_settled |= result.step.verdict.holds
        if not result.step.verdict.holds:
            prior = (
                min(priors[goal], ANSWERS.max_vetoed_probability)
                if result.step.rejected
                else priors[goal]
            )
            odds = math.exp(logit(prior)) + ANSWERS.no_dialogue_evidence_odds
            result = replace(result, step=replace(result.step, probability=odds / (1 + odds)))
        yield replace(result, signals={**result.signals, "guess": prior_signals[goal]})


def _calibrate_prior(context: SearchContext, signals: Signals) -> float:
    return context.verifier.calibrate_signals("guess", signals).probability


def _cite_closest(
    context: SearchContext, goal: Goal, candidates: Passage = ()
) -> tuple[Evidence, ...]:
    passages = context.passages
    return passages.build_evidence(sorted(passages.rank_turns(goal.claim, candidates)[:2]))


def _retrieve_exchange(context: SearchContext, answer_set: AnswerSet, goal: Goal) -> Passage:
    passages = context.passages
    ranked_turns = passages.rank_turns(f"{answer_set.question.main_clause} {goal.answer}")
    return passages.build_passage(passages.get_neighbours(ranked_turns[:1]))


def _retrieve_passage(context: SearchContext, answer_set: AnswerSet, goal: Goal) -> Passage:
    return citation.retrieve_passage(
        context, goal.claim, f"{answer_set.question.text} {goal.answer}"
    )


def _compute_prior_signals(
    context: SearchContext, answer_set: AnswerSet, goals: Sequence[Goal]
) -> dict[Goal, Signals]:
    """These come from the whole scene, so they order the search but prove nothing."""
    passages, question = context.passages, answer_set.question.text
    topic = " ".join((question, *sorted(answer_set.answers)))  # The options locate the turns.
    scene = passages.select_scene(topic, context.scene_word_count)
    text = passages.format_turns(scene)
    scores = context.reasoner.score_options(text, question, answer_set.answers)
    signals = {
        goal: {
            "reader": logit(scores[goal.answer], limit=6),
            "covered": _compute_coverage(context, answer_set, goal.answer, scene),
            "phrased": _compute_bigram_overlap(goal.answer, question, text),
            **_DEFAULT_NLI_SIGNALS,
        }
        for goal in goals
    }
    log_odds = {goal: logit(_calibrate_prior(context, signals[goal])) for goal in goals}
    cutoff = max(log_odds.values()) - ANSWERS.max_log_odds_gap
    exchanges = {
        goal: _retrieve_exchange(context, answer_set, goal)
        for goal in goals
        if log_odds[goal] > cutoff
    }
    # Fills the cache in one batch.
    context.verifier.score_pairs([_build_pair(context, *entry) for entry in exchanges.items()])
    for goal, exchange in exchanges.items():
        signals[goal] |= _compute_nli_signals(context, goal, exchange)
    return dict(signals)


def _verify_proposal(context: SearchContext, answer_set: AnswerSet, goal: Goal) -> GoalResult:
    """Verify an open answer on the cited lines alone."""
    cited_turns, is_entailed = _cite_turns(
        context, goal, _retrieve_passage(context, answer_set, goal)
    )
    if not is_entailed or len(cited_turns) > ARGUMENTS.max_answer_turns:
        evidence = _cite_closest(context, goal, cited_turns)
        return GoalResult(goal, Step(goal.claim, rationale="No line says this.", evidence=evidence))
    text, claim = _build_pair(context, goal, cited_turns)
    question = answer_set.question.main_clause
    verification = context.verifier.verify_answer(text, claim, question, goal.answer)
    return _build_answer_leaf(context, answer_set, goal, cited_turns, verification)


def _verify_option(
    context: SearchContext, answer_set: AnswerSet, goal: Goal, passage: Passage
) -> GoalResult:
    """Verify an option on the cited lines alone, against its rivals."""
    cited_turns, _ = _cite_turns(context, goal, passage)
    coverages = {
        option: _compute_coverage(context, answer_set, option, cited_turns)
        for option in answer_set.answers
    }
    coverage, text = coverages.pop(goal.answer), context.passages.format_turns(cited_turns)
    signals = _compute_nli_signals(context, goal, cited_turns) | {
        "reader": logit(_score_option(context, answer_set, goal.answer, text), 5),
        "covered": coverage,
        "covered_lead": coverage - max(coverages.values(), default=0.0),
    }
    verification = context.verifier.calibrate_signals("option", signals)
    return _build_answer_leaf(context, answer_set, goal, cited_turns, verification)


def _score_option(context: SearchContext, answer_set: AnswerSet, option: str, text: str) -> float:
    """Also offer "not stated", since a chat model that must choose is confident on any `text`."""
    abstention = context.prompts("unstated")
    choices = (*answer_set.answers, abstention)[:MAX_OPTIONS]
    scores = context.reasoner.score_options(text, answer_set.question.text, choices)
    excess = scores.get(abstention, 0.0) * (1 - ANSWERS.abstention_weight)
    return scores[option] / (1 - excess)


def _cite_turns(context: SearchContext, goal: Goal, passage: Passage) -> tuple[Passage, bool]:
    """Return the turns of `passage` that `goal` needs, and whether they entail it."""
    claim = identity.correct_names(context, goal.claim)[0]
    cited_turns = citation.trim_passage(context, claim, passage)
    if _compute_nli_signals(context, goal, cited_turns)["entailed"] > 0:
        return cited_turns, True
    best_turn = (context.passages.rank_turns(goal.claim, cited_turns)[0],)
    return (best_turn, True) if _is_reported(context, goal, best_turn) else (cited_turns, False)


def _build_answer_leaf(
    context: SearchContext,
    answer_set: AnswerSet,
    goal: Goal,
    cited_turns: Passage,
    verification: Verification,
) -> GoalResult:
    if not is_answer_misstated(context, answer_set.question, goal.answer, goal.claim):
        return dialogue_checks.build_leaf(context, goal, cited_turns, verification)
    reason = "the statement does not say what the answer says"
    result = dialogue_checks.build_leaf(context, goal, cited_turns, verification, reason)
    return replace(result, step=replace(result.step, rejected=(Rejection(goal.answer, reason),)))


def _is_reported(context: SearchContext, goal: Goal, turn: Passage) -> bool:
    """The NLI model doubts that "I will" entails "he will", but a verdict is on what is said."""
    if not (speaker := context.passages.turns[turn[0]].speaker):
        return False
    text, claim = _build_pair(context, goal, turn)
    return (
        context.verifier.score_entailment(text, f"{speaker} says that {format_clause(claim)}.")
        > DIALOGUE.min_conclusive_entailment
    )


def _build_pair(context: SearchContext, goal: Goal, passage: Passage) -> tuple[str, str]:
    return context.passages.format_turns(passage), identity.correct_names(context, goal.claim)[0]


def _compute_nli_signals(context: SearchContext, goal: Goal, passage: Passage) -> dict[str, float]:
    pair = _build_pair(context, goal, passage)
    return {
        "entailed": logit(context.verifier.score_entailment(*pair)),
        "uncontradicted": -context.verifier.score_contradiction(*pair),
    }


def _compute_bigram_overlap(answer: str, question: str, text: str) -> float:
    """Return the smoothed fraction of the answer's bigrams that are in `text` only."""
    in_answer, in_question, in_text = (
        set(pairwise(normalize_text(source).split())) for source in (answer, question, text)
    )
    return len(in_answer & in_text - in_question) / (len(in_answer) + 1)


def _compute_coverage(
    context: SearchContext, answer_set: AnswerSet, answer: str, passage: Passage
) -> float:
    stems = extract_stems(answer) - extract_stems(answer_set.question.text)
    return len(stems & context.passages.get_stems(passage)) / (len(stems) + 0.5)
