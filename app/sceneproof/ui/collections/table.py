"""The table of a collection's clips and their answers."""

from collections.abc import Iterable
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QObject,
    QSortFilterProxyModel,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QContextMenuEvent, QKeyEvent
from PySide6.QtWidgets import QHeaderView, QTreeView

from sceneproof.domain.collection import Row
from sceneproof.domain.formatting import (
    VERDICT_SYMBOLS,
    describe_evidence,
    describe_outcome,
    format_evidence_heading,
    format_user_tag,
    format_verdict,
    sanitize_text,
)
from sceneproof.domain.proof import Verdict
from sceneproof.ui.controls import format_tooltip, show_context_menu
from sceneproof.ui.entry_list import ModelIndex
from sceneproof.ui.style import get_theme

Role = Qt.ItemDataRole
_COLUMN_WIDTHS = {"Clip": 190, "Answer": 220, "Verdict": 170, "Evidence": 0}
_CLIP, _ANSWER, _VERDICT, _EVIDENCE = range(len(_COLUMN_WIDTHS))
_MAX_QUOTE_COUNT = 8  # In a cell and in its tooltip.
_ROOT_INDEX = QModelIndex()


class AnswerModel(QAbstractTableModel):
    """A table model with one row for each clip of a collection."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.rows: list[Row] = []
        self._index_by_key: dict[str, int] = {}

    def set_rows(self, rows: Iterable[Row]) -> None:
        """Replace all rows with `rows`."""
        if (rows := list(rows)) != self.rows:
            self.beginResetModel()
            self.rows, self._index_by_key = (
                rows,
                {_get_row_key(row): row_index for row_index, row in enumerate(rows)},
            )
            self.endResetModel()

    def update_row(self, row: Row) -> None:
        """Replace the row of the same clip with `row`, or append it."""
        if (row_index := self._index_by_key.get(_get_row_key(row))) is None:
            self.set_rows([*self.rows, row])
        else:
            self.rows[row_index] = row
            self.dataChanged.emit(self.index(row_index, 0), self.index(row_index, _EVIDENCE))

    def find_row(self, clip_id: str) -> Row | None:
        """Return the row of the clip `clip_id`, or None."""
        return self.rows[self._index_by_key[clip_id]] if clip_id in self._index_by_key else None

    def rowCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        """Return the number of rows."""
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        """Return the number of columns."""
        return len(_COLUMN_WIDTHS)

    def headerData(self, section: int, _: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        """Return the heading of the column `section`."""
        return list(_COLUMN_WIDTHS)[section] if role == Role.DisplayRole else None

    def data(self, index: ModelIndex, role: int = Role.DisplayRole) -> Any:
        """Return the text, tooltip, colour or sort key of the cell at `index`, according to
        `role`.
        """
        row, column = self.rows[index.row()], index.column()
        verdict = row.explanation and row.explanation.outcome.proof.verdict
        match role:
            case Role.DisplayRole:
                return sanitize_text(" · ".join(_format_cell(row, column)))
            case Role.ToolTipRole:
                return format_tooltip("\n".join(_format_cell(row, column)))
            case Role.ForegroundRole if column == _VERDICT:
                return QColor(get_theme().verdicts[verdict or Verdict.CONTRADICTED])
            case Role.ForegroundRole if column != _CLIP and verdict is Verdict.UNPROVEN:
                return QColor(get_theme().muted)
            case Role.UserRole if column == _CLIP:  # UserRole holds the sort key.
                return index.row()
            case Role.UserRole if column == _VERDICT:
                return list(Verdict).index(verdict) if verdict else len(Verdict)
            case Role.UserRole:
                return " ".join(_format_cell(row, column)).casefold()
        return None


class AnswerTable(QTreeView):
    """A sortable view of an `AnswerModel`. A click or Enter emits `row_activated`."""

    row_activated = Signal(Row)

    def __init__(self) -> None:
        super().__init__(rootIsDecorated=False, uniformRowHeights=True, allColumnsShowFocus=True)
        self.setAccessibleName("Clips and their answers")
        self._answer_model = AnswerModel(self)
        self._sort_model = QSortFilterProxyModel(self, sortRole=Role.UserRole)
        self._sort_model.setSourceModel(self._answer_model)
        self.setModel(self._sort_model)
        self.setSortingEnabled(True)
        self.sortByColumn(_CLIP, Qt.SortOrder.AscendingOrder)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        for column, width in enumerate(_COLUMN_WIDTHS.values()):
            self.setColumnWidth(column, width * self.fontMetrics().height() // 16)
        self.clicked.connect(lambda: self.row_activated.emit(self.current_row))

    @property
    def current_row(self) -> Row:
        """The row that has the cursor."""
        return self._answer_model.rows[self._sort_model.mapToSource(self.currentIndex()).row()]

    def set_answer_model(self, answer_model: AnswerModel) -> None:
        """Display the rows of `answer_model`."""
        self._answer_model = answer_model
        self._sort_model.setSourceModel(answer_model)

    def set_claim_mode(self, is_claim: bool) -> None:
        """Hide the Answer column if `is_claim` is true, because a claim has only a verdict."""
        self.setColumnHidden(_ANSWER, is_claim)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Activate the current row on Enter."""
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentIndex().isValid():
            self.row_activated.emit(self.current_row)
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        """Show the context menu if the pointer is over a clip's row."""
        if self.indexAt(event.pos()).isValid() and self.current_row.clip:
            show_context_menu(self, event.globalPos())


def _get_row_key(row: Row) -> str:
    return row.clip or f"/{row.title}"


def _format_cell(row: Row, column: int) -> list[str]:
    if column == _CLIP:
        return [row.title]
    if not row.explanation:
        failure_texts = {_VERDICT: "! Failed", _EVIDENCE: f"{row.title}: {row.error}"}
        return [failure_texts.get(column, "")] if row.error else []
    outcome = row.explanation.outcome
    proof = outcome.proof
    if column == _ANSWER:
        return [describe_outcome(outcome)]
    if column == _VERDICT:
        verdict_text = (
            f"{VERDICT_SYMBOLS[proof.verdict]} "
            f"{format_verdict(proof, outcome.probability).capitalize()}"
        )
        return list(
            filter(None, (verdict_text, "stale" * row.explanation.stale, format_user_tag(proof)))
        )
    quotes = [
        f"{evidence.display_text} {describe_evidence(evidence)}"
        for evidence in row.evidence[:_MAX_QUOTE_COUNT]
    ]
    role = [format_evidence_heading(proof)] * bool(format_evidence_heading(proof))
    return role + quotes + ["…"] * (len(row.evidence) > _MAX_QUOTE_COUNT)
