"""An explanation's outcome after its corrections.

The rules that join verdicts change between releases. Each corrected outcome is therefore stored
under a key that identifies its inputs, and is computed only when no such key is stored.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from sceneproof.domain.correction import (
    AnswerCorrection,
    CorrectedOutcome,
    ProofCorrection,
)
from sceneproof.domain.explanation import Explanation, Outcome
from sceneproof.domain.proof import Assumption, Step
from sceneproof.domain.revisions import compute_digest
from sceneproof.service.corrections.proofs import find_step, list_assumptions


class OutcomeReplay:
    """Applies the corrections to one explanation's steps, then removes the settled assumptions."""

    def __init__(
        self,
        explanation: Explanation,
        corrections: Sequence[tuple[str, ProofCorrection]],
        stored_outcomes: Mapping[str, CorrectedOutcome],
        is_settled: Callable[[Assumption], bool],
    ) -> None:
        """`corrections` are those in force, oldest first, each with the time of its edit."""
        self._explanation, self._corrections = explanation, corrections
        self._stored_outcomes = stored_outcomes
        self.new_outcomes: dict[str, CorrectedOutcome] = {}  # Computed here, and not yet stored.
        # The inputs of these keys are part of the library's format, and must never change.
        keys = [explanation.id]
        for created, correction in corrections:
            ref, step = correction.target, correction.after
            summary = step and (step.claim, step.verdict, step.note)
            keys.append(compute_digest((keys[-1], created, ref.candidate, ref.path, summary)))
        self._edited_key, self._edited = keys[-1], self._replay_steps(keys)
        self.settled = list(filter(is_settled, list_assumptions(self._edited.outcome)))
        identities = [
            (settled.text, settled.name, settled.lines, settled.time, settled.link)
            for settled in self.settled
        ]
        self._final_key = compute_digest((keys[-1], identities)) if identities else keys[-1]
        self._final = self._confirm_settled_assumptions() if identities else self._edited

    @cached_property
    def edited_outcome(self) -> Outcome:
        """The outcome with all its assumptions, from which further edits start."""
        return self._restore_query(self._edited)

    @cached_property
    def final_outcome(self) -> Outcome:
        """The outcome without the settled assumptions."""
        return self._restore_query(self._final)

    @cached_property
    def applied_corrections(self) -> list[ProofCorrection]:
        """The corrections whose step existed when they were applied."""
        return [
            correction
            for index, (_, correction) in enumerate(self._corrections)
            if index not in self._edited.skipped
        ]

    @property
    def current_outcomes(self) -> dict[str, CorrectedOutcome]:
        """By key, the outcomes from which another library reads this explanation alike."""
        outcomes = {self._edited_key: self._edited, self._final_key: self._final}
        outcomes.pop(self._explanation.id, None)
        return outcomes

    def recover_outcome(self, exported_outcome: Outcome) -> dict[str, CorrectedOutcome]:
        """Return, by key, the outcome to store to reproduce the verdicts of `exported_outcome`.

        `exported_outcome` is this explanation's corrected outcome in a file without stored
        outcomes.
        """
        if self._final_key not in self.new_outcomes:
            return {}
        outcome = self._final.outcome
        candidates = tuple(
            replace(source, proof=_copy_verdicts(source.proof, target.proof))
            for source, target in zip(exported_outcome.candidates, outcome.candidates, strict=True)
        )
        outcome = replace(exported_outcome, query=outcome.query, candidates=candidates)
        return {self._final_key: replace(self._final, outcome=outcome)}

    def _replay_steps(self, keys: Sequence[str]) -> CorrectedOutcome:
        """`keys[count]` identifies the outcome after the first `count` corrections."""
        original = self._explanation.outcome
        # The collection's name may be a directory path, which an export must not contain.
        original = replace(original, query=replace(original.query, across=""))
        stored_count = max(
            (count for count, key in enumerate(keys) if key in self._stored_outcomes), default=0
        )
        result = self._stored_outcomes.get(keys[stored_count]) or CorrectedOutcome(
            self._explanation.id, original
        )
        for index in range(stored_count, len(self._corrections)):
            if outcome := _apply_correction(result.outcome, self._corrections[index][1]):
                result = replace(result, outcome=outcome)
            else:
                result = replace(result, skipped=(*result.skipped, index))
            self.new_outcomes[keys[index + 1]] = result
        return result

    def _confirm_settled_assumptions(self) -> CorrectedOutcome:
        if stored_outcome := self._stored_outcomes.get(self._final_key):
            return stored_outcome
        from sceneproof.proving.propagation import confirm_assumption

        result = self._edited
        for assumption in self.settled:
            result = replace(result, outcome=confirm_assumption(result.outcome, assumption))
        self.new_outcomes[self._final_key] = result
        return result

    def _restore_query(self, result: CorrectedOutcome) -> Outcome:
        query = replace(result.outcome.query, across=self._explanation.outcome.query.across)
        return replace(result.outcome, query=query)


def _apply_correction(outcome: Outcome, correction: ProofCorrection) -> Outcome | None:
    """Return None if `outcome` no longer has the step that `correction` changes."""
    from sceneproof.proving.propagation import replace_step, set_user_answer

    if isinstance(correction, AnswerCorrection):
        return set_user_answer(outcome, correction.after)
    ref = correction.target
    if (step := find_step(outcome, ref)) and step.claim == correction.before.claim:
        return replace_step(outcome, ref.candidate, ref.path, correction.after)
    return None


def _copy_verdicts(source: Step, target: Step) -> Step:
    """Copy only what joining computes: `source` also has comments and marks made for display."""
    pairs = zip(source.children, target.children, strict=True)
    return replace(
        target,
        verdict=source.verdict,
        probability=source.probability,
        rationale=source.rationale,
        assumes=source.assumes,
        children=tuple(_copy_verdicts(*pair) for pair in pairs),
    )
