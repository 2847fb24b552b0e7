"""A clip's events and the links between them."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sceneproof.domain import causal_paths
from sceneproof.domain.causal import CausalGraph, GraphScope, Link
from sceneproof.domain.explanation import ModelVersion
from sceneproof.domain.library import Topic
from sceneproof.domain.people import add_descriptions
from sceneproof.domain.records import Analysis
from sceneproof.domain.revisions import get_base_revision
from sceneproof.domain.settings import Settings
from sceneproof.service.corrections.graph import compute_pair_key
from sceneproof.service.library.handle import ClipHandle
from sceneproof.service.runtime.scheduler import TaskPriority
from sceneproof.service.task import Task
from sceneproof.service.worker import jobs
from sceneproof.store import graphs


class Causes:
    """The causal graph of one clip."""

    def __init__(self, handle: ClipHandle, get_settings: Callable[[], Settings]) -> None:
        self._handle, self._get_settings = handle, get_settings

    def graph(self) -> CausalGraph | None:
        """Return the corrected graph, or None before any analysis or added event."""
        return self._handle.get_view().graph

    def find(self, again: bool = False) -> Task[CausalGraph]:
        """Start the analysis, unless a whole graph of these lines is stored and not `again`."""

        def run_task(task: Task[CausalGraph]) -> CausalGraph:
            return ensure_causal_graph(self._handle, task, self._get_settings(), again)

        return self._handle.submit_task(
            TaskPriority.ANALYSIS, "Finding events and their causes", run_task
        )

    def explain(self, cause: str, effect: str) -> Task[Link]:
        """Score the link between the event ids `cause` and `effect`, and write its rationale."""
        handle = self._handle

        def run_task(task: Task[Link]) -> Link:
            view = handle.get_view()
            key = compute_pair_key(view.get_event(cause), view.get_event(effect))
            if (cached_link := view.links.get((cause, effect))) and cached_link.rationale:
                return cached_link
            assert view.graph
            handle.engine.ensure_installed(task)
            settings = Settings(prompts=self._get_settings().prompts)
            link = handle.engine.run_job(
                task, jobs.explain_link, settings, view.graph, cause, effect
            )
            handle.write_clip(
                Topic.GRAPH, lambda db: graphs.save_explained_link(db, handle.id, key, link)
            )
            return handle.get_view().links.get((cause, effect), link)

        return handle.submit_task(TaskPriority.DETAIL, "Explaining a link", run_task)

    def led_to(self, event: str, threshold: float | None = None) -> tuple[Link, ...]:
        """Return the links on all paths into `event` whose probability reaches `threshold`."""
        return causal_paths.find_upstream_links(self.graph() or CausalGraph(), event, threshold)

    def came_of(self, event: str, threshold: float | None = None) -> tuple[Link, ...]:
        """Return the links on all paths out of `event` whose probability reaches `threshold`."""
        return causal_paths.find_downstream_links(self.graph() or CausalGraph(), event, threshold)


def ensure_causal_graph(
    handle: ClipHandle,
    task: Task[Any],
    settings: Settings,
    again: bool = False,
    scope: GraphScope | None = None,
) -> CausalGraph:
    """Return the corrected graph, after a new analysis unless a whole one of these lines is stored.

    `again` forces the analysis, and `scope` limits it to that part of the clip.
    """
    with handle.engine.acquire_lock(task, f"causes {handle.id}", "Waiting for the causal graph"):
        view = handle.get_view()
        analysis = view.transcript.analysis
        provenance = analysis and analysis.provenance
        is_current = provenance and provenance.revision == view.clip.revision and not again
        stored_graph = analysis.graph if analysis and is_current else None
        if view.graph and stored_graph and not stored_graph.partial:
            return view.graph
        settings = Settings(prompts=settings.prompts)
        # The question's snapshot has found the people in its scope, and the others are not needed.
        snapshot = (
            handle.build_snapshot(settings) if scope else handle.prepare_snapshot(task, settings)
        )
        start_time = time.monotonic()
        result = (
            handle.engine.run_job(task, jobs.extend_causal_graph, snapshot, stored_graph, scope)
            if scope
            else handle.engine.run_job(task, jobs.build_causal_graph, snapshot)
        )
        return store_analysis(handle, snapshot, start_time, *result)


def store_analysis(
    handle: ClipHandle,
    snapshot: jobs.Snapshot,
    start_time: float,
    graph: CausalGraph,
    network: ModelVersion,
) -> CausalGraph:
    """Store `graph` with its provenance, and return it corrected.

    `start_time` is monotonic seconds.
    """
    events = (
        replace(event, text=add_descriptions(event.text, snapshot.people)) for event in graph.events
    )
    graph = replace(graph, events=tuple(events))
    analysis = Analysis(graph, handle.build_provenance(snapshot, start_time, network))
    transcript = get_base_revision(snapshot.clip.revision)
    handle.write_clip(
        Topic.GRAPH | Topic.EXPLANATIONS | Topic.EDITS,
        lambda db: graphs.save_analysis(db, handle.id, transcript, analysis),
    )
    return handle.library.get_view(handle.id, transcript).graph or graph
