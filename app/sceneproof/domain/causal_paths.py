"""Graph traversals over causal links: ancestors, descendants and the most probable path."""

from collections import defaultdict
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count

from sceneproof.domain.causal import CausalGraph, Link


def filter_causal_links(graph: CausalGraph, threshold: float | None = None) -> tuple[Link, ...]:
    """Return the links of `graph` that count as causal.

    `threshold` replaces the graph's own for estimated links, and never affects a link that the user
    or the dialogue set.
    """
    return tuple(
        link
        for link in graph.links
        if (
            link.causal
            if threshold is None or not link.is_estimated
            else link.probability >= threshold
        )
    )


def find_upstream_links(
    graph: CausalGraph, event: str, threshold: float | None = None
) -> tuple[Link, ...]:
    """Return the links at `threshold` on all paths into `event`, nearest first."""
    return _traverse_links(
        filter_causal_links(graph, threshold), event, lambda link: (link.effect, link.cause)
    )


def find_downstream_links(
    graph: CausalGraph, event: str, threshold: float | None = None
) -> tuple[Link, ...]:
    """Return the links at `threshold` on all paths out of `event`, nearest first."""
    return _traverse_links(
        filter_causal_links(graph, threshold), event, lambda link: (link.cause, link.effect)
    )


def find_most_probable_path(
    graph: CausalGraph, cause: str, effect: str, threshold: float | None = None
) -> tuple[Link, ...]:
    """Return the path from `cause` to `effect` with the largest probability product, or `()`."""
    outgoing_links = defaultdict(list)
    for link in filter_causal_links(graph, threshold):
        outgoing_links[link.cause].append(link)
    tie_breaker = count()
    frontier: list[tuple[float, int, str, tuple[Link, ...]]] = [
        (-1.0, next(tie_breaker), cause, ())
    ]
    while frontier:
        cost, _, event, path_links = heappop(frontier)
        if event == effect:
            return path_links
        for link in outgoing_links.pop(event, ()):
            probability = link.probability if link.is_estimated else 1.0
            heappush(
                frontier, (cost * probability, next(tie_breaker), link.effect, (*path_links, link))
            )
    return ()


def compute_event_weights(graph: CausalGraph) -> dict[str, float]:
    """Return each event's importance by id: its links' probabilities plus a text-length term."""
    event_weights = {
        event.id: min(len(event.text), 80) / 200 + event.by_user for event in graph.events
    }
    for link in filter_causal_links(graph):
        for event_id in (link.cause, link.effect):
            event_weights[event_id] += link.probability if link.is_estimated else 1.0
    return event_weights


def _traverse_links(
    links: tuple[Link, ...], start_id: str, get_endpoints: Callable[[Link], tuple[str, str]]
) -> tuple[Link, ...]:
    outgoing_links = defaultdict(list)
    for link in sorted(links, key=lambda link: -link.probability):
        outgoing_links[get_endpoints(link)[0]].append(link)
    # `pop` visits each event once, so the traversal also ends on a cycle that a user's link
    # creates.
    visited_links = outgoing_links.pop(start_id, [])
    for link in visited_links:
        visited_links.extend(outgoing_links.pop(get_endpoints(link)[1], ()))
    return tuple(visited_links)
