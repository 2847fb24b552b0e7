"""The Outline panel, which shows the proof as a text tree for the keyboard and screen readers."""

from PySide6.QtCore import QRect, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
    QTreeWidgetItem,
)

from sceneproof.domain.formatting import (
    VERDICT_SYMBOLS,
    describe_comment,
    describe_evidence,
    format_probability,
    format_relation_prefix,
    format_step_number,
    format_user_tag,
)
from sceneproof.domain.proof import Evidence, Step, StepPath
from sceneproof.domain.quotations import group_quotations
from sceneproof.domain.verdict_reasons import describe_step
from sceneproof.ui.commands import Command
from sceneproof.ui.context import UiContext
from sceneproof.ui.controls import (
    create_column,
    create_tool_button,
    format_tooltip,
    reserve_keys,
    show_context_menu,
    stretch_first_column,
)
from sceneproof.ui.entry_list import ModelIndex
from sceneproof.ui.panel import Panel
from sceneproof.ui.proof.tree import STEP_COMMANDS
from sceneproof.ui.style import get_theme

_PADDING = 16  # Around a row's text, in the style sheet and in Qt's own margins.
_POSITION_ROLE = Qt.ItemDataRole.UserRole  # Holds the step's and the evidence's index.


class _WordWrapDelegate(QStyledItemDelegate):
    """Wraps the rows of a tree view, which by default measures them without a width."""

    def __init__(self, tree: QTreeWidget) -> None:
        super().__init__(tree)
        self._tree = tree
        tree.header().sectionResized.connect(tree.doItemsLayout)

    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        """Return the size of the text at `index`, wrapped to the first column's width."""
        indent, ancestor = _PADDING + self._tree.indentation(), index.parent()
        while ancestor.isValid():
            indent, ancestor = indent + self._tree.indentation(), ancestor.parent()
        bounds = QRect(0, 0, max(self._tree.columnWidth(0) - indent, 1), 0)
        text_rect = option.fontMetrics.boundingRect(bounds, Qt.TextFlag.TextWordWrap, index.data())
        return QSize(bounds.width(), text_rect.height() + 10)


class OutlinePanel(Panel):
    """Displays the steps and evidence of the proof in a tree widget."""

    title = "Outline"

    def __init__(self, context: UiContext) -> None:
        super().__init__(context)
        self.tree = QTreeWidget()
        self.tree.setWordWrap(True)
        self.tree.setIndentation(16)
        self.tree.setItemDelegateForColumn(0, _WordWrapDelegate(self.tree))
        self.tree.setAccessibleName("Steps of the proof")
        self.tree.setHeaderLabels(["Step", "Verdict"])
        stretch_first_column(self.tree)
        self.tree.addActions(context.actions.get_actions(*STEP_COMMANDS))
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.tree.customContextMenuRequested.connect(
            lambda point: show_context_menu(self.tree, self.tree.viewport().mapToGlobal(point))
        )
        self.tree.currentItemChanged.connect(self._select_item)
        reserve_keys(self.tree, Qt.Key.Key_Left, Qt.Key.Key_Right)
        previous_action, next_action, play_action = context.actions.get_actions(
            Command.PREVIOUS_STEP, Command.NEXT_STEP, Command.PLAY_PROOF
        )
        self.toolbar_items = [
            create_tool_button(previous_action),
            create_tool_button(next_action),
            None,
            create_tool_button(play_action, text=True),
        ]
        self.setLayout(create_column(self.tree))
        self._displayed_key: tuple[Step | None, bool] | None = None
        self._items: dict[StepPath, QTreeWidgetItem] = {}
        self.invalidate_on(context.selection.changed)

    def update_view(self) -> None:
        """Rebuild the tree if the proof or the theme changed, and select the current step."""
        selection = self.context.selection
        with QSignalBlocker(self.tree):
            if self._displayed_key != (selection.proof, get_theme().dark):
                self._displayed_key = selection.proof, get_theme().dark
                self._populate_tree(selection.proof)
            selected_item, current_item = self._items.get(selection.path), self.tree.currentItem()
            if selected_item and not (
                current_item and self._get_item_position(current_item)[0] == selection.path
            ):
                self.tree.setCurrentItem(selected_item)

    def _populate_tree(self, proof: Step | None) -> None:
        self._items = {}
        self.tree.clear()
        if proof is None:
            QTreeWidgetItem(self.tree, ["Ask a question to see its proof here."]).setDisabled(True)
            return
        for position, (path, step) in enumerate(proof.walk()):
            relation = format_relation_prefix(proof.get_step(path[:-1]), path[-1]) if path else ""
            title = (
                f"{format_step_number(path)}  {f'({relation}) ' if relation else ''}{step.claim}"
            )
            title = f"{title}\n{describe_comment(step)}".strip()
            item = QTreeWidgetItem(
                self._items[path[:-1]] if path else self.tree, [title, _format_verdict(step)]
            )
            item.setData(0, _POSITION_ROLE, (position, -1))
            item.setData(0, Qt.ItemDataRole.AccessibleDescriptionRole, describe_step(step))
            item.setToolTip(0, format_tooltip(describe_step(step)))
            item.setForeground(1, QColor(get_theme().verdicts[step.verdict]))
            self._items[path] = item
            for index, evidence in enumerate(_list_evidence(step)):
                text = f"{evidence.text} — {describe_evidence(evidence)}"
                leaf = QTreeWidgetItem(item, [text])
                leaf.setData(0, _POSITION_ROLE, (position, index))
                leaf.setToolTip(0, format_tooltip(text))
                leaf.setForeground(0, QColor(get_theme().muted))
        self.tree.expandAll()

    def _get_item_position(self, item: QTreeWidgetItem) -> tuple[StepPath, int]:
        position, index = item.data(0, _POSITION_ROLE)
        return list(self._items)[position], index

    def _select_item(self, item: QTreeWidgetItem | None) -> None:
        selection = self.context.selection
        if item and self._displayed_key and self._displayed_key[0] == selection.proof:
            path, index = self._get_item_position(item)
            selection.select_step(path)
            if index >= 0 and selection.step:
                selection.seek_to_evidence(_list_evidence(selection.step)[index])


def _list_evidence(step: Step) -> list[Evidence]:
    return [quotation.evidence for quotation in group_quotations(step.evidence)]


def _format_verdict(step: Step) -> str:
    if step.pending:
        return "Checking…"
    verdict = (
        f"{VERDICT_SYMBOLS[step.verdict]} {step.verdict.capitalize()} {format_probability(step)}"
    ).strip()
    return f"{verdict}\n{format_user_tag(step)}".strip()
