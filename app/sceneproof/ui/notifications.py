"""Notifications that float over the bottom of the window, without moving or blocking it."""

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from sceneproof.ui.controls import (
    create_button,
    create_column,
    create_frame,
    create_label,
    create_stretch_row,
    create_tool_button,
)
from sceneproof.ui.style import set_icon

_MAX_COUNT = 3
_MAX_WIDTH = 720  # Pixels.
_BASE_TIMEOUT_MS, _TIMEOUT_MS_PER_CHARACTER = 8000, 80


class NotificationOverlay(QWidget):
    """An overlay on `parent` that lists the latest notifications, oldest first."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._parent, self._column = parent, create_column(spacing=4)
        self.setLayout(self._column)
        self._frames: dict[str, QWidget] = {}
        parent.installEventFilter(self)
        self.hide()

    def show_error(self, message: str, action: QAction | None = None) -> None:
        """Show the error `message`, with a button for `action`, until the user dismisses it."""
        self._add_notification(message, "error", action)

    def show_info(self, message: str, action: QAction | None = None) -> None:
        """Show `message`, with a button for `action`. Without an action, the message expires."""
        notification = self._add_notification(message, "info", action)
        if action is None:
            timer = QTimer(notification)
            timer.timeout.connect(
                lambda: None if notification.underMouse() else self.dismiss_message(message)
            )
            timer.start(_BASE_TIMEOUT_MS + _TIMEOUT_MS_PER_CHARACTER * len(message))

    def dismiss_message(self, message: str) -> None:
        """Remove the notification whose text is `message`, if there is one."""
        if notification := self._frames.pop(message, None):
            notification.hide()
            notification.deleteLater()
        self._update_geometry()

    def dismiss_all(self) -> None:
        """Remove all notifications."""
        for message in list(self._frames):
            self.dismiss_message(message)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Keep the overlay at the bottom of its parent when the parent is resized."""
        if event.type() == QEvent.Type.Resize:
            self._update_geometry()
        return False

    def _add_notification(self, message: str, role: str, action: QAction | None) -> QWidget:
        self.dismiss_message(message)
        if len(self._frames) == _MAX_COUNT:
            self.dismiss_message(next(iter(self._frames)))
        text = create_label(message, selectable=True)
        dismiss_action = QAction("Dismiss", text)
        set_icon(dismiss_action, "close")
        dismiss_action.triggered.connect(lambda: self.dismiss_message(message))
        buttons = [create_button(action.text(), action.trigger)] if action else []
        for action_button in buttons:
            action_button.clicked.connect(dismiss_action.trigger)
        content = create_stretch_row(text, *buttons, create_tool_button(dismiss_action))
        content.setContentsMargins(10, 4, 4, 4)
        notification = self._frames[message] = create_frame(content, role)
        notification.setProperty("floating", True)
        self._column.addWidget(notification)
        notification.show()
        self._update_geometry()
        return notification

    def _update_geometry(self) -> None:
        self.setVisible(bool(self._frames))
        width = min(_MAX_WIDTH, self._parent.width() - 24)
        height = self.heightForWidth(width)
        self.setGeometry(12, self._parent.height() - height - 12, width, height)
        self.raise_()
