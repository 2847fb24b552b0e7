"""The state of one collection: its clips, its running tasks and its table of answers."""

from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

from sceneproof.domain.collection import Findings, Members, Row
from sceneproof.domain.explanation import Query
from sceneproof.domain.proof import Verdict
from sceneproof.service.collections.collection import Collection
from sceneproof.service.task import Task
from sceneproof.ui.collections.table import AnswerModel
from sceneproof.ui.context import UiContext
from sceneproof.ui.controls import format_count

T = TypeVar("T")


class CollectionState(QObject):
    """Runs queries on a collection, and keeps their results while the page shows another."""

    changed = Signal()
    query_finished = Signal(Findings)
    query_aborted = Signal(Query)  # The query failed or was cancelled.

    def __init__(self, parent: QObject, context: UiContext, collection: Collection) -> None:
        super().__init__(parent)
        self._context, self.collection = context, collection
        self.answers = AnswerModel(self)
        self.query: Query | None = None  # The query that the table answers.
        self.last_explanation_id: str | None = None
        self.is_loaded = False
        self._skipped_names: list[str] = []
        self.tasks: list[Task[Any]] = []
        self._table_task: Task[tuple[Row, ...]] | None = None
        self._load_task: Task[Members] | None = None
        context.clip_state.explanations_changed.connect(self._sync_corrected_row)

    @property
    def clip_count(self) -> int:
        """The number of clips that could be opened."""
        return sum(row.clip is not None for row in self.answers.rows)

    @property
    def verdict_summary(self) -> str:
        """One line that counts the table's verdicts, remaining rows and failures."""
        rows = self.answers.rows
        verdicts = Counter(row.explanation.outcome.proof.verdict for row in rows if row.explanation)
        counts = [f"{verdicts[verdict]} {verdict}" for verdict in Verdict if verdicts[verdict]]
        failed_count = sum(row.error is not None for row in rows)
        if remaining_count := len(rows) - failed_count - verdicts.total():
            counts.append(
                f"{remaining_count} to go"
                if self._table_task in self.tasks
                else f"{remaining_count} not asked"
            )
        return " · ".join(counts + [f"{failed_count} failed"] * bool(failed_count))

    @property
    def description(self) -> str:
        """One line with the clip and failure counts, the skipped files and the directory's path."""
        unreadable_count = len(self.answers.rows) - self.clip_count
        parts = [format_count(self.clip_count, "clip")] * self.is_loaded
        parts += [f"{format_count(unreadable_count, 'file')} could not be read"] * bool(
            unreadable_count
        )
        parts += [f"Skipped: {', '.join(self._skipped_names)}"] * bool(self._skipped_names)
        return " · ".join(parts + [self.collection.source] * self.collection.is_folder)

    def reload_clips(self) -> None:
        """Reload the collection's clips. Clips that remain keep their answers."""

        def show_members(members: Members) -> None:
            rows = [Row(None, failure.title, error=failure.error) for failure in members.failures]
            rows += (
                self.answers.find_row(clip.id) or Row(clip.id, clip.title) for clip in members.clips
            )
            self.answers.set_rows(rows)
            self.is_loaded = True
            self._skipped_names = [entry.title for entry in members.skipped]

        if self._load_task not in self.tasks or not self.collection.is_folder:
            self._load_task = self.collection.open()
            self._observe_task(self._load_task, show_members)

    def submit_query(self, query: Query, after: str | None = None, verbatim: bool = False) -> None:
        """Run `query` across all clips for one answer.

        References are resolved against the explanation with the id `after`, unless `verbatim` is
        true.
        """

        def emit_findings(findings: Findings) -> None:
            self.last_explanation_id = findings.explanation.id
            self.query_finished.emit(findings)

        task = self.collection.ask(query, after=after, verbatim=verbatim)
        self._observe_task(task, emit_findings, lambda: self.query_aborted.emit(query))

    def submit_query_per_clip(self, query: Query) -> None:
        """Run `query` on each clip separately, and fill in the table as the answers arrive."""

        def update_row(row: Row) -> None:
            if self._table_task is task:
                self.answers.update_row(row)
                self.changed.emit()

        def emit_aborted() -> None:
            if self._table_task is task:  # The restored query resumes with one click.
                self.query_aborted.emit(query)

        if self._table_task:
            self._table_task.cancel()
        post_callback = self._context.task_bridge.post_callback
        self.query = query
        self.answers.set_rows(
            Row(old_row.clip, old_row.title) if old_row.clip else old_row
            for old_row in self.answers.rows
        )
        self._table_task = task = self.collection.ask_each(
            query, on_row=lambda row: post_callback(lambda: update_row(row))
        )
        self._observe_task(task, on_failure=emit_aborted)

    def cancel_tasks(self) -> None:
        """Cancel all running tasks of this collection."""
        for task in self.tasks:
            task.cancel()

    def _observe_task(
        self,
        task: Task[T],
        on_success: Callable[[T], object] = lambda _: None,
        on_failure: Callable[[], object] = lambda: None,
    ) -> None:
        def handle_completion(*result: T) -> None:
            self.tasks.remove(task)
            if result:
                on_success(*result)
            else:
                on_failure()
            self.changed.emit()

        self.tasks.append(task)
        self._context.task_bridge.observe_task(
            task, handle_completion, on_failure=handle_completion
        )
        self.changed.emit()

    def _sync_corrected_row(self) -> None:
        clip_state = self._context.clip_state
        if (row := self.answers.find_row(clip_state.clip.id)) and row.explanation:
            self.answers.update_row(
                Row(row.clip, row.title, clip_state.find_explanation(row.explanation.id))
            )
            self.changed.emit()
