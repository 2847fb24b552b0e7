"""Selecting the answer from the proofs alone."""

import math
from collections.abc import Sequence

from sceneproof.domain.explanation import Outcome, Query
from sceneproof.domain.moments import format_list_answer
from sceneproof.domain.proof import Candidate, Relation, Step, Verdict
from sceneproof.proving.options import ANSWERS
from sceneproof.reasoning.calibration import logit


def select_answer(
    query: Query, answers: Sequence[str], proofs: Sequence[Step], judge: str = ""
) -> Outcome:
    """Return the outcome of `query`, given one of `proofs` for each of `answers`."""
    pairs = zip(answers, proofs, strict=True)
    answers = [format_list_answer(proof) if proof.listing else text for text, proof in pairs]
    probabilities = [proof.probability for proof in proofs]
    if query.options:  # Exactly one option is correct.
        odds = [
            math.exp(logit(proof.probability))
            + ANSWERS.no_evidence_odds * (proof.verdict is not Verdict.CONTRADICTED)
            for proof in proofs
        ]
        probabilities = [value / sum(odds) for value in odds]

    def get_sort_key(index: int) -> tuple[bool, bool, float, str]:
        verdict = proofs[index].verdict
        # Ties are broken by text, so that the result is independent of option order.
        return (
            verdict.holds,
            verdict is not Verdict.CONTRADICTED,
            probabilities[index],
            answers[index],
        )

    best_index = max(range(len(proofs)), key=get_sort_key)
    proof = proofs[best_index]
    threshold = (
        ANSWERS.min_unproven_option_probability
        if query.options
        else ANSWERS.min_unproven_answer_probability
    )
    # A failed search does not show absence, so an unproven "no" is never offered.
    is_unproven_answer = proof.verdict is Verdict.UNPROVEN and proof.relation is not Relation.NOT
    is_offered = (
        query.is_claim
        or proof.verdict.holds
        or (is_unproven_answer and probabilities[best_index] >= threshold)
    )
    candidates = tuple(map(Candidate, answers, probabilities, proofs))
    return Outcome(query, candidates, best_index, judge, declined=not is_offered)
