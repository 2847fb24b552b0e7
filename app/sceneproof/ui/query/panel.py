"""The Ask panel, which holds the query form, the answer card and the history."""

from collections.abc import Iterator

from PySide6.QtCore import Signal

from sceneproof.domain.explanation import Explanation
from sceneproof.domain.proof import Listing
from sceneproof.ui.commands import Command
from sceneproof.ui.context import UiContext
from sceneproof.ui.controls import (
    ElidedLabel,
    LayoutItem,
    ScrollPage,
    create_button,
    create_column,
    create_frame,
    create_label,
    create_splitter,
    create_tool_button,
)
from sceneproof.ui.entry_list import EntryList, ListEntry
from sceneproof.ui.panel import Panel
from sceneproof.ui.query.answer_card import (
    create_answer_card,
    create_proof_card,
    format_authorship,
    format_headline,
    format_scope,
)
from sceneproof.ui.query.form import ClipQueryForm
from sceneproof.ui.query.pending_card import PendingCard
from sceneproof.ui.query.suggestions import QuestionSuggestions
from sceneproof.ui.state.query_queue import PendingQuery


class QueryPanel(Panel):
    """Displays the query form, the selected explanation's answer and the clip's history."""

    title = "Ask"
    proof_focus_requested = Signal()

    def __init__(self, context: UiContext) -> None:
        super().__init__(context)
        actions = context.actions
        self.form, self.answer_page = ClipQueryForm(context), ScrollPage()
        self.suggestions = QuestionSuggestions(self, context)
        self.history: EntryList[str | PendingQuery] = EntryList("History")
        self.history.setMinimumHeight(50)
        heading = create_label("History", "heading")
        heading.setContentsMargins(12, 0, 0, 2)
        actions.bind_handlers({Command.EDIT_QUESTION: self._edit_question})
        explanation_actions = actions.get_actions(Command.RUN_AGAIN, Command.EXPORT_EXPLANATION)
        self.history.addActions(
            [
                actions[Command.EDIT_QUESTION],
                *explanation_actions,
                actions[Command.DELETE_EXPLANATION],
            ]
        )
        self._clip_title = ElidedLabel("muted")
        self.toolbar_items = [self._clip_title, *map(create_tool_button, explanation_actions)]

        form_layout = create_column(self.form)
        form_layout.setContentsMargins(10, 10, 10, 0)
        # The splitter keeps the history in place when the answer's height changes.
        self._history_frame = create_frame(create_column(heading, self.history, spacing=0))
        upper_layout = create_column(form_layout, spacing=0)
        upper_layout.addWidget(self.answer_page, 1)
        splitter = create_splitter(create_frame(upper_layout), self._history_frame, [720, 280])
        self.setLayout(create_column(create_frame(create_column(splitter), "page")))
        self.setMinimumWidth(280)
        self._displayed_key: object = None

        self.history.row_selected.connect(self._open_history_entry)
        self.history.itemClicked.connect(self._open_history_entry)
        self.history.itemClicked.connect(self.proof_focus_requested)
        self.invalidate_on(
            context.clip_state.explanations_changed,
            context.selection.proof_changed,
            context.query_queue.changed,
            context.pack_changed,
            self.suggestions.changed,
        )

    def update_view(self) -> None:
        """Update the answer card and the history list."""
        context = self.context
        explanation, displayed_query = (
            context.selection.explanation,
            context.query_queue.displayed_query,
        )
        self._clip_title.setText(context.clip_state.clip.title)
        display_key = displayed_query or (
            explanation and (explanation, self.suggestions.list_queries())
        )
        if not display_key or display_key != self._displayed_key:
            self.answer_page.set_items(self._create_answer_items(), spacing=3, margin=10)
        self._displayed_key = display_key
        entries: list[ListEntry[str | PendingQuery]] = [
            ListEntry(
                pending_query,
                pending_query.query.text,
                "Searching…" if pending_query.task.started else "Queued",
                pending=True,
            )
            for pending_query in reversed(context.query_queue.pending_queries)
        ]
        entries += map(_create_history_entry, context.clip_state.explanations)
        self.history.set_entries(entries, explanation.id if explanation else displayed_query)
        self._history_frame.setVisible(bool(entries))

    def _create_answer_items(self) -> Iterator[LayoutItem]:
        context = self.context
        if explanation := context.selection.explanation:
            yield create_answer_card(context, explanation)
            yield from self.suggestions.create_items()
        elif displayed_query := context.query_queue.displayed_query:
            yield PendingCard(displayed_query, context.clip_state.explanations)
        elif outcome := context.selection.outcome:
            yield create_proof_card(outcome)
        else:
            yield create_label(
                "Ask a question, state a claim to check, or name something to find.", "muted"
            )
            yield from self.suggestions.create_items()
            yield create_label("Or build a proof yourself", "heading")
            new_argument_action = context.actions[Command.NEW_ARGUMENT]
            yield create_button(new_argument_action.text(), new_argument_action.trigger, "link")
            yield create_label(context.download_notice, "muted")

    def _open_history_entry(self) -> None:
        value, selection = self.history.current_value, self.context.selection
        if isinstance(value, PendingQuery):
            self.context.query_queue.display_query(value)
        else:
            selection.show_explanation(self.context.clip_state.find_explanation(value))

    def _edit_question(self) -> None:
        if outcome := self.context.selection.outcome:
            self.context.actions[Command.ASK].trigger()
            self.context.selection.select_span(outcome.query.span)
            self.form.set_query(outcome.query)
            self.form.text.setFocus()


def _create_history_entry(explanation: Explanation) -> ListEntry[str | PendingQuery]:
    outcome = explanation.outcome
    tags = ["Stale"] * explanation.stale + ["Search"] * (outcome.query.listing is Listing.EVERY)
    tags += ["Example"] * explanation.provenance.example
    tags += [format_authorship(outcome), format_scope(outcome.query)]
    detail = " · ".join(filter(None, [*tags, format_headline(outcome)]))
    return ListEntry(explanation.id, outcome.query.text, detail, outcome.proof.verdict)
