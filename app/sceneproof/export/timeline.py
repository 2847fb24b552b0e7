"""Computes positions on the HTML report's timeline, in percent of its width."""

from sceneproof.domain.clip import Span, format_timecode
from sceneproof.drawing.interval_layout import assign_lanes
from sceneproof.export.export_data import ExportContents

_TICK_INTERVALS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
_MAX_TICK_COUNT = 9


class Timeline:
    """The time axis of one clip, with its dialogue spans and event lanes."""

    def __init__(self, contents: ExportContents) -> None:
        clip = contents.bundle.clip
        self.dialogue = [line.span for line in clip.lines if line.span]
        events = contents.graph.events if contents.graph.timed else ()
        spans = [Span(event.start, event.end) for event in events]
        self.duration = clip.duration or max(
            (span.end for span in (*self.dialogue, *spans)), default=0
        )
        self.lanes = assign_lanes(spans)

    def get_offset(self, time: float) -> float:
        """Return the position of `time` (seconds) in percent of the width."""
        return round(min(max(time / self.duration, 0), 1) * 100, 3)

    def get_width(self, span: Span) -> float:
        """Return the length of `span` in percent of the width."""
        return round(self.get_offset(span.end) - self.get_offset(span.start), 3)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The position in percent and the label of each tick."""
        min_interval = self.duration / _MAX_TICK_COUNT
        interval = next(
            (interval for interval in _TICK_INTERVALS if interval >= min_interval),
            int(min_interval),
        )
        return [
            (self.get_offset(seconds), format_timecode(seconds))
            for seconds in range(0, int(self.duration * 0.96) + 1, interval)
        ]
