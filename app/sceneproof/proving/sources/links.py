"""Evidence for a *because*: a path of links in the causal graph."""

import math
from collections.abc import Sequence

from sceneproof.domain import causal_paths
from sceneproof.domain.causal import CausalGraph, Event, Link
from sceneproof.domain.clip import Span
from sceneproof.domain.proof import Assumption, Evidence, EvidenceKind, Relation, Step
from sceneproof.proving.context import SearchContext
from sceneproof.proving.goal import Goal, GoalResult, SearchState, StageOutput
from sceneproof.proving.options import GRAPH
from sceneproof.proving.tree import find_unverified_relations


def verify_relations(
    context: SearchContext, goals: Sequence[Goal], state: SearchState
) -> StageOutput:
    """Yield the likeliest causal path for each *because* among `goals` whose parts hold."""
    for expansion, (effect, cause) in find_unverified_relations(state, goals):
        is_reason = expansion.relation is Relation.BECAUSE
        if is_reason and (step := find_link_step(context, cause, effect)):
            yield GoalResult(expansion.goal, step, is_relation=True)


def find_link_step(context: SearchContext, cause: Step, effect: Step) -> Step | None:
    """Return a step with the evidence and assumptions of the likeliest path, or None."""
    if not ((graph := context.graph) and (path := _find_path(context, graph, cause, effect))):
        return None
    evidence, assumptions = zip(*(build_link_evidence(graph, link) for link in path), strict=True)
    return Step("", evidence=evidence, assumes=sum(assumptions, ()))


def build_link_evidence(graph: CausalGraph, link: Link) -> tuple[Evidence, tuple[Assumption, ...]]:
    """Return `link` as evidence, with an assumption unless the user or the dialogue confirms it."""
    event_ids = (link.cause, link.effect)
    cause, effect = (
        next(event for event in graph.events if event.id == event_id) for event_id in event_ids
    )
    text = f"“{cause.text}” led to “{effect.text}”"
    evidence = Evidence(
        EvidenceKind.LINK,
        min(cause.start, effect.start) if graph.timed else None,
        max(cause.end, effect.end) if graph.timed else None,
        f"{text}. {link.rationale}" if link.stated else text,
        revision=graph.revision,
        link=event_ids,
        by_user=link.by_user,
        stated=link.stated,
    )
    assumption = Assumption(f"{text}, as the model estimates.", link=event_ids)
    return evidence, (assumption,) if link.is_estimated else ()


def _find_path(
    context: SearchContext, graph: CausalGraph, cause: Step, effect: Step
) -> Sequence[Link]:
    paths = [
        causal_paths.find_most_probable_path(graph, start.id, end.id)
        for start in _match_events(context, graph, cause)
        for end in _match_events(context, graph, effect)
        if start is not end
    ]
    return max(
        paths,
        key=lambda path: bool(path) * math.prod(link.probability for link in path),
        default=(),
    )


def _match_events(context: SearchContext, graph: CausalGraph, step: Step) -> list[Event]:
    """Return the events that overlap the evidence of `step` and are similar to its claim."""
    spans = [
        Span(item.start, item.end)
        for item in step.all_evidence
        if item.start is not None and item.end is not None
    ]
    lines = {item.line for item in step.all_evidence}
    events = [
        event
        for event in graph.events
        if lines.intersection(event.lines)
        or any(span.overlaps(Span(event.start, event.end), -0.01) for span in spans)
    ]
    cosines = context.passages.compute_similarities(step.claim, [event.text for event in events])
    return [
        event
        for event, cosine in zip(events, cosines, strict=True)
        if cosine > GRAPH.min_event_cosine
    ]
