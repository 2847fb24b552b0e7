"""The Options panel, which compares all candidates and the steps at which they fail."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from sceneproof.domain.explanation import Outcome
from sceneproof.domain.formatting import find_failing_step, format_step_number
from sceneproof.domain.proof import StepPath
from sceneproof.domain.verdict_reasons import describe_step
from sceneproof.ui.context import UiContext
from sceneproof.ui.controls import (
    ClickableFrame,
    LayoutItem,
    ScrollPage,
    create_column,
    create_label,
    create_row,
)
from sceneproof.ui.panel import Panel
from sceneproof.ui.proof_widgets import create_verdict_row

_WIDEST_ROW_TEXT = "(?) Contradicted 100% likely"
_CARD_MARGINS = 56


class OptionsPanel(Panel):
    """Displays a grid with one card for each candidate answer."""

    title = "Options"
    candidate_selected = Signal()

    def __init__(self, context: UiContext) -> None:
        super().__init__(context)
        self.page = ScrollPage()
        self._column_count = 1
        self.toolbar_items = [
            create_label("Pick an option to see its proof.", "muted", wrap=False),
            None,
        ]
        self.setLayout(create_column(self.page))
        self.invalidate_on(context.selection.proof_changed)

    def update_view(self) -> None:
        """Rebuild the grid of cards for the displayed outcome."""
        outcome = self.context.selection.outcome
        if outcome is None or len(outcome.candidates) < 2:
            self.page.show_placeholder(
                "Nothing to compare",
                "When a question has several possible answers, they stand side by side here, "
                "each with the step at which it fails.",
            )
            return
        cards = [self._create_card(outcome, index) for index in range(len(outcome.candidates))]
        column_count = min(self._column_count, len(cards))
        cards += [QWidget() for _ in range(-len(cards) % column_count)]
        rows: list[LayoutItem] = []
        for start in range(0, len(cards), column_count):
            rows.append(card_row := create_row(spacing=8))
            for card in cards[start : start + column_count]:
                card_row.addWidget(card, 1)
        self.page.set_items(rows)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Rebuild the grid if a different number of columns fits."""
        card_width = self.fontMetrics().horizontalAdvance(_WIDEST_ROW_TEXT) + _CARD_MARGINS
        if self._column_count != (column_count := max(1, (self.width() - 24) // card_width)):
            self._column_count = column_count
            self.invalidate_view()

    def _select_candidate(self, outcome: Outcome, index: int, path: StepPath) -> None:
        if outcome == self.context.selection.outcome:  # A running search may have replaced it.
            self.context.selection.select_candidate(index, path)
            self.candidate_selected.emit()

    def _create_card(self, outcome: Outcome, index: int) -> QWidget:
        candidate, selection = outcome.candidates[index], self.context.selection
        proof, failing_path = candidate.proof, find_failing_step(candidate.proof)
        items: list[LayoutItem] = [
            create_label(candidate.text or "Not found", "strong"),
            create_verdict_row(proof, candidate.probability),
        ]
        if index == outcome.best and not (proof.pending or outcome.declined):
            name = "The answer" if proof.verdict.holds else "Best guess"
            items.append(create_label("Your answer" if candidate.by_user else name, "accent"))
        if failing_path is not None and not proof.pending:
            items.append(
                create_label(f"Fails at step {format_step_number(failing_path)}", "heading")
            )
        items.append(create_label(describe_step(proof.get_step(failing_path or ())), "muted"))
        card = ClickableFrame(
            candidate.text,
            create_column(*items, None, spacing=4, margin=10),
            lambda: self._select_candidate(outcome, index, failing_path or ()),
        )
        card.setProperty("outline", "current" if index == selection.candidate_index else "plain")
        return card
