"""Extracting a clip's events from its frames and its dialogue (iReason's section 4.1)."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from sceneproof.causality.context import AnalysisContext
from sceneproof.causality.described_events import extract_described_events
from sceneproof.causality.dialogue_events import BeatExtractor, list_timed_turns, split_beats
from sceneproof.causality.event_merging import merge_seen_events
from sceneproof.causality.options import SEGMENTATION
from sceneproof.causality.segmentation import select_segments, split_chapters, split_segments
from sceneproof.causality.state_events import extract_state_events
from sceneproof.causality.visual_events import extract_visual_events, filter_unexplained
from sceneproof.domain.causal import CausalGraph, Event, compute_event_id
from sceneproof.domain.clip import Span
from sceneproof.domain.job import Job
from sceneproof.indexing.frames import FrameEmbeddings


def add_events(graph: CausalGraph, events: Iterable[Event]) -> CausalGraph:
    """Return `graph` with those of `events` that it does not have at an overlapping time."""
    all_events = list(graph.events)
    for event in events:
        if not any(
            other.id == event.id
            or (other.claim == event.claim and other.start < event.end and event.start < other.end)
            for other in all_events
        ):
            all_events.append(event)
    return replace(graph, events=tuple(sorted(all_events, key=lambda item: (item.start, item.end))))


class EventExtractor:
    """Extracts events by chapter. Unless `is_timed`, a span is a range of line indexes."""

    def __init__(self, context: AnalysisContext, is_timed: bool) -> None:
        self._context, self._is_timed, clip = context, is_timed, context.clip
        self._turns = list_timed_turns(clip, context.prover.turns if clip.lines else (), is_timed)
        self._duration = max([clip.duration or 0, *(item.span.end for item in self._turns)])

    def find_chapters(self) -> Job[list[Span]]:
        """Return the chapters: by the frames of a long video, and otherwise by the dialogue."""
        if self._duration > SEGMENTATION.max_scene_seconds and (
            embeddings := (yield from self._embed_frames(None))
        ):
            starts = [sample.span.start for sample in embeddings.samples]
            return split_chapters(self._duration, starts, embeddings.vectors)
        if not self._turns:
            return [Span(0, self._duration)]
        scale, lines = (
            1 if self._is_timed else SEGMENTATION.seconds_per_line,
            self._context.index.lines,
        )
        turns = sorted(self._turns, key=lambda item: item.span.start)
        yield from lines.build(texts := [item.turn.text for item in turns])
        times = [item.span.start * scale for item in turns]
        chapters = split_chapters(self._duration * scale, times, lines.embed_texts(texts))
        return [Span(chapter.start / scale, chapter.end / scale) for chapter in chapters]

    def add_dialogue_events(
        self, graph: CausalGraph, span: Span, claims: Sequence[str] = ()
    ) -> Job[CausalGraph]:
        """Return `graph` with the events and stated links of the turns that start within `span`.

        `claims` are tried as events too. Progress carries the graph after each new event.
        """
        turns = [item for item in self._turns if span.start <= item.span.start < span.end]
        for beat in split_beats(turns):
            extractor, event_count = BeatExtractor(self._context, beat, graph.events), 0
            for progress in extractor.extract_events(claims):
                if new_events := extractor.events[event_count:]:
                    graph = add_events(graph, map(self._complete_event, new_events))
                    progress, event_count = replace(progress, graph=graph), len(extractor.events)
                yield progress
            event_ids = {event.id for event in graph.events}
            links = {(link.cause, link.effect): link for link in (*graph.links, *extractor.links)}
            graph = replace(
                graph, links=tuple(link for pair, link in links.items() if event_ids >= set(pair))
            )
        return graph

    def extract_events_from_frames(self, chapter: Span) -> Job[list[Event]]:
        """Return the events that the frames within `chapter` show."""
        context = self._context
        if not (video_source := context.index.footage):
            return []
        state_events = yield from extract_state_events(context, chapter)
        cue_times = yield from video_source.find_cues()
        if context.models.capable:
            segments = split_segments((yield from video_source.get_index()).keyframes, chapter)
            events = yield from extract_described_events(context, segments, cue_times)
        else:
            embeddings = yield from self._embed_frames(chapter)
            assert embeddings
            segments = select_segments(embeddings, chapter, cue_times)
            segments = filter_unexplained(segments, state_events)
            events = yield from extract_visual_events(context, segments, state_events)
        return list(map(self._complete_event, merge_seen_events(context, state_events, events)))

    def _embed_frames(self, span: Span | None) -> Job[FrameEmbeddings | None]:
        index = self._context.index
        if index.frames:
            return (yield from index.frames.build(span))
        if not index.footage:
            return None
        keyframes = (yield from index.footage.get_index()).keyframes
        return FrameEmbeddings(keyframes, np.zeros((len(keyframes), 0), np.float32), len(keyframes))

    def _complete_event(self, event: Event) -> Event:
        """Add the id, and the canonical frame with its objects."""
        event_id = compute_event_id(event.start, event.text)
        event = replace(event, id=event_id, start=float(event.start), end=float(event.end))
        if not (video_source := self._context.index.footage):
            return event
        if event.frame_time is None:  # Detected objects are not informative for dialogue events.
            return replace(
                event, frame_time=video_source.get_picture((event.start + event.end) / 2).time
            )
        if event.objects:  # An event from the states has its person's box.
            return event
        objects = self._context.models.detector.detect(video_source.get_picture(event.frame_time))
        return replace(event, objects=tuple(objects))
