"""Merging the outcomes of several clips into one. Needs no model.

Two clips are not assumed to show the same people, nor to have an order.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sceneproof.domain.collection import change_owner_clip, map_proofs
from sceneproof.domain.explanation import Outcome, Query
from sceneproof.domain.moments import select_answer_steps
from sceneproof.domain.proof import Assumption, Listing, Rejection, Relation, Step, Verdict
from sceneproof.proving.answer_selection import select_answer
from sceneproof.proving.relations import build_cross_clip_assumptions, join_children
from sceneproof.reasoning.lexical import format_sentence, normalize_text

_MAX_DETAILED_CLIPS = 3  # Up to this count, a listing reports the coverage of each clip.


@dataclass(frozen=True, slots=True)
class ClipResult:
    """An outcome, with the id and title of the clip that gave it."""

    clip: str
    title: str
    outcome: Outcome

    @property
    def holds(self) -> bool:
        """Whether the outcome's proof is supported or conditional."""
        return self.outcome.proof.verdict.holds

    @property
    def is_conclusive(self) -> bool:
        """Whether the outcome's proof holds without a negation, so that one clip suffices."""
        return _is_positive_proof(self.outcome.proof)

    @property
    def clips(self) -> set[str]:
        """The IDs of the clips that the proof cites."""
        return {item.clip or self.clip for item in self.outcome.proof.all_evidence}

    def rebase_outcome(self, primary: "ClipResult") -> Outcome:
        """Return the outcome with its evidence expressed relative to the clip of `primary`."""
        return map_proofs(
            self.outcome,
            lambda proof: change_owner_clip(proof, self.clip, self.title, primary.clip),
        )


def merge_clip_results(query: Query, results: Sequence[ClipResult]) -> ClipResult:
    """Merge `results`, sorted by relevance, and mark each proof that another clip disputes."""
    primary_result = max(results, key=_get_sort_key)
    if not primary_result.holds:  # Unproven results from other clips add no evidence.
        return replace(primary_result, outcome=primary_result.rebase_outcome(primary_result))
    outcomes = [
        (entry, entry.rebase_outcome(primary_result))
        for entry in sorted(results, key=lambda entry: entry is not primary_result)
    ]
    proofs: dict[object, tuple[str, Step]] = {}
    for result, outcome in outcomes:
        other_outcomes = [entry for entry in outcomes if entry[0] is not result]
        for index, item in enumerate(outcome.candidates):
            key = index if query.options or query.is_claim else normalize_text(item.text)
            is_proved = key in proofs and proofs[key][1].verdict.holds
            if result is primary_result or (_is_positive_proof(item.proof) and not is_proved):
                proofs[key] = (
                    item.text,
                    _add_disputes(item.text, item.proof, result.title, other_outcomes),
                )
    answers, steps = zip(*proofs.values(), strict=True)
    return replace(
        primary_result, outcome=select_answer(query, answers, steps, primary_result.outcome.judge)
    )


def merge_listings(query: Query, results: Sequence[ClipResult]) -> ClipResult:
    """Concatenate the moments of `results`, each of which must be a listing."""
    primary_result = next((result for result in results if result.holds), results[0])
    primary_proof, listings = (
        primary_result.outcome.proof,
        [result.rebase_outcome(primary_result).proof for result in results],
    )
    clip_rationales = (f"{result.title}: {result.outcome.proof.rationale}" for result in results)
    root = replace(
        primary_proof,
        children=tuple(step for listing in listings for step in select_answer_steps(listing)),
        assumes=primary_proof.direct_assumptions,
        rationale="" if results[_MAX_DETAILED_CLIPS:] else " ".join(clip_rationales),
    )
    if root.listing in (Listing.FIRST, Listing.LAST):
        note = f"Clips have no order, so these are the {root.listing} of each."
        root = replace(root, listing=Listing.WHEN, rationale=f"{note} {root.rationale}")
    return replace(primary_result, outcome=select_answer(query, [""], [join_children(root)]))


def merge_parts(
    query: Query, relation: Relation, first: ClipResult, second: ClipResult
) -> ClipResult:
    """Join the results `first` and `second`, from different clips, under `relation`."""
    first_proof, second_proof = (result.rebase_outcome(first).proof for result in (first, second))
    step = Step(
        format_sentence(query.text), relation=relation, children=(first_proof, second_proof)
    )
    step = join_children(replace(step, assumes=build_cross_clip_assumptions(step)))
    if not step.verdict.holds and relation is not Relation.AND and first.holds and second.holds:
        rationale = "Both parts hold, but in different clips, and nothing relates one to the other."
        step = replace(step, rationale=rationale)
    return replace(first, outcome=select_answer(query, [query.text], [step]))


def add_unsearched_clips_assumption(result: ClipResult) -> ClipResult:
    """Make a proof of absence or denial in `result` conditional on the clips that were not
    searched.
    """
    assumption = Assumption("None of the clips that were not read shows the opposite.")
    outcome = map_proofs(
        result.outcome,
        lambda proof: proof if _is_positive_proof(proof) else _add_assumption(proof, assumption),
    )
    return replace(result, outcome=outcome)


def append_rationale(outcome: Outcome, note: str) -> Outcome:
    """Append `note` to each candidate's rationale, also where a "no" has that proof as its
    child.
    """
    roots = [item.proof for item in outcome.candidates]

    def update_step(step: Step) -> Step:
        rationale = f"{step.rationale} {note}".strip() if step in roots else step.rationale
        return replace(step, rationale=rationale, children=tuple(map(update_step, step.children)))

    return map_proofs(outcome, update_step)


def _is_positive_proof(proof: Step) -> bool:
    """Return whether `proof` holds without a negation, so that one clip is enough."""
    return proof.verdict.holds and all(
        step.relation is not Relation.NOT for _, step in proof.walk()
    )


def _get_sort_key(result: ClipResult) -> tuple[bool, bool, bool, float]:
    proof = result.outcome.proof
    is_refutation = result.outcome.query.is_claim and proof.verdict is Verdict.CONTRADICTED
    return _is_positive_proof(proof), is_refutation, result.holds, proof.probability * result.holds


def _add_disputes(
    answer: str, proof: Step, title: str, others: Sequence[tuple[ClipResult, Outcome]]
) -> Step:
    for result, outcome in others if proof.verdict.holds else ():
        if outcome.query.is_claim:
            is_conflicting = outcome.proof.verdict is Verdict.CONTRADICTED
        else:
            is_conflicting = result.holds and normalize_text(
                outcome.answer or ""
            ) != normalize_text(answer)
        if is_conflicting:
            verb_phrase = "says otherwise" if outcome.query.is_claim else "gives another answer"
            evidence = outcome.proof.all_evidence
            quote = outcome.answer or " ".join(item.text for item in evidence)
            rejection = Rejection(quote, f"“{result.title}” {verb_phrase}", evidence)
            assumption = Assumption(
                f"It is about “{title}”, and not “{result.title}”, which {verb_phrase}."
            )
            proof = _add_assumption(
                replace(proof, rejected=(*proof.rejected, rejection)), assumption
            )
    return proof


def _add_assumption(proof: Step, assumption: Assumption) -> Step:
    if not proof.verdict.holds:
        return proof
    return replace(proof, verdict=Verdict.CONDITIONAL, assumes=(*proof.assumes, assumption))
