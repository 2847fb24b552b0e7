"""The part of the status bar that starts, shows and pauses the background install of the models."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from sceneproof.service.task import Cancelled, Task
from sceneproof.ui.context import UiContext
from sceneproof.ui.controls import create_button, create_label, create_row, format_tooltip
from sceneproof.ui.notifications import NotificationOverlay
from sceneproof.ui.state.task_bridge import format_error
from sceneproof.ui.task_status import TaskProgressBar, describe_progress

_REFRESH_INTERVAL_MS = 250


class ModelDownloadStatus(QWidget):
    """Shows the install's progress with a Pause button, or its failure with a Retry button."""

    def __init__(self, context: UiContext, notifications: NotificationOverlay) -> None:
        super().__init__()
        self._context, self._notifications = context, notifications
        self._error_message = ""
        self._status_label = create_label(role="muted", wrap=False)
        self._progress_bar = TaskProgressBar()
        self.toggle_button = create_button("", self._toggle_install, "link")
        self.setLayout(
            create_row(self._status_label, self._progress_bar, self.toggle_button, spacing=10)
        )
        self._retry_action = QAction("Retry", self)
        self._retry_action.triggered.connect(self._toggle_install)
        self._refresh_timer = QTimer(self, interval=_REFRESH_INTERVAL_MS)
        self._refresh_timer.timeout.connect(self._update_status)
        context.pack_changed.connect(self._update_status)
        self._start_install(restart=False)

    def _start_install(self, restart: bool) -> None:
        self._notifications.dismiss_message(self._error_message)
        self._error_message = ""
        self._task = self._context.workspace.packs.install_in_background(restart)
        self._task.on_done(
            lambda task: self._context.task_bridge.post_callback(lambda: self._handle_end(task))
        )
        self._refresh_timer.start()
        self._update_status()

    def _toggle_install(self) -> None:
        if self._task.done:
            self._start_install(restart=True)
        else:
            self._context.workspace.packs.pause_install()

    def _handle_end(self, task: Task[str]) -> None:
        if task is not self._task:
            return
        self._refresh_timer.stop()
        if task.error and not isinstance(task.error, Cancelled):
            self._error_message = format_error(task.error)
            self._notifications.show_error(self._error_message, self._retry_action)
        self._update_status()

    def _update_status(self) -> None:
        pack, is_running = self._context.pack, not self._task.done
        is_incomplete = bool(pack and (pack.successor or not pack.installed))
        error_message = self._error_message or (pack.failure if pack else "")
        if is_running:
            status, button_text = "  ·  ".join(filter(None, describe_progress(self._task))), "Pause"
            self._progress_bar.show_progress(self._task.progress)
        elif error_message:
            status, button_text = "The models could not be installed", "Retry"
        else:
            status, button_text = "The download of the models is paused", "Resume"
        self._status_label.setText(status)
        self._status_label.setToolTip(format_tooltip(error_message))
        self.toggle_button.setText(button_text)
        for widget in (self._status_label, self.toggle_button):
            widget.setVisible(is_incomplete)
        self._progress_bar.setVisible(is_incomplete and is_running)
