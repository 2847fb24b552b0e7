"""The verifier, which converts model scores into calibrated probabilities."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from sceneproof.inference.roles import Entailment, Models, TextPair
from sceneproof.reasoning.calibration import Calibration, ScorerKind, Signals, logit
from sceneproof.reasoning.options import REASONING_OPTIONS
from sceneproof.reasoning.reasoner import Reasoner


@dataclass(frozen=True, slots=True)
class Verification:
    """A calibrated probability, with the signals from which it was computed."""

    kind: ScorerKind
    signals: Signals
    probability: float
    is_accepted: bool  # The probability reaches the scorer's threshold.


class Verifier(Protocol):
    """Scores claims against their evidence."""

    def verify_fact(self, claim: str, evidence: Sequence[str]) -> Verification:
        """Verify `claim` on each text of `evidence`, from the citation to its widest context."""

    def verify_inference(self, premises: Sequence[str], conclusion: str) -> float:
        """Return the probability that `conclusion` follows from `premises` alone."""

    def verify_conclusion(self, premises: str, conclusion: str) -> Verification:
        """Verify `conclusion` on the text `premises`, with the slower language model as well."""

    def verify_implication(
        self, evidence: Sequence[str], claim: str, hedged_claim: str
    ) -> Verification:
        """Verify that `evidence` makes `claim` likely, which is what `hedged_claim` states."""

    def verify_answer(
        self, premises: str, statement: str, question: str, answer: str
    ) -> Verification:
        """Verify that `premises` show `statement`, and thereby `answer` to answer `question`."""

    def calibrate_signals(self, kind: ScorerKind, signals: Signals) -> Verification:
        """Combine the `signals` of an answer or a frame with the scorer for `kind`."""

    def score_pairs(self, pairs: Sequence[TextPair]) -> list[Entailment]:
        """Return the NLI log-probabilities of (premise, claim) `pairs`, computed in one batch."""

    def score_entailment(self, premise: str, claim: str) -> float:
        """Return the NLI probability that `premise` entails `claim`."""

    def score_contradiction(self, premise: str, claim: str) -> float:
        """Return the NLI probability that `premise` contradicts `claim`."""

    def score_weakest_entailment(self, pairs: Sequence[TextPair]) -> float:
        """Return the lowest entailment probability among (premise, claim) `pairs`."""


class NliVerifier:
    """Implements `Verifier` with the NLI model, the reasoner's scores and a calibration."""

    def __init__(self, models: Models, reasoner: Reasoner, calibration: Calibration) -> None:
        self._models, self._reasoner, self._calibration = models, reasoner, calibration
        self._cache: dict[TextPair, Entailment] = {}

    def verify_fact(self, claim: str, evidence: Sequence[str]) -> Verification:
        """Calibrate the fast models' scores; in doubt, the language model decides."""
        entailment_probability = min(self.score_entailment(text, claim) for text in evidence)
        reasoner_probability = self._reasoner.score_claim(evidence[0], claim)[0]
        signals = {"entailed": logit(entailment_probability), "reader": logit(reasoner_probability)}
        verification = self.calibrate_signals("claim", signals)
        is_settled = entailment_probability >= REASONING_OPTIONS.min_settled_entailment
        if signals["entailed"] <= 0 or (is_settled and verification.is_accepted):
            return verification
        signals = signals | {"reader": logit(self._reasoner.score_inference(evidence[-1], claim))}
        return self.calibrate_signals("inference", signals)

    def verify_inference(self, premises: Sequence[str], conclusion: str) -> float:
        """Score `conclusion` on the concatenated `premises`."""
        return self.score_entailment(" ".join(premises), conclusion)

    def verify_conclusion(self, premises: str, conclusion: str) -> Verification:
        """Calibrate the NLI score and the reasoner's score of the same inference."""
        score = self._reasoner.score_inference(premises, conclusion)
        return self._verify_with_score("inference", premises, conclusion, score)

    def verify_implication(
        self, evidence: Sequence[str], claim: str, hedged_claim: str
    ) -> Verification:
        """Take the lower of the two models' probabilities, since either accepts false claims."""
        entailment_probability = self.score_entailment(evidence[0], hedged_claim)
        reasoner_probability = self._reasoner.score_implication(evidence[-1], claim)
        signals = {"entailed": logit(entailment_probability), "reader": logit(reasoner_probability)}
        probability = min(entailment_probability, reasoner_probability)
        is_accepted = probability > REASONING_OPTIONS.min_implication_probability
        return Verification("inference", signals, probability, is_accepted)

    def verify_answer(
        self, premises: str, statement: str, question: str, answer: str
    ) -> Verification:
        """Calibrate the NLI score of `statement` and the reasoner's score of `answer`."""
        score = self._reasoner.score_answer(premises, question, answer)
        return self._verify_with_score("answer", premises, statement, score)

    def calibrate_signals(self, kind: ScorerKind, signals: Signals) -> Verification:
        """Apply the logistic scorer for `kind` and compare the result with its threshold."""
        scorer = self._calibration.get_scorer(kind)
        probability = scorer.compute_probability(signals)
        return Verification(kind, signals, probability, probability >= scorer.bar)

    def score_pairs(self, pairs: Sequence[TextPair]) -> list[Entailment]:
        """Run the NLI model on the `pairs` that are not cached."""
        if uncached_pairs := [pair for pair in dict.fromkeys(pairs) if pair not in self._cache]:
            self._cache.update(
                zip(uncached_pairs, self._models.entailment.entail(uncached_pairs), strict=True)
            )
        return [self._cache[pair] for pair in pairs]

    def score_entailment(self, premise: str, claim: str) -> float:
        """Return the entailment probability of one pair."""
        return self.score_weakest_entailment([(premise, claim)])

    def score_contradiction(self, premise: str, claim: str) -> float:
        """Return the contradiction probability of one pair."""
        return math.exp(self.score_pairs([(premise, claim)])[0].contradicts)

    def score_weakest_entailment(self, pairs: Sequence[TextPair]) -> float:
        """Return the minimum entailment probability of `pairs`."""
        return math.exp(min(result.entails for result in self.score_pairs(pairs)))

    def _verify_with_score(
        self, kind: ScorerKind, premises: str, claim: str, reasoner_probability: float
    ) -> Verification:
        entailment_log_odds = logit(self.score_entailment(premises, claim))
        signals = {"entailed": entailment_log_odds, "reader": logit(reasoner_probability)}
        return self.calibrate_signals(kind, signals)
