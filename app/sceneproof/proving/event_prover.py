"""The prover's part in a causal analysis: its checks, and the scope that a question needs."""

from collections.abc import Sequence
from dataclasses import replace

from sceneproof.domain.causal import GraphScope
from sceneproof.domain.clip import Span
from sceneproof.domain.explanation import Outcome, Query
from sceneproof.domain.job import Job, Progress
from sceneproof.domain.proof import Evidence, Relation, Step
from sceneproof.proving.context import SearchContext
from sceneproof.proving.goal import Goal, Passage, SearchState
from sceneproof.proving.options import GRAPH
from sceneproof.proving.prover import Prover
from sceneproof.proving.search import ProofSearch
from sceneproof.proving.sources import citation, dialogue, stated_relations
from sceneproof.proving.strategy import get_strategy
from sceneproof.reasoning.questions import build_presupposition, parse_question
from sceneproof.reasoning.turns import Turn


class EventProver:
    """Implements the causal analysis' `ClaimProver` on the clip of `context`."""

    def __init__(self, context: SearchContext) -> None:
        self._context, self._passages = context, context.passages

    @property
    def turns(self) -> Sequence[Turn]:
        """The clip's turns, with their inferred speakers."""
        return self._passages.turns

    def format_turns(self, turn_indexes: Sequence[int]) -> str:
        """Return the turns at `turn_indexes`, one on each line, with a name or a label."""
        return self._passages.format_turns(turn_indexes)

    def find_closest_turn(self, claim: str, turn_indexes: Sequence[int]) -> int:
        """Return the one of `turn_indexes` that is most relevant to `claim`."""
        return self._passages.rank_turns(claim, tuple(turn_indexes))[0]

    def verify_claim(self, claim: str, evidence: Sequence[Evidence]) -> Job[Step]:
        """Return a leaf for `claim`, verified on `evidence` alone."""
        return Prover(self._context).verify_claim(claim, evidence)

    def prove_on_turns(self, claim: str, turn_indexes: Sequence[int]) -> Job[Step | None]:
        """Return a proof of `claim` on the fewest of `turn_indexes` that entail it, or None."""
        context, passages = self._context, self._passages
        passage = passages.build_passage(passages.rank_turns(claim, tuple(turn_indexes)))
        subsets: list[Passage] = [*citation.generate_subsets(context, claim, passage)] or [passage]
        for subset in subsets[: GRAPH.max_event_citation_count]:
            yield Progress("Checking the events")
            entailment = context.verifier.score_entailment(passages.format_turns(subset), claim)
            if entailment >= GRAPH.min_citation_entailment:
                step = dialogue.verify_claim(context, Goal(claim, 1, scope=subset), subset).step
                return step if step.verdict.holds else None
        return None

    def find_stated_reason(self, cause: Step, effect: Step) -> tuple[Evidence, ...]:
        """Return the lines that give `cause` as the reason for `effect`, if there are any."""
        context, passages = self._context, self._passages
        cited_turns = stated_relations.join_citations(context, cause, effect)
        if not cited_turns or cited_turns[-1] - cited_turns[0] >= len(cited_turns):
            return ()
        text = passages.format_turns(cited_turns)
        is_stated = stated_relations.is_reason_stated(context, text, effect.claim, cause.claim)
        return passages.build_evidence(cited_turns) if is_stated else ()


def find_graph_scope(context: SearchContext, outcome: Outcome) -> Job[GraphScope | None]:
    """Return the part of the clip whose links could settle the unproven `outcome`, if any.

    A link joins events that happen, so there is none unless the effect and any cause are proved.
    """
    steps = next(
        (
            step.children
            for candidate in outcome.candidates
            for _, step in candidate.proof.walk()
            if step.relation is Relation.BECAUSE and not step.verdict.holds
            if all(child.verdict.holds for child in step.children)
        ),
        (),
    ) or (yield from _prove_effect(context, outcome.query))
    evidence = [item for step in steps for item in step.all_evidence]
    starts = [item.start for item in evidence if item.start is not None]
    ends = [item.end for item in evidence if item.end is not None]
    if not (starts and ends) or max(ends) - min(starts) > GRAPH.max_scope_seconds:
        return None
    start = max(min(*starts, max(starts) - GRAPH.lookback_seconds), 0.0)
    told_claims = tuple(step.claim for step in steps if context.passages.get_cited_turns(step))
    # Unless both the effect and its cause are on lines, a seen event may be one of them.
    uses_frames = bool(context.footage) and not told_claims[1:]
    return GraphScope(Span(start, max(ends)), told_claims, uses_frames)


def _prove_effect(context: SearchContext, query: Query) -> Job[tuple[Step, ...]]:
    """Return the proof of what an open why question takes for granted, if it holds."""
    if query.is_claim or query.options:
        return ()
    effect = build_presupposition(context, parse_question(context, query.text).main_clause)
    if not effect:
        return ()
    context = replace(context, span=query.span)
    search = ProofSearch(context, get_strategy(context.settings), SearchState())
    steps = yield from search.prove_goals([Goal(effect, depth=1, is_presupposed=True)])
    return tuple(step for step in steps if step.verdict.holds)
