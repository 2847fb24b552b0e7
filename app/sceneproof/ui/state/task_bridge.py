"""Delivers the service's task results and change notifications to the GUI thread."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from sceneproof.domain.errors import SceneproofError
from sceneproof.domain.job import Progress
from sceneproof.domain.library import Change
from sceneproof.service.task import Cancelled, Task
from sceneproof.service.workspace import Workspace

T = TypeVar("T")
logger = logging.getLogger(__name__)


def format_error(error: BaseException) -> str:
    """Return the message to display for `error`, and log it if it is unexpected."""
    if isinstance(error, SceneproofError):
        return str(error)
    logger.error("Unexpected error", exc_info=error)
    return f"Something went wrong inside Sceneproof: {type(error).__name__}: {error}"


class TaskBridge(QObject):
    """Runs and observes tasks, and invokes their callbacks on the GUI thread."""

    library_changed = Signal(Change)
    error_occurred = Signal(str)
    _callback_posted = Signal(object)

    def __init__(self, parent: QObject, workspace: Workspace) -> None:
        super().__init__(parent)
        self.workspace = workspace
        self._is_closed = False
        self._callback_posted.connect(self._invoke_callback, Qt.ConnectionType.QueuedConnection)

    def publish_change(self, change: Change) -> None:
        """Emit `library_changed` with `change` on the GUI thread. This method is thread-safe."""
        self.post_callback(lambda: self.library_changed.emit(change))

    def post_callback(self, callback: Callable[[], object]) -> None:
        """Schedule `callback` on the GUI thread. This method is thread-safe."""
        if not self._is_closed:
            self._callback_posted.emit(callback)

    def run_task(
        self,
        title: str,
        operation: Callable[[], T],
        on_success: Callable[[T], object] | None = None,
    ) -> None:
        """Run the blocking `operation` as a task called `title`, and pass its result to
        `on_success`.
        """
        self.observe_task(self.workspace.start(title, operation), on_success)

    def observe_task(
        self,
        task: Task[T],
        on_success: Callable[[T], object] | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        on_failure: Callable[[], object] | None = None,
        silent_errors: tuple[type[Exception], ...] = (),
    ) -> None:
        """Call `on_progress` while `task` runs, and then `on_success` with its result.

        If it fails, report the error unless its type is in `silent_errors`, and call `on_failure`.
        """

        def handle_completion() -> None:
            if task.error is None:
                if on_success:
                    on_success(task.result())
                return
            if not isinstance(task.error, (Cancelled, *silent_errors)):
                self.error_occurred.emit(format_error(task.error))
            if on_failure:
                on_failure()

        if on_progress:
            task.on_progress(lambda report: self.post_callback(lambda: on_progress(report)))
            on_progress(task.progress)  # It may have reported before the subscription.
        task.on_done(lambda _: self.post_callback(handle_completion))

    def cancel_current(self) -> None:
        """Cancel the foreground task, or else all background tasks."""
        if (task := self.get_current_task()) and not task.background:
            task.cancel()
        else:
            self.cancel_background()

    def cancel_background(self) -> None:
        """Cancel all background tasks, newest first, so that none resumes the work of another."""
        for task in reversed(self._list_tasks()):
            if task.background:
                task.cancel()

    def get_current_task(self) -> Task[Any] | None:
        """Return the foreground task, or else a background task, or None."""
        unfinished_tasks = [task for task in self._list_tasks() if not task.done]
        return min(
            unfinished_tasks, key=lambda task: (task.background, not task.started), default=None
        )

    def shut_down(self) -> None:
        """Discard all callbacks from now on."""
        self._is_closed = True

    def _list_tasks(self) -> list[Task[Any]]:
        """Return the tasks except the background install, which has its own controls."""
        install_task = self.workspace.packs.background_task
        return [task for task in self.workspace.tasks() if task is not install_task]

    def _invoke_callback(self, callback: Callable[[], object]) -> None:
        if not self._is_closed:
            callback()
