"""Building a clip's causal graph."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from sceneproof.causality.context import AnalysisContext
from sceneproof.causality.events import EventExtractor, add_events
from sceneproof.causality.features import EventEncoding, encode_events
from sceneproof.causality.links import LinkScorer, generate_candidate_pairs
from sceneproof.causality.options import LINKS
from sceneproof.causality.rationale import format_default_rationale, write_rationale
from sceneproof.domain.causal import CausalGraph, Chapter, Event, GraphScope, Link
from sceneproof.domain.causal_paths import compute_event_weights
from sceneproof.domain.clip import Clip, Span
from sceneproof.domain.errors import InputError
from sceneproof.domain.job import Job, Progress
from sceneproof.inference.causal_protocol import CausalNetwork
from sceneproof.reasoning.model_context import ModelContext

_PARTIAL_REMARK = "Only the part that a question needed. Find events and causes for the whole clip."


def build_graph(context: AnalysisContext, network: CausalNetwork) -> Job[CausalGraph]:
    """Extract and link the clip's events by chapter. Progress carries the graph so far."""
    builder = _GraphBuilder(context, network)
    graph, spans = builder.create_graph(), (yield from builder.extractor.find_chapters())
    for index, span in enumerate(spans):
        event_count = len(graph.events)
        graph = yield from builder.add_scope(graph, GraphScope(span, (), uses_frames=True))
        if spans[1:] and (events := graph.events[event_count:]):
            graph = replace(graph, chapters=(*graph.chapters, _build_chapter(graph, span, events)))
        yield Progress("Finding events", index + 1, len(spans), graph=graph)
    remark = f"{_explain_missing_links(graph.events, graph.links)} {builder.exclusion}"
    return replace(graph, remark=remark.strip())


def extend_partial_graph(
    context: AnalysisContext, network: CausalNetwork, graph: CausalGraph | None, scope: GraphScope
) -> Job[CausalGraph]:
    """Return the partial `graph`, or a new one, with the events and links within `scope`."""
    builder = _GraphBuilder(context, network)
    graph = yield from builder.add_scope(graph or builder.create_graph(), scope)
    return replace(graph, partial=True, remark=_PARTIAL_REMARK)


class _GraphBuilder:
    """Adds spans of the clip to a graph. `exclusion` is why the dialogue is left out, if it is."""

    def __init__(self, context: AnalysisContext, network: CausalNetwork) -> None:
        clip = context.clip
        self._is_timed = context.index.footage is not None or any(line.span for line in clip.lines)
        self.exclusion = _explain_excluded_dialogue(clip, self._is_timed)
        if self.exclusion:
            context = replace(context, clip=replace(clip, lines=()))
        self._context, self._network = context, network
        self._encodings: dict[str, EventEncoding] = {}
        self.extractor = EventExtractor(context, self._is_timed)

    def create_graph(self) -> CausalGraph:
        revision = self._context.clip.revision
        return CausalGraph(threshold=LINKS.clip_threshold, revision=revision, timed=self._is_timed)

    def add_scope(self, graph: CausalGraph, scope: GraphScope) -> Job[CausalGraph]:
        known_ids = {event.id for event in graph.events}
        graph = yield from self.extractor.add_dialogue_events(graph, scope.span, scope.claims)
        if scope.uses_frames:
            seen_events = yield from self.extractor.extract_events_from_frames(scope.span)
            graph = add_events(graph, seen_events)
        yield Progress("Weighing causes", graph=graph)
        graph = yield from self._add_links(graph, known_ids)
        return (yield from self._add_rationales(graph, known_ids))

    def _add_links(self, graph: CausalGraph, known_ids: set[str]) -> Job[CausalGraph]:
        """Score the pairs that have a new event, unless the dialogue links the two."""
        events = graph.events
        new_events = [event for event in events if event.id not in self._encodings]
        new_encodings = encode_events(new_events, self._context.models.encoder)
        self._encodings.update(zip((event.id for event in new_events), new_encodings, strict=True))
        encodings = [self._encodings[event.id] for event in events]
        linked_ids = {frozenset((link.cause, link.effect)) for link in graph.links}
        first_index = next(
            (index for index, event in enumerate(events) if event.id not in known_ids), len(events)
        )
        pairs = [
            (cause, effect)
            for cause, effect in generate_candidate_pairs(encodings, first_index)
            if {events[cause].id, events[effect].id} not in linked_ids
            if _can_precede(events[cause], events[effect])
        ]
        scorer = LinkScorer(events, encodings, self._context, self._network)
        links = yield from scorer.score_pairs(pairs, graph.threshold, is_judged=True)
        return replace(graph, links=(*graph.links, *links))

    def _add_rationales(self, graph: CausalGraph, known_ids: set[str]) -> Job[CausalGraph]:
        """Explain the likeliest estimated links into new events."""
        events, links = {event.id: event for event in graph.events}, list(graph.links)
        indexes = [
            index
            for index, link in enumerate(links)
            if link.causal and not link.rationale and link.effect not in known_ids
        ]
        indexes.sort(key=lambda index: -links[index].probability)
        for index in indexes[: LINKS.eager_rationale_count]:
            yield Progress("Writing rationales", graph=replace(graph, links=tuple(links)))
            link = links[index]
            rationale = write_rationale(
                events[link.cause], events[link.effect], link, self._context, graph.timed
            )
            links[index] = replace(link, rationale=rationale)
        return replace(graph, links=tuple(links))


def link_events(
    events: Sequence[Event], context: ModelContext, network: CausalNetwork
) -> Job[CausalGraph]:
    """Return a graph with a link for every pair of `events`, in the given order."""
    if len(events) > LINKS.max_input_events:
        raise InputError(f"There are {len(events)} events; the limit is {LINKS.max_input_events}.")
    scorer = LinkScorer(events, encode_events(events, context.models.encoder), context, network)
    pairs = list(combinations(range(len(events)), 2))
    links = [
        replace(link, rationale=format_default_rationale(events[cause], events[effect], link))
        if link.causal
        else link
        for link, (cause, effect) in zip(
            (yield from scorer.score_pairs(pairs, LINKS.threshold)), pairs, strict=True
        )
    ]
    return CausalGraph(
        tuple(events), tuple(links), LINKS.threshold, _explain_missing_links(events, links)
    )


def explain_link(
    graph: CausalGraph, cause: str, effect: str, context: ModelContext, network: CausalNetwork
) -> Job[Link]:
    """Return the link between the event ids `cause` and `effect`, scored and with a rationale."""
    indexes = {event.id: index for index, event in enumerate(graph.events)}
    if cause == effect or not indexes.keys() >= {cause, effect}:
        raise InputError(
            f"A link needs two different events of this graph; got {cause!r} and {effect!r}."
        )
    cause_index, effect_index = indexes[cause], indexes[effect]
    link = next(
        (link for link in graph.links if (link.cause, link.effect) == (cause, effect)), None
    )
    if link is None and cause_index < effect_index:
        encodings = encode_events(graph.events[: effect_index + 1], context.models.encoder)
        scorer = LinkScorer(graph.events, encodings, context, network)
        (link,) = yield from scorer.score_pairs(
            [(cause_index, effect_index)], graph.threshold, is_judged=True
        )
    link = link or Link(cause, effect, probability=0.0, causal=False)
    if link.rationale:
        return link
    yield Progress("Writing the rationale")
    return replace(
        link,
        rationale=write_rationale(
            graph.events[cause_index], graph.events[effect_index], link, context, graph.timed
        ),
    )


def _can_precede(cause: Event, effect: Event) -> bool:
    """Return whether `cause`, which is listed first, may have happened before `effect`."""
    if not (cause.lines and effect.lines and cause.proof and effect.proof):
        return cause.start < effect.start
    # The order of telling is not the order of events, so only a stated link has a told effect.
    return not effect.proof.told


def _build_chapter(graph: CausalGraph, span: Span, events: Sequence[Event]) -> Chapter:
    event_weights = compute_event_weights(graph)
    return Chapter(
        span.start, span.end, max(events, key=lambda event: event_weights[event.id]).text
    )


def _explain_excluded_dialogue(clip: Clip, is_timed: bool) -> str:
    if clip.language not in (None, "English"):
        return f"The dialogue was left out: it is in {clip.language}, and the models read English."
    if is_timed and clip.lines and not any(line.span for line in clip.lines):
        return "The dialogue was left out: it has no times to place it among the frames."
    return ""


def _explain_missing_links(events: Sequence[Event], links: Sequence[Link]) -> str:
    if not events:
        return "No event was found that passed its checks, so there is nothing to link."
    if len(events) == 1:
        return "Only one event was found, and a link needs two."
    if not any(link.causal for link in links):
        return f"None of the {len(events)} events seems to cause another."
    return ""
