"""Collapses chapters of a causal graph into single events."""

from collections.abc import Collection
from dataclasses import replace

from sceneproof.domain.causal import CausalGraph, Event, Link

_CHAPTER_ID_PREFIX = "chapter-"


def find_chapter_index(graph: CausalGraph, event: Event) -> int | None:
    """Return the index of the chapter of `graph` in which `event` starts, or None."""
    indexes = (
        index
        for index, chapter in enumerate(graph.chapters)
        if chapter.start <= event.start < chapter.end
    )
    return next(indexes, None)


def is_chapter(event_id: str) -> bool:
    """Return whether `event_id` identifies a collapsed chapter."""
    return event_id.startswith(_CHAPTER_ID_PREFIX)


def collapse_chapters(graph: CausalGraph, chapter_indexes: Collection[int]) -> CausalGraph:
    """Replace the events of each chapter in `chapter_indexes` with one event.

    Of the links that then share both endpoints, only the strongest is kept.
    """
    if not chapter_indexes:
        return graph
    events: dict[str, Event] = {}
    representative_ids = {}
    for event in graph.events:
        representative = event
        if (index := find_chapter_index(graph, event)) is not None and index in chapter_indexes:
            chapter = graph.chapters[index]
            text = f"Chapter {index + 1}: {chapter.title}"
            representative = Event(
                f"{_CHAPTER_ID_PREFIX}{index}", chapter.start, chapter.end, text, event.frame_time
            )
        representative_ids[event.id] = events.setdefault(representative.id, representative).id
    links: dict[tuple[str, str], Link] = {}
    for link in sorted(graph.links, key=lambda link: (link.causal, link.probability)):
        cause, effect = representative_ids[link.cause], representative_ids[link.effect]
        if cause != effect:
            links[cause, effect] = replace(link, cause=cause, effect=effect)
    return replace(graph, events=tuple(events.values()), links=tuple(links.values()))
