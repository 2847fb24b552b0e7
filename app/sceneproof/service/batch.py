"""Answering the rows of a batch file, locally or on a cluster, and storing the results."""

import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from copy import copy
from functools import partial
from typing import Any, TypeAlias

from sceneproof.domain.causal import CausalGraph
from sceneproof.domain.clip import Clip
from sceneproof.domain.errors import InputError
from sceneproof.domain.explanation import Explanation
from sceneproof.domain.job import Progress
from sceneproof.domain.revisions import compute_digest
from sceneproof.domain.settings import Settings
from sceneproof.domain.source import LoadedClip
from sceneproof.service import cluster
from sceneproof.service.batch_file import EventsRow, InvalidRow, Row, get_clip_key
from sceneproof.service.causes import store_analysis
from sceneproof.service.runtime.engine import Engine
from sceneproof.service.runtime.scheduler import TaskPriority
from sceneproof.service.task import Task
from sceneproof.service.worker import jobs
from sceneproof.service.worker.rows import open_row
from sceneproof.service.workspace import Workspace

Answer: TypeAlias = Explanation | tuple[str, CausalGraph]  # A graph comes with its clip's id.


def answer_rows(
    workspace: Workspace,
    rows: Sequence[Row],
    settings: Settings,
    scheduler: str | None = None,
    notify: Callable[[str], object] = lambda _: None,
) -> Generator[Callable[[], Task[Answer]], None, None]:
    """Yield, for each of `rows`, a function that returns its task.

    `scheduler` is the address of a Dask scheduler, and `notify` is told of lost and excluded
    workers. Closing the generator disconnects from the cluster.
    """
    if scheduler is None:
        yield from (partial(_start_row, workspace, row, settings) for row in rows)
        return

    def answer_row(row: Row, engine: Engine) -> Answer:
        remote_workspace = copy(workspace)  # It shares the library.
        remote_workspace.engine = engine
        result: Answer = _start_row(remote_workspace, row, settings).result()
        return result

    with cluster.connect_to_cluster(scheduler, workspace.engine, settings, notify) as pool:
        futures = deque(
            pool.submit_rows((get_clip_key(row), partial(answer_row, row)) for row in rows)
        )
        progress = Progress("Working on the cluster")
        while futures:
            wait_for_result = partial(
                pool.wait_for_result, future=futures.popleft(), progress=progress
            )
            yield partial(
                workspace.engine.submit_task, TaskPriority.FILES, progress.message, wait_for_result
            )


def _start_row(workspace: Workspace, row: Row, settings: Settings) -> Task[Any]:
    if isinstance(row, InvalidRow):
        raise InputError(row.error)
    if isinstance(row, EventsRow):
        return _link_events(workspace, row)
    session = workspace.add(open_row(row), named=bool(row.subtitles or row.dialogue))
    return session.ask(row.query, settings=settings, verbatim=True)


def _link_events(workspace: Workspace, row: EventsRow) -> Task[tuple[str, CausalGraph]]:
    """Score the links of `row`, storing its events as a clip so that the graph can be exported."""
    duration = max((event.end for event in row.events), default=None)
    clip = Clip(
        compute_digest(row.events), f"Events of row {row.id}", duration=duration, revision="events"
    )

    def run_task(task: Task[tuple[str, CausalGraph]]) -> tuple[str, CausalGraph]:
        workspace.engine.ensure_installed(task)
        start_time = time.monotonic()
        graph, network = workspace.engine.run_job(task, jobs.link_events, row.events)
        handle = workspace.add(LoadedClip(clip)).handle
        store_analysis(handle, jobs.Snapshot(clip, Settings()), start_time, graph, network)
        return clip.id, graph

    return workspace.engine.submit_task(TaskPriority.ANALYSIS, "Linking events", run_task)
