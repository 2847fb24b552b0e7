"""Running one query on each clip of a collection separately."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sceneproof.domain.collection import Member, Members, Row
from sceneproof.domain.errors import SceneproofError
from sceneproof.domain.explanation import Explanation, Query
from sceneproof.domain.job import Progress
from sceneproof.domain.settings import Settings
from sceneproof.service.session import ClipSession
from sceneproof.service.task import Task
from sceneproof.service.worker import jobs
from sceneproof.store.database import LibraryError

_POLL_INTERVAL_SECONDS = 0.1


def generate_rows(
    task: Task[Any],
    members: Members,
    get_session: Callable[[str], ClipSession],
    query: Query,
    settings: Settings,
) -> Iterator[Row]:
    """Yield a row for each failure of `members`, and one with the answer to `query` for each clip.

    Each query is a separate task, so an interactive question waits for one clip at most.
    """
    yield from (Row(None, failure.title, error=failure.error) for failure in members.failures)
    for index, member in enumerate(members.clips):
        task.raise_if_cancelled()
        task.report_progress(Progress(f"Asking {member.title}", index, len(members.clips)))
        yield _compute_row(task, member, get_session, query, settings)


def _compute_row(
    task: Task[Any],
    member: Member,
    get_session: Callable[[str], ClipSession],
    query: Query,
    settings: Settings,
) -> Row:
    try:
        session = get_session(member.id)
        explanation = _find_stored_explanation(session, query, settings) or _wait_for_result(
            task, session.ask(query, settings=settings, verbatim=True)
        )
    except LibraryError:
        raise
    except (SceneproofError, RuntimeError) as error:  # The latter is a bug in the worker.
        task.raise_if_cancelled()
        return Row(member.id, member.title, error=str(error))
    return Row(member.id, member.title, explanation)


def _find_stored_explanation(
    session: ClipSession, query: Query, settings: Settings
) -> Explanation | None:
    """Return a stored explanation of `query` with the same models, settings and dialogue, if
    any.
    """
    matching = [
        explanation
        for explanation in session.explanations()
        if explanation.outcome.query == query and not explanation.stale
    ]
    if not matching:
        return None
    current_provenance = session.handle.build_provenance(jobs.Snapshot(session.clip, settings), 0)
    stored_provenance = matching[0].provenance
    return (
        matching[0]
        if replace(
            current_provenance, created=stored_provenance.created, seconds=stored_provenance.seconds
        )
        == stored_provenance
        else None
    )


def _wait_for_result(task: Task[Any], question: Task[Explanation]) -> Explanation:
    while True:
        if task.is_cancel_requested:
            question.cancel()
        with suppress(TimeoutError):
            return question.result(_POLL_INTERVAL_SECONDS)
