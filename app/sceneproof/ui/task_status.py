"""The left side of the status bar, which shows the running task and a Cancel button."""

from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from sceneproof.domain.clip import format_timecode
from sceneproof.domain.formatting import describe_remaining_time
from sceneproof.domain.job import Progress
from sceneproof.domain.library import Change
from sceneproof.service.task import Task
from sceneproof.ui.commands import Command
from sceneproof.ui.context import UiContext
from sceneproof.ui.controls import ElidedLabel, create_button, create_row

_REFRESH_INTERVAL_MS = 150  # Tasks that finish sooner are never displayed.
_MESSAGE_TIMEOUT_MS = 6000
_PROGRESS_STEPS = 1000
_MIN_DISPLAYED_SECONDS = 5


def describe_progress(task: Task[Any]) -> tuple[str, str]:
    """Return the stage of `task`, and its remaining time or else its elapsed time, if long."""
    if task.is_cancel_requested:
        return "Cancelling…", ""
    elapsed_text = f"{format_timecode(task.elapsed_seconds)} so far"
    is_long = task.elapsed_seconds >= _MIN_DISPLAYED_SECONDS
    time_text = describe_remaining_time(task.remaining_seconds) or elapsed_text * is_long
    return task.progress.message, time_text


class TaskProgressBar(QProgressBar):
    """A progress bar for the status bar."""

    def __init__(self) -> None:
        super().__init__(textVisible=False)
        self.setFixedWidth(140)

    def show_progress(self, progress: Progress) -> None:
        """Show the completed fraction of `progress`, or a busy indicator if it has no total."""
        self.setRange(0, _PROGRESS_STEPS if progress.total else 0)
        self.setValue(
            round(_PROGRESS_STEPS * progress.done / progress.total) if progress.total else 0
        )


class TaskStatus(QWidget):
    """Shows the progress of the running task, or else the label of the last edit."""

    def __init__(self, context: UiContext) -> None:
        super().__init__()
        self._context, self._message = context, ""
        self.status_label = ElidedLabel("muted")
        self.progress_bar = TaskProgressBar()
        self.cancel_button = create_button(
            "Cancel", context.actions[Command.CANCEL].trigger, "link"
        )
        self.setLayout(
            create_row(self.progress_bar, self.cancel_button, self.status_label, spacing=10)
        )
        self.setContentsMargins(8, 0, 0, 0)
        self._refresh_timer = QTimer(self, interval=_REFRESH_INTERVAL_MS)
        self._refresh_timer.timeout.connect(self._update_status)
        self._message_timer = QTimer(self, singleShot=True, interval=_MESSAGE_TIMEOUT_MS)
        self._message_timer.timeout.connect(lambda: self.show_message(""))
        context.task_bridge.library_changed.connect(self._handle_change)
        self._update_status()

    def show_message(self, message: str) -> None:
        """Show `message` until it times out. An empty string clears it."""
        self._message = message
        if message:
            self._message_timer.start()
        self._update_status()

    def _handle_change(self, change: Change) -> None:
        if not self._refresh_timer.isActive():
            self._refresh_timer.start()
        if change.label:
            self._message = change.label
            self._message_timer.start()

    def _update_status(self) -> None:
        task = self._context.task_bridge.get_current_task()
        self.progress_bar.setVisible(task is not None)
        self.cancel_button.setVisible(task is not None)
        if task is None:
            self._refresh_timer.stop()
            self.status_label.setText(self._message)
            return
        self.progress_bar.show_progress(task.progress)
        tasks = self._context.workspace.tasks()
        queued_count = sum(
            not (other_task is task or other_task.background or other_task.started)
            for other_task in tasks
        )
        queue_text = f"{queued_count} more queued" if queued_count > 0 else ""
        parts = [*describe_progress(task), queue_text, self._message]
        self.status_label.setText("  ·  ".join(filter(None, parts)))
