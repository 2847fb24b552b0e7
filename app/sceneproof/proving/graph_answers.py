"""The answer to a why question that comes from the causal graph."""

from dataclasses import replace

from sceneproof.domain import causal_paths
from sceneproof.domain.causal import CausalGraph, Event
from sceneproof.domain.proof import Evidence, EvidenceKind, Relation, Step, Verdict
from sceneproof.proving.context import SearchContext
from sceneproof.proving.options import GRAPH
from sceneproof.proving.proposals import build_no_answer_step
from sceneproof.proving.relations import join_children
from sceneproof.proving.sources.links import build_link_evidence
from sceneproof.reasoning.decomposition import join_clauses
from sceneproof.reasoning.questions import Question, build_hypotheses


def find_cause(context: SearchContext, question: Question) -> tuple[str, Step]:
    """Return the likeliest cause of the event in a why `question` with its chain, or not found."""
    if (graph := context.graph) and graph.events:
        (statement,) = build_hypotheses(context, question.main_clause, ["for some reason"])
        effect = statement.removesuffix(" for some reason.")
        cosines = context.passages.compute_similarities(
            effect, [event.claim for event in graph.events]
        )
        for cosine, event in sorted(
            zip(cosines, graph.events, strict=True), key=lambda pair: -pair[0]
        )[:3]:
            if (
                cosine > GRAPH.min_event_cosine
                and context.verifier.score_entailment(event.claim, effect)
                > GRAPH.min_event_entailment
            ):
                tree = _build_cause_tree(graph, event, GRAPH.max_chain_length)
                if tree.relation is Relation.BECAUSE and tree.verdict.holds:
                    return tree.children[1].leaves[0].claim, tree
    return "", build_no_answer_step(context, question.text, "No cause of it was found.")


def _build_cause_tree(graph: CausalGraph, event: Event, depth: int) -> Step:
    effect = get_event_proof(graph, event)
    links = [link for link in causal_paths.filter_causal_links(graph) if link.effect == event.id]
    if not links or not depth:
        return effect
    strongest_link = max(links, key=lambda link: (link.by_user, link.stated, link.probability))
    evidence, assumptions = build_link_evidence(graph, strongest_link)
    cause_event = next(
        graph_event for graph_event in graph.events if graph_event.id == strongest_link.cause
    )
    for cause_depth in (depth - 1, 0):
        cause = _build_cause_tree(graph, cause_event, cause_depth)
        claim = join_clauses(effect.claim, "because", cause.leaves[0].claim)
        step = Step(claim, assumes=assumptions, relation=Relation.BECAUSE, evidence=(evidence,))
        if (step := join_children(replace(step, children=(effect, cause)))).verdict.holds:
            return step
    return effect


def get_event_proof(graph: CausalGraph, event: Event) -> Step:
    """Return the proof of `event`. A user's event is its own evidence."""
    if event.proof:
        return event.proof
    if not event.by_user:
        return Step(event.text, rationale="This event has no proof. Find the causes again.")
    evidence = Evidence(EvidenceKind.LINE, None, None, event.text, by_user=True)
    if graph.timed:
        kind = EvidenceKind.LINE if event.frame_time is None else EvidenceKind.FRAME
        evidence = replace(
            evidence, kind=kind, start=event.start, end=event.end, frame=event.frame_time
        )
    return Step(event.text, Verdict.SUPPORTED, 1.0, evidence=(evidence,), by_user=True)
