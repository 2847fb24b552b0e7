"""The card that displays the progress of a running or queued query."""

from collections.abc import Sequence
from statistics import median

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame

from sceneproof.domain.explanation import Explanation, Query
from sceneproof.domain.formatting import format_duration
from sceneproof.ui.controls import create_button, create_column, create_label, create_stretch_row
from sceneproof.ui.query.answer_card import create_query_label
from sceneproof.ui.state.query_queue import PendingQuery
from sceneproof.ui.task_status import describe_progress

_REFRESH_INTERVAL_MS = 250
_MAX_COMPARED_QUERIES = 5


class PendingCard(QFrame):
    """Displays the stage of `pending_query`, and how long those like it in `history` took."""

    def __init__(self, pending_query: PendingQuery, history: Sequence[Explanation]) -> None:
        super().__init__()
        self.setProperty("role", "answer")
        self._pending_query = pending_query
        self._stage_label, self._detail_label = (
            create_label(role="strong"),
            create_label(role="muted"),
        )
        self._usual_time_text = _describe_usual_time(pending_query.query, history)
        cancel_button = create_button("Cancel", pending_query.task.cancel)
        self.setLayout(
            create_column(
                create_query_label(pending_query.query),
                create_stretch_row(self._stage_label, cancel_button),
                self._detail_label,
                margin=10,
            )
        )
        timer = QTimer(self, interval=_REFRESH_INTERVAL_MS)
        timer.timeout.connect(self._update_labels)
        timer.start()
        self._update_labels()

    def _update_labels(self) -> None:
        task, proof = self._pending_query.task, self._pending_query.outcome.proof
        stage, time_text = describe_progress(task)
        leaves = proof.leaves if proof.children else ()
        checked_count = sum(not leaf.pending for leaf in leaves)
        details = (
            f"{checked_count} of {len(leaves)} facts checked" if leaves else "",
            time_text.capitalize() + " in this stage" * (task.remaining_seconds is not None),
            self._usual_time_text,
        )
        self._stage_label.setText(stage if task.started else "Queued")
        self._detail_label.setText("\n".join(filter(None, details)))
        self._detail_label.setVisible(any(details))


def _describe_usual_time(query: Query, history: Sequence[Explanation]) -> str:
    def get_category(query: Query) -> object:
        return query.is_claim, query.listing, bool(query.options)

    durations = [
        explanation.provenance.seconds
        for explanation in history
        if explanation.provenance.models
        and not explanation.provenance.example
        and get_category(explanation.outcome.query) == get_category(query)
    ][:_MAX_COMPARED_QUERIES]
    return f"Earlier ones took about {format_duration(median(durations))}" if durations else ""
