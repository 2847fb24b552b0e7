"""Selects the part of an export bundle that one file shows, and holds the media read for it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from sceneproof.domain.causal import CausalGraph, Event, Link
from sceneproof.domain.causal_paths import filter_causal_links
from sceneproof.domain.clip import Span
from sceneproof.domain.codes import Codebook
from sceneproof.domain.errors import InputError
from sceneproof.domain.explanation import Explanation
from sceneproof.domain.export_bundle import Dossier, FigureKind
from sceneproof.domain.proof import Evidence

_MAX_UNFILTERED_EVENTS = 40  # A larger graph would obscure a single explanation.


@dataclass(frozen=True, slots=True)
class Still:
    """A JPEG-encoded frame with its size in pixels."""

    jpeg: bytes
    width: int
    height: int


@dataclass(slots=True)
class ExportContents:
    """The input of every renderer."""

    bundle: Dossier
    output: Path
    explanations: tuple[Explanation, ...]
    graph: CausalGraph
    video: Path | None = None  # Set only if the file exists and still matches the clip.
    sha256: str | None = None
    stills: dict[float, Still] = field(default_factory=dict)
    excerpts: dict[Span, bytes] = field(default_factory=dict)  # MP4 files.

    @property
    def recording_name(self) -> str | None:
        """The recording's file name as the export may show it."""
        video = self.bundle.clip.video
        return self.bundle.recording_name or (video.name if video else None)

    @property
    def aspect(self) -> float:
        """The width-to-height ratio of the stills, or 16:9 if there are none."""
        return next((still.width / still.height for still in self.stills.values()), 16 / 9)

    @property
    def cited(self) -> list[Evidence]:
        """The evidence that the best candidates cite from this clip."""
        proofs = (explanation.outcome.proof for explanation in self.explanations)
        return [
            evidence for proof in proofs for evidence in proof.all_evidence if not evidence.clip
        ]

    @property
    def codebook(self) -> Codebook:
        """The bundle's codes as a hierarchy."""
        return Codebook(self.bundle.codes)

    @property
    def events(self) -> dict[str, tuple[int, Event]]:
        """Each event with its 1-based number in this file, by event ID."""
        return {event.id: (number, event) for number, event in enumerate(self.graph.events, 1)}

    @property
    def links(self) -> tuple[Link, ...]:
        """The causal links, followed by those that the user rejected."""
        rejected_links = (link for link in self.graph.links if link.by_user and not link.causal)
        return (*filter_causal_links(self.graph), *rejected_links)


def select_all_contents(bundle: Dossier, output: Path) -> ExportContents:
    """Return all of `bundle` for `output`. With one explanation, a large graph is filtered."""
    if not bundle.whole_clip:  # Sharing one proof must not disclose the user's codes and memos.
        bundle = replace(bundle, codes=(), codings=())
    contents = ExportContents(bundle, output, bundle.explanations, bundle.graph or CausalGraph())
    event_ids = {event.id for event in contents.graph.events}
    if not bundle.whole_clip and len(event_ids) > _MAX_UNFILTERED_EVENTS:
        event_ids = _find_related_events(contents.graph, contents.cited)
    contents.graph = _filter_graph(contents.graph, event_ids)
    return contents


def select_figure_contents(
    bundle: Dossier, output: Path, figure: FigureKind | None
) -> ExportContents:
    """Return the proof trees or the graph of `bundle`, as `figure` selects.

    The default is an explanation's tree, or a clip's graph.
    """
    graph = bundle.graph or CausalGraph()
    if figure is FigureKind.GRAPH or (figure is None and bundle.whole_clip and graph.events):
        if not graph.events:
            reason = graph.remark or "Find its causes first."
            raise InputError(f"{output}: the clip has no causal graph to draw. {reason}")
        return ExportContents(
            bundle, output, (), _filter_graph(graph, {event.id for event in graph.events})
        )
    if not bundle.explanations:
        raise InputError(
            f"{output}: there is nothing to draw. Ask a question about the clip first."
        )
    return ExportContents(bundle, output, bundle.explanations, CausalGraph())


def _find_related_events(graph: CausalGraph, cited_evidence: list[Evidence]) -> set[str]:
    """Return the IDs of the events that `cited_evidence` overlaps, and of their direct causes and
    effects.
    """
    event_ids = {event_id for evidence in cited_evidence for event_id in evidence.link or ()}
    quoted_lines = {evidence.line for evidence in cited_evidence}
    event_ids |= {event.id for event in graph.events if quoted_lines.intersection(event.lines)}
    spans = [
        span
        for evidence in cited_evidence
        if not evidence.link and (span := get_evidence_span(evidence))
    ]
    event_ids |= {
        event.id for event in graph.events if any(map(Span(event.start, event.end).overlaps, spans))
    }
    pairs = ({link.cause, link.effect} for link in filter_causal_links(graph))
    return event_ids.union(*(pair for pair in pairs if pair & event_ids))


def _filter_graph(graph: CausalGraph, event_ids: set[str]) -> CausalGraph:
    events = tuple(event for event in graph.events if event.id in event_ids)
    existing_ids = {event.id for event in events}
    links = tuple(link for link in graph.links if {link.cause, link.effect} <= existing_ids)
    return replace(graph, events=events, links=links)


def get_evidence_span(evidence: Evidence) -> Span | None:
    """Return the ordered span of `evidence`, or None if it is untimed or from another clip."""
    if evidence.clip or evidence.start is None or evidence.end is None:
        return None
    return Span(min(evidence.start, evidence.end), max(evidence.start, evidence.end))
