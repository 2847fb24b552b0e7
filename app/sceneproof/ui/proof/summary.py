"""The Summary panel, which displays a summary as prose whose sentences play."""

from PySide6.QtCore import QUrl
from PySide6.QtGui import QColor, QFont, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QTextBrowser, QTextEdit

from sceneproof.domain.explanation import Explanation
from sceneproof.domain.formatting import VERDICT_SYMBOLS, format_summary_sentence
from sceneproof.domain.moments import build_moment
from sceneproof.domain.proof import Listing, Step, Verdict
from sceneproof.domain.summary import split_paragraphs
from sceneproof.domain.verdict_reasons import describe_step
from sceneproof.drawing.text import create_font
from sceneproof.ui.commands import Command
from sceneproof.ui.context import UiContext
from sceneproof.ui.controls import (
    ElidedLabel,
    ScrollPage,
    create_button,
    create_column,
    create_stack,
    format_tooltip,
)
from sceneproof.ui.panel import Panel
from sceneproof.ui.style import get_theme

_LINE_HEIGHT_PERCENT = 135
_SIGN_LEGEND = (
    f"{VERDICT_SYMBOLS[Verdict.CONDITIONAL]} marks a sentence that rests on an assumption."
)


class SummaryPanel(Panel):
    """Displays the selected summary, or else the clip's newest one."""

    title = "Summary"

    def __init__(self, context: UiContext) -> None:
        super().__init__(context)
        self.browser, self._placeholder = QTextBrowser(openLinks=False), ScrollPage()
        self.browser.setAccessibleName("Summary")
        self.browser.document().setDocumentMargin(18)
        self.browser.anchorClicked.connect(self._play_sentence)
        self._stack, self._caption = (
            create_stack(self._placeholder, self.browser),
            ElidedLabel("muted"),
        )
        self._play_button = create_button("Play all", self._play_all, "link")
        self.toolbar_items = [
            self._caption,
            self._play_button,
        ]
        self.setLayout(create_column(self._stack))
        self.setFocusProxy(self.browser)
        self.sentence_cursors: dict[int, QTextCursor] = {}  # By the index of the sentence's step.
        self._displayed_key: object = None
        self.invalidate_on(
            context.selection.changed,
            context.clip_state.explanations_changed,
            context.query_queue.changed,
        )

    def update_view(self) -> None:
        """Display the summary with its selected sentence, or why there is none."""
        summary, selection = self._find_summary(), self.context.selection
        is_running = any(
            pending_query.query.listing is Listing.SUMMARY
            for pending_query in self.context.query_queue.pending_queries
        )
        is_readable = bool(summary and summary.outcome.proof.children and not is_running)
        self._stack.setCurrentWidget(self.browser if is_readable else self._placeholder)
        self._play_button.setVisible(is_readable and self.context.clip_state.duration > 0)
        self._caption.setText("Click a sentence to play it." * self._play_button.isVisible())
        if not (summary and is_readable):
            self._show_placeholder(summary, is_running)
            return
        if self._displayed_key != (display_key := (summary, get_theme().dark)):
            self._displayed_key = display_key
            self._write_document(summary)
        is_selected = selection.step and selection.explanation == summary and selection.path
        self._highlight_sentence(selection.path[0] if is_selected else None)

    def _find_summary(self) -> Explanation | None:
        explanations = (self.context.selection.explanation, *self.context.clip_state.explanations)
        return next(
            (
                explanation
                for explanation in explanations
                if explanation and explanation.outcome.proof.listing is Listing.SUMMARY
            ),
            None,
        )

    def _show_placeholder(self, summary: Explanation | None, is_running: bool) -> None:
        if is_running:
            self._placeholder.show_placeholder("Summarising…", "You can go on working meanwhile.")
        elif summary:
            self._placeholder.show_placeholder(
                "Nothing to summarise", summary.outcome.proof.rationale
            )
        else:
            self._placeholder.show_placeholder(
                "What happens?",
                "Get the clip in a few sentences, each with its proof.",
                create_button(
                    "Summarise", self.context.actions[Command.SUMMARY].trigger, "primary"
                ),
            )

    def _write_document(self, summary: Explanation) -> None:
        theme, proof = get_theme(), summary.outcome.proof
        self.browser.clear()
        cursor, block_format = QTextCursor(self.browser.document()), QTextBlockFormat()
        block_format.setLineHeight(
            _LINE_HEIGHT_PERCENT, QTextBlockFormat.LineHeightTypes.ProportionalHeight.value
        )
        block_format.setBottomMargin(10)
        cursor.setBlockFormat(block_format)
        ranges = {}
        for title, indexes in split_paragraphs(proof, self.context.clip_state.graph.chapters):
            if title:
                cursor.insertText(title, _create_format(15, theme.text, QFont.Weight.DemiBold))
                cursor.insertBlock()
            for index in indexes:
                start = cursor.position()
                _insert_sentence(cursor, index, proof.children[index])
                ranges[index] = start, cursor.position()
                cursor.insertText(" ", _create_format(15, theme.text))
            cursor.insertBlock()
        has_assumptions = any(step.verdict is Verdict.CONDITIONAL for step in proof.children)
        notes = [
            "Its evidence has changed since this was written." * summary.stale,
            proof.rationale,
            _SIGN_LEGEND * has_assumptions,
        ]
        cursor.insertText(" ".join(filter(None, notes)), _create_format(12, theme.muted))
        self.sentence_cursors = {}
        for index, (start, end) in ranges.items():
            self.sentence_cursors[index] = QTextCursor(self.browser.document())
            self.sentence_cursors[index].setPosition(end)
            self.sentence_cursors[index].setPosition(start, QTextCursor.MoveMode.KeepAnchor)

    def _highlight_sentence(self, index: int | None) -> None:
        highlights = []
        if index in self.sentence_cursors:
            highlight, theme = QTextEdit.ExtraSelection(), get_theme()
            highlight.cursor = self.sentence_cursors[index]
            highlight.format.setBackground(QColor(theme.blend_tint(theme.accent, 0.2)))
            highlights.append(highlight)
            start_cursor = QTextCursor(highlight.cursor)
            start_cursor.clearSelection()
            self.browser.setTextCursor(start_cursor)
        self.browser.setExtraSelections(highlights)

    def _select_summary(self) -> None:
        if (summary := self._find_summary()) != self.context.selection.explanation:
            self.context.selection.show_explanation(summary, seek=False)

    def _play_sentence(self, url: QUrl) -> None:
        self._select_summary()
        self.context.selection.select_step((int(url.path()),))
        self.context.actions[Command.PLAY_EVIDENCE].trigger()

    def _play_all(self) -> None:
        self._select_summary()
        self.context.actions[Command.PLAY_PROOF].trigger()


def _create_format(
    size: int, colour: str, weight: QFont.Weight = QFont.Weight.Normal
) -> QTextCharFormat:
    char_format = QTextCharFormat()
    char_format.setFont(create_font(size, weight))
    char_format.setForeground(QColor(colour))
    return char_format


def _insert_sentence(cursor: QTextCursor, index: int, step: Step) -> None:
    """Insert the claim of `step` as a link to `index`, with its time and any verdict sign."""
    theme, holds = get_theme(), step.verdict.holds
    claim_format = _create_format(15, theme.text if holds else theme.muted)
    claim_format.setFontStrikeOut(not holds)
    for text, char_format in (
        (f"{build_moment(step).place}\N{NBSP}", _create_format(11, theme.accent)),
        (format_summary_sentence(step), claim_format),
    ):
        char_format.setAnchor(True)
        char_format.setAnchorHref(f"sentence:{index}")
        char_format.setToolTip(format_tooltip(describe_step(step)))
        cursor.insertText(text, char_format)
