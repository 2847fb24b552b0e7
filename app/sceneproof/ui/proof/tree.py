"""The Proof panel, with the proof tree and its navigation buttons."""

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from sceneproof.domain.formatting import describe_evidence
from sceneproof.domain.proof import Step
from sceneproof.domain.verdict_reasons import describe_step
from sceneproof.drawing.tree import TreeDrawing
from sceneproof.ui.canvas import MIN_READABLE_ZOOM, ZoomableCanvas
from sceneproof.ui.commands import Command
from sceneproof.ui.context import UiContext
from sceneproof.ui.controls import (
    ElidedLabel,
    ScrollPage,
    create_button,
    create_column,
    create_frame,
    create_row,
    create_stack,
    create_tool_button,
)
from sceneproof.ui.panel import Panel
from sceneproof.ui.style import get_theme

_FIT_ZOOMS = (0.93, 0.86, MIN_READABLE_ZOOM)
ARGUMENT_COMMANDS = (
    Command.ADD_STEP,
    Command.REMOVE_STEP,
    Command.MOVE_UP,
    Command.MOVE_DOWN,
    Command.INDENT_STEP,
    Command.OUTDENT_STEP,
    Command.PIN_LINES,
    Command.PIN_FRAME,
    Command.PIN_SPAN,
)
STEP_COMMANDS = (
    Command.PLAY_EVIDENCE,
    Command.FOLD,
    Command.ACCEPT_STEP,
    Command.REJECT_STEP,
    Command.REWORD,
    Command.SPLIT,
    Command.NOTE,
    *ARGUMENT_COMMANDS,
)


class ProofTreeView(ZoomableCanvas):
    """Displays a `TreeDrawing` of the selected proof, and maps clicks and keys to the selection."""

    def __init__(self, context: UiContext) -> None:
        super().__init__()
        self.setAccessibleName("Proof tree")
        self.setAccessibleDescription("The Outline panel has the same proof as a list.")
        self._selection, self._thumbnails = context.selection, context.thumbnails
        self._play_action = context.actions[Command.PLAY_EVIDENCE]
        self.drawing: TreeDrawing | None = None
        self._layout_key: object = None
        self.addActions(context.actions.get_actions(*STEP_COMMANDS, Command.CITE_PROOF))
        context.thumbnails.thumbnail_loaded.connect(self.viewport().update)
        context.thumbnails.aspect_changed.connect(self._update_layout)
        context.selection.proof_changed.connect(self._update_layout)
        context.selection.changed.connect(self._scroll_to_selection)

    def paint_drawing(self, painter: QPainter, exposed_rect: QRectF) -> None:
        """Paint the part of the tree within `exposed_rect`."""
        if self.drawing:
            selected_path = self._selection.path if self._selection.step else None
            self.drawing.paint(painter, get_theme(), selected_path, self._thumbnails, exposed_rect)

    def handle_click(self, point: QPointF) -> None:
        """Fold the step, select the step or open the evidence at `point`."""
        if not (hit := self.drawing and self.drawing.hit_test(point)):
            return
        if hit.is_toggle:
            self._selection.toggle_fold(hit.path)
            return
        self._selection.select_step(hit.path)
        if hit.evidence:
            self._selection.open_evidence(hit.evidence)

    def handle_double_click(self, point: QPointF) -> None:
        """Play the evidence of the step at `point`."""
        if (hit := self.drawing and self.drawing.hit_test(point)) and not hit.is_toggle:
            self._play_action.trigger()

    def get_tooltip(self, point: QPointF) -> str:
        """Return the description of the step or the evidence at `point`."""
        hit, proof = self.drawing and self.drawing.hit_test(point), self._selection.proof
        if not (hit and proof):
            return ""
        if hit.evidence:
            return f"{hit.evidence.display_text}\n{describe_evidence(hit.evidence)}"
        return "Fold or unfold" if hit.is_toggle else describe_step(proof.get_step(hit.path))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Select the previous or next step on Up or Down."""
        if self.drawing and event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self._selection.move_selection(-1 if event.key() == Qt.Key.Key_Up else 1)
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Lay out the tree for the new width."""
        self._update_layout()

    def showEvent(self, event: QShowEvent) -> None:
        """Lay out the tree, and scroll to the selected step."""
        self._update_layout()
        self._scroll_to_selection()

    def _update_layout(self) -> None:
        proof = self._selection.proof if self.isVisible() else None
        folded_paths, aspect_ratio = self._selection.folded_paths, self._thumbnails.aspect_ratio
        # Always subtract the scroll bar's width, so that showing it does not reflow the cards.
        available_width = self.width() - self.verticalScrollBar().sizeHint().width()
        layout_key = (proof, available_width, self.height(), folded_paths, aspect_ratio)
        if self._layout_key != layout_key:
            self._layout_key = layout_key
            self.drawing = self._create_drawing(proof, available_width) if proof else None
        self.set_drawing_size(self.drawing.size if self.drawing else QSizeF())

    def _create_drawing(self, proof: Step, width: float) -> TreeDrawing:
        """Return the layout for the largest legible zoom at which all of `proof` is visible."""

        def lay_out_tree(zoom: float) -> TreeDrawing:
            folded_paths, aspect = self._selection.folded_paths, self._thumbnails.aspect_ratio
            return TreeDrawing(proof, width / zoom, folded_paths, aspect=aspect)

        full_size_drawing = lay_out_tree(1)
        # A growing tree keeps its size, and one that is twice too tall cannot be made to fit.
        if proof.pending or not self.height() < full_size_drawing.size.height() < 2 * self.height():
            return full_size_drawing
        for zoom in _FIT_ZOOMS:
            if (drawing := lay_out_tree(zoom)).size.height() * zoom <= self.height():
                return drawing
        return full_size_drawing

    def _scroll_to_selection(self) -> None:
        if self.drawing and self._selection.step:
            self.ensure_visible(self.drawing.get_rect(self._selection.path))
        self.viewport().update()


class ProofPanel(Panel):
    """Displays the proof tree, and a banner if it belongs to a candidate other than the best."""

    title = "Proof"

    def __init__(self, context: UiContext) -> None:
        super().__init__(context)
        actions, selection = context.actions, context.selection
        self.view, self._placeholder = ProofTreeView(context), ScrollPage()
        self._placeholder.show_placeholder(
            "No proof yet",
            "Ask a question or check a claim.\nIts proof appears here, step by step.",
        )
        self._stack = create_stack(self._placeholder, self.view)
        self.position_label = ElidedLabel("muted")
        self._candidate_label = ElidedLabel()
        show_best_button = create_button("Back to the answer", self._select_best_candidate, "link")
        self._candidate_banner: QWidget = create_frame(
            create_row(self._candidate_label, show_best_button, margin=6), "info"
        )
        self._candidate_label.setContentsMargins(4, 0, 0, 0)
        self.toolbar_items = [
            *map(create_tool_button, actions.get_actions(Command.PREVIOUS_STEP, Command.NEXT_STEP)),
            self.position_label,
            create_tool_button(actions[Command.PLAY_PROOF], text=True),
            create_tool_button(actions[Command.PLAY_EVIDENCE], text=True),
            *self.create_zoom_buttons(self.view),
        ]
        self.setLayout(create_column(self._candidate_banner, self._stack, spacing=0))
        self.setFocusProxy(self.view)
        selection.proof_changed.connect(self._update_page)
        self.invalidate_on(selection.changed)
        actions.bind_handlers(
            {
                Command.PREVIOUS_STEP: lambda: selection.move_selection(-1),
                Command.NEXT_STEP: lambda: selection.move_selection(1),
                Command.FOLD: lambda: selection.toggle_fold(selection.path),
            }
        )

    def update_view(self) -> None:
        """Update the step counter and the candidate banner."""
        selection = self.context.selection
        outcome, paths = selection.outcome, selection.get_step_paths()
        position_text = f"{paths.index(selection.path) + 1} of {len(paths)}" if paths else ""
        self.position_label.setText(position_text)
        self._candidate_banner.setVisible(
            bool(outcome and outcome.best != selection.candidate_index)
        )
        if outcome:
            candidate = outcome.candidates[selection.candidate_index]
            prefix = (
                "The model’s"
                if outcome.by_user
                else "Yours"
                if candidate.by_user
                else "Rival option"
            )
            self._candidate_label.setText(f"{prefix}: {candidate.text or 'Not found'}")

    def _update_page(self) -> None:
        """Switch pages immediately, so that the tree can take the focus as soon as it exists."""
        self._stack.setCurrentWidget(
            self.view if self.context.selection.outcome else self._placeholder
        )

    def _select_best_candidate(self) -> None:
        if outcome := self.context.selection.outcome:
            self.context.selection.select_candidate(outcome.best)
