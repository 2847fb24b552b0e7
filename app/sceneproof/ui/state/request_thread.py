"""A background thread that runs only the latest queued request, such as the frame to display."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from sceneproof.ui.state.task_bridge import TaskBridge, format_error

T = TypeVar("T")


class LatestRequestThread:
    """Runs requests one at a time. A new request cancels the one that is still queued."""

    def __init__(
        self, task_bridge: TaskBridge, thread_name: str, on_error: Callable[[str], object]
    ) -> None:
        self._task_bridge, self._on_error = task_bridge, on_error
        self._executor = ThreadPoolExecutor(1, thread_name)
        self._queued_future: Future[None] | None = None

    def submit_latest(self, operation: Callable[[], T], on_success: Callable[[T], object]) -> None:
        """Run `operation` on the thread, and pass its result to `on_success` on the GUI thread."""

        def run_operation() -> None:
            try:
                result = operation()
            except Exception as error:
                message = format_error(error)
                self._task_bridge.post_callback(lambda: self._on_error(message))
            else:
                self._task_bridge.post_callback(lambda: on_success(result))

        if self._queued_future:
            self._queued_future.cancel()
        self._queued_future = self._executor.submit(run_operation)

    def submit_required(self, operation: Callable[[], Any]) -> None:
        """Run `operation` on the thread. Later requests do not cancel it."""
        self._executor.submit(operation)

    def shut_down(self) -> None:
        """Cancel the queued request, and wait for the thread to finish."""
        if self._queued_future:
            self._queued_future.cancel()
        self._executor.shutdown()
