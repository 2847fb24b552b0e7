"""Factories for small styled widgets and layouts. All text is displayed as plain text."""

import html
from collections.abc import Callable, Iterable

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QApplication,
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSplitter,
    QStackedWidget,
    QToolButton,
    QTreeWidget,
    QVBoxLayout,
    QWidget,
)

from sceneproof.ui.style import render_icon

LayoutItem = QWidget | QBoxLayout | None  # None adds a stretch.
_RESERVED_KEYS_PROPERTY = "keptKeys"


def format_tooltip(text: str) -> str:
    """Return `text` as escaped HTML, because Qt interprets tooltips that resemble HTML."""
    return text and "<qt>" + html.escape(text).replace("\n", "<br>") + "</qt>"


def escape_mnemonics(text: str) -> str:
    """Return `text` with its ampersands escaped, for use in a button or a menu."""
    return text.replace("&", "&&")


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, pluralized unless `count` is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_size(byte_count: int) -> str:
    """Return `byte_count` as text in MB or GB."""
    return f"{byte_count / 1e9:.1f} GB" if byte_count >= 1e9 else f"{byte_count / 1e6:.0f} MB"


def create_label(
    text: str = "", role: str = "", *, wrap: bool = True, selectable: bool = False
) -> QLabel:
    """Return a plain-text label for `text`. `role` selects a rule in the style sheet."""
    widget = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setText(text)
    widget.setProperty("role", role)
    if selectable:
        widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    if wrap:
        # Otherwise one long word would widen the whole panel.
        widget.setMinimumWidth(1)
    return widget


class ElidedLabel(QLabel):
    """A single-line label that elides its text to fit, and shows the full text as its tooltip."""

    def __init__(self, role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def setText(self, text: str) -> None:
        """Display `text` with its whitespace collapsed, and use it as the tooltip."""
        super().setText(" ".join(text.split()))
        self.setToolTip(format_tooltip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint the text, elided to the label's width."""
        bounds = self.contentsRect()
        text = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideRight, bounds.width()
        )
        with QPainter(self) as painter:
            painter.drawText(bounds, self.alignment(), text)


class ReservedKeyFilter(QObject):
    """Implements `reserve_keys` with an event filter.

    The filter is installed only once a widget gets the focus, because it costs a call into Python
    for every event.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._install_on_focus_widget)

    def _install_on_focus_widget(self) -> None:
        if (widget := QApplication.focusWidget()) and widget.property(_RESERVED_KEYS_PROPERTY):
            widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Stop a key that `watched` has reserved from triggering a shortcut."""
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.ShortcutOverride
            and event.key() in watched.property(_RESERVED_KEYS_PROPERTY)
            and not event.modifiers()
        ):
            event.accept()
        return False


def reserve_keys(widget: QWidget, *keys: Qt.Key) -> None:
    """Deliver `keys` to `widget`, instead of the window's shortcuts, while it has the focus."""
    widget.setProperty(_RESERVED_KEYS_PROPERTY, [int(key) for key in keys])


def create_button(text: str, on_click: Callable[[], object], role: str = "") -> QPushButton:
    """Return a push button with `text` that calls `on_click`. `role` selects its style."""
    widget = QPushButton(escape_mnemonics(text), autoDefault=False)
    widget.setProperty("role", role)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
    widget.clicked.connect(lambda: on_click())
    reserve_keys(widget, Qt.Key.Key_Space)
    return widget


def create_tool_button(action: QAction, *, text: bool = False) -> QToolButton:
    """Return a tool button for `action`. If `text` is true, the title appears beside the icon."""
    widget = QToolButton(autoRaise=True)
    render_icon(action)
    widget.setDefaultAction(action)
    widget.setAccessibleName(action.iconText())
    if text:
        widget.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    reserve_keys(widget, Qt.Key.Key_Space)
    return widget


def create_menu_button(menu: QMenu) -> QToolButton:
    """Return a tool button that opens `menu`, with the menu's title and icon."""
    widget = create_tool_button(menu.menuAction())
    widget.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return widget


def create_combo_box(labels: Iterable[str] = (), min_characters: int = 10) -> QComboBox:
    """Return a combo box of `labels` that is `min_characters` wide, whatever the labels'
    lengths.
    """
    combo_box = QComboBox(minimumContentsLength=min_characters)
    combo_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    combo_box.addItems(list(labels))
    return combo_box


def show_context_menu(widget: QWidget, position: QPoint) -> None:
    """Show the enabled actions of `widget` in a menu at the global `position`."""
    menu = QMenu(widget)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    menu.addActions([action for action in widget.actions() if action.isEnabled()])
    menu.popup(position)


def create_row(*items: LayoutItem, spacing: int = 6, margin: int = 0) -> QBoxLayout:
    """Return a horizontal layout of `items`, with `spacing` and `margin` in pixels."""
    return _populate_layout(QHBoxLayout(), items, spacing, margin)


def create_stretch_row(
    first_item: LayoutItem, *other_items: LayoutItem, margin: int = 0
) -> QBoxLayout:
    """Return a horizontal layout in which `first_item` takes the remaining width."""
    layout = create_row(first_item, *other_items, margin=margin)
    layout.setStretch(0, 1)
    return layout


def create_column(*items: LayoutItem, spacing: int = 6, margin: int = 0) -> QBoxLayout:
    """Return a vertical layout of `items`, with `spacing` and `margin` in pixels."""
    return _populate_layout(QVBoxLayout(), items, spacing, margin)


def create_frame(layout: QBoxLayout, role: str = "") -> QFrame:
    """Return a frame that contains `layout`. `role` selects its style."""
    widget = QFrame()
    widget.setProperty("role", role)
    widget.setLayout(layout)
    return widget


def create_stack(*pages: QWidget) -> QStackedWidget:
    """Return a stacked widget that holds `pages` and displays the first."""
    stack = QStackedWidget()
    for page in pages:
        stack.addWidget(page)
    return stack


def create_splitter(top: QWidget, bottom: QWidget, sizes: list[int]) -> QSplitter:
    """Return a vertical splitter of `top` and `bottom`, with the relative heights `sizes`."""
    splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
    splitter.addWidget(top)
    splitter.addWidget(bottom)
    splitter.setSizes(sizes)
    return splitter


def stretch_first_column(tree: QTreeWidget) -> None:
    """Fit the second column of `tree` to its contents, and give the first the remaining width."""
    tree.header().setStretchLastSection(False)
    tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    tree.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)


def _populate_layout(
    layout: QBoxLayout, items: Iterable[LayoutItem], spacing: int, margin: int
) -> QBoxLayout:
    layout.setSpacing(spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)
    return layout


class ClickableFrame(QFrame):
    """A frame that acts as a button."""

    _activated = Signal()

    def __init__(
        self, accessible_name: str, content: QBoxLayout, on_activate: Callable[[], object]
    ) -> None:
        super().__init__()
        self.setProperty("role", "choice")
        self.setAccessibleName(accessible_name)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setLayout(content)
        self._activated.connect(on_activate)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Activate the frame on a left click."""
        if event.button() == Qt.MouseButton.LeftButton:
            self._activated.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Activate the frame on Enter."""
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._activated.emit()
        else:
            super().keyPressEvent(event)


class ScrollPage(QScrollArea):
    """A scrollable column whose content is replaced as a whole."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        # Keep the scroll area's widget, because replacing it triggers a full restyle.
        self._container_layout = create_column()
        self._content: QWidget | None = None
        self.setWidget(create_frame(self._container_layout, "page"))

    def set_items(self, items: Iterable[LayoutItem], *, spacing: int = 8, margin: int = 12) -> None:
        """Replace the content with `items` and scroll to the top.

        `spacing` and `margin` are in pixels.
        """
        # Deletion is deferred, because a button on the old page may be handling this click.
        if self._content:
            self._content.hide()
            self._content.deleteLater()
        self._content = create_frame(create_column(*items, None, spacing=spacing, margin=margin))
        self._container_layout.addWidget(self._content)
        self._content.show()
        self.ensureVisible(0, 0)
        self.updateGeometry()

    def update_items(self, items: Iterable[LayoutItem]) -> None:
        """Replace the content with `items`, and keep the scroll position."""
        position = self.verticalScrollBar().value()
        self.set_items(items)
        self.verticalScrollBar().setValue(position)

    def show_placeholder(self, title: str, hint: str, *buttons: QWidget) -> None:
        """Show an empty state with `title`, an explanatory `hint` and optional `buttons`."""
        labels = [create_label(title, "title"), create_label(hint, "muted")]
        for text_label in labels:
            text_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.set_items([None, *labels, create_row(None, *buttons, None)], spacing=6)
