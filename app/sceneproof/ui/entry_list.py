"""A list widget whose rows have a title, a detail line, and a verdict or a thumbnail."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QContextMenuEvent, QImage, QKeyEvent, QPainter
from PySide6.QtWidgets import QListWidget, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from sceneproof.domain.formatting import sanitize_text
from sceneproof.domain.proof import Verdict
from sceneproof.drawing.frames import paint_frame
from sceneproof.drawing.shapes import enable_antialiasing, paint_rounded_rect, paint_verdict
from sceneproof.ui.controls import format_tooltip, show_context_menu
from sceneproof.ui.style import get_theme

T = TypeVar("T")
ModelIndex = QModelIndex | QPersistentModelIndex
_PADDING = 7


@dataclass(frozen=True, slots=True)
class ListEntry(Generic[T]):
    """One row of an `EntryList`. `value` is the object that the row represents."""

    value: T
    title: str
    detail: str
    verdict: Verdict | None = None
    pending: bool = False
    load_thumbnail: Callable[[], QImage | None] | None = None  # Called only for visible rows.


class EntryList(QListWidget, Generic[T]):
    """A list of `ListEntry` rows. Enter emits `itemClicked`, as a click does."""

    row_selected = Signal()  # The user changed the current row.

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setUniformItemSizes(True)
        self.setMouseTracking(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setItemDelegate(_EntryDelegate(self))
        self.entries: Sequence[ListEntry[T]] = ()
        self._is_populating = False
        self.currentRowChanged.connect(self._emit_row_selected)

    @property
    def current_value(self) -> T:
        """The value of the current row."""
        return self.entries[self.currentRow()].value

    def set_entries(self, entries: Sequence[ListEntry[T]], current_value: T | None = None) -> None:
        """Display `entries` and select the one with `current_value`, without emitting
        `row_selected`.
        """
        self._is_populating = True
        previous_entries, self.entries = self.entries, entries
        if [(entry.title, entry.detail) for entry in entries] != [
            (entry.title, entry.detail) for entry in previous_entries
        ]:
            self.clear()
            self.addItems([f"{entry.title}. {entry.detail}" for entry in entries])
            for index, entry in enumerate(entries):
                self.item(index).setToolTip(format_tooltip(f"{entry.title}\n{entry.detail}"))
        self.setCurrentRow(
            next((index for index, entry in enumerate(entries) if entry.value == current_value), -1)
        )
        self._is_populating = False
        self.viewport().update()

    def _emit_row_selected(self, row: int) -> None:
        if row >= 0 and not self._is_populating:
            self.row_selected.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Treat Enter as a click on the current row."""
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentRow() >= 0:
            self.itemClicked.emit(self.currentItem())
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        """Show the context menu if the pointer is over a row."""
        if self.indexAt(event.pos()).isValid():
            show_context_menu(self, event.globalPos())


class _EntryDelegate(QStyledItemDelegate):
    """Paints one row of an `EntryList`."""

    def __init__(self, view: "EntryList[T]") -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        """Return the height of two lines of text and their padding."""
        return QSize(0, 2 * option.fontMetrics.height() + 2 * _PADDING + 2)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        """Paint the thumbnail, verdict, title and detail of the entry at `index`."""
        entry, palette, metrics = self._view.entries[index.row()], get_theme(), option.fontMetrics
        area = option.rect.adjusted(12, _PADDING, -12, -_PADDING)
        with enable_antialiasing(painter):
            if option.state & (QStyle.StateFlag.State_Selected | QStyle.StateFlag.State_MouseOver):
                is_selected = option.state & QStyle.StateFlag.State_Selected
                fill = (
                    palette.blend_tint(palette.accent)
                    if is_selected
                    else palette.blend_tint(palette.text, 0.05)
                )
                paint_rounded_rect(
                    painter, QRectF(option.rect.adjusted(5, 1, -5, -1)), fill, radius=6
                )
            if entry.load_thumbnail is not None:
                thumbnail_rect = QRectF(area.left(), area.top() - 2, 64, area.height() + 4)
                paint_frame(painter, palette, thumbnail_rect, entry.load_thumbnail())
                area.adjust(74, 0, 0, 0)
            if entry.verdict or entry.pending:
                paint_verdict(
                    painter, palette, QRectF(area.left(), area.top(), 15, 15), entry.verdict
                )
                area.adjust(23, 0, 0, 0)
            for text, colour, top in (
                (entry.title, palette.text, area.top()),
                (entry.detail, palette.muted, area.top() + metrics.height() + 2),
            ):
                painter.setPen(QColor(colour))
                painter.drawText(
                    QRect(area.left(), top, area.width(), metrics.height()),
                    metrics.elidedText(
                        sanitize_text(text), Qt.TextElideMode.ElideRight, area.width()
                    ),
                )
