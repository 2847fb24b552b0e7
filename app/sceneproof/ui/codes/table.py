"""The panel that counts the codings of each code in each clip."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QTableView

from sceneproof.domain.codes import Code, CodeTable
from sceneproof.domain.library import Topic
from sceneproof.ui.codes.appearance import create_swatch
from sceneproof.ui.codes.commands import CodeCommands
from sceneproof.ui.context import UiContext
from sceneproof.ui.controls import (
    ElidedLabel,
    ScrollPage,
    create_column,
    create_combo_box,
    create_frame,
    create_stack,
    format_tooltip,
    reserve_keys,
)
from sceneproof.ui.entry_list import ModelIndex
from sceneproof.ui.panel import Panel
from sceneproof.ui.style import get_theme

Role = Qt.ItemDataRole
_CODED_CLIPS = "Coded clips"
_MAX_NAME_WIDTH, _MAX_CLIP_WIDTH = 190, 104


class CodeCountModel(QAbstractTableModel):
    """A table model with a row for each code, a column of totals and a column for each clip."""

    def __init__(self, parent: Panel) -> None:
        super().__init__(parent)
        self._table = CodeTable()
        self.codes: list[Code] = []
        self.clip_ids: list[str | None] = [None]
        self._max_count = 1

    def set_table(self, table: CodeTable) -> None:
        """Display `table`.

        If its codes and clips are unchanged, the view keeps its scroll position.
        """
        shape = list(table.book), [None, *table.clips]
        self._table, self._max_count = table, max(table.counts.values(), default=1)
        if shape != (self.codes, self.clip_ids):
            self.beginResetModel()
            self.codes, self.clip_ids = shape
            self.endResetModel()

    def rowCount(self, parent: ModelIndex = QModelIndex()) -> int:  # noqa: B008
        """Return the number of codes."""
        return 0 if parent.isValid() else len(self.codes)

    def columnCount(self, parent: ModelIndex = QModelIndex()) -> int:  # noqa: B008
        """Return the number of clips, plus one for the totals."""
        return len(self.clip_ids)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        """Return the clip's title or the code's name for `section`, according to `role`."""
        if orientation == Qt.Orientation.Horizontal:
            title = self._table.clips.get(self.clip_ids[section] or "", "All")
            return {
                Role.DisplayRole.value: title,
                Role.ToolTipRole.value: format_tooltip(title),
            }.get(role)
        code, codebook = self.codes[section], self._table.book
        if role == Role.DisplayRole:
            return "    " * (len(codebook.get_lineage(code.id)) - 1) + code.name
        if role == Role.ToolTipRole:
            return format_tooltip(codebook.path(code.id))
        return create_swatch(code.colour) if role == Role.DecorationRole else None

    def data(self, index: ModelIndex, role: int = Role.DisplayRole) -> Any:
        """Return the count at `index`, or its background or alignment, according to `role`."""
        code, clip_id = self.codes[index.row()], self.clip_ids[index.column()]
        coding_count = (
            self._table.counts[code.id, clip_id] if clip_id else self._table.totals[code.id]
        )
        if role == Role.DisplayRole:
            return str(coding_count or "")
        if role == Role.BackgroundRole and coding_count and clip_id:
            return QColor(
                get_theme().blend_tint(code.colour, 0.12 + 0.33 * coding_count / self._max_count)
            )
        return Qt.AlignmentFlag.AlignCenter if role == Role.TextAlignmentRole else None


class CodeTablePanel(Panel):
    """Displays the counts of codes by clip. A click on a cell lists its codings."""

    title = "Codes by clip"

    def __init__(self, context: UiContext, commands: CodeCommands) -> None:
        super().__init__(context)
        self.model, self.table, placeholder = CodeCountModel(self), QTableView(), ScrollPage()
        self.table.setAccessibleName(self.title)
        self.table.setModel(self.model)
        self.table.setTabKeyNavigation(False)
        self.table.setCornerButtonEnabled(False)
        self.table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.table.verticalHeader().setMaximumWidth(_MAX_NAME_WIDTH)
        for header in (self.table.horizontalHeader(), self.table.verticalHeader()):
            header.setTextElideMode(Qt.TextElideMode.ElideMiddle)
            header.setHighlightSections(False)
        reserve_keys(self.table, Qt.Key.Key_Left, Qt.Key.Key_Right)
        placeholder.show_placeholder(
            "No codes yet", "Here you will see how often each clip has each code."
        )
        self.scope_box, caption = create_combo_box([_CODED_CLIPS]), ElidedLabel("muted")
        self._stack = create_stack(placeholder, self.table)
        self.scope_box.setAccessibleName("Clips")
        caption.setText("A count includes the codes under it. Click one to open its moments.")
        self.toolbar_items = [caption, self.scope_box]
        self.setLayout(create_column(create_frame(create_column(self._stack), "page")))

        def open_cell(index: QModelIndex) -> None:
            if index.data():
                commands.open_cell(
                    self.model.codes[index.row()], self.model.clip_ids[index.column()]
                )

        self.table.clicked.connect(open_cell)
        self.table.activated.connect(open_cell)
        self.scope_box.activated.connect(self.invalidate_view)
        self.invalidate_on_topics(Topic.CODES | Topic.LIBRARY)

    def update_view(self) -> None:
        """Count the codings of the selected scope in the background, and display them."""
        workspace, selected_scope = self.context.workspace, self.scope_box.currentText()

        def load_table() -> tuple[list[str], CodeTable]:
            names = [f"@{name}" for name in workspace.collections.names()]
            clips = (
                workspace.collection(selected_scope).clips() if selected_scope in names else None
            )
            return names, workspace.codes.table(clips)

        self.context.task_bridge.run_task(
            "Counting the codes", load_table, lambda result: self._show_table(*result)
        )

    def _show_table(self, names: list[str], table: CodeTable) -> None:
        selected_scope = self.scope_box.currentText()
        self.scope_box.clear()
        self.scope_box.addItems([_CODED_CLIPS, *names])
        self.scope_box.setCurrentText(selected_scope)
        self.scope_box.setVisible(bool(names))
        self.model.set_table(table)
        for section, title in enumerate(["All", *table.clips.values()]):
            width = self.table.fontMetrics().horizontalAdvance(title) + 20
            self.table.setColumnWidth(section, min(max(width, 48), _MAX_CLIP_WIDTH))
        self.table.viewport().update()
        self._stack.setCurrentIndex(bool(table.book))
