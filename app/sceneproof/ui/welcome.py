"""The start page, which is displayed while no clip is open."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from sceneproof.domain.explanation import Query
from sceneproof.service.sample import load_sample
from sceneproof.ui.actions import ActionRegistry
from sceneproof.ui.commands import Command
from sceneproof.ui.controls import (
    ClickableFrame,
    create_button,
    create_column,
    create_frame,
    create_label,
    create_row,
    create_stretch_row,
)


class WelcomePage(QScrollArea):
    """Offers to open a file, a directory, a clip of the library or the sample clip."""

    sample_query_selected = Signal(Query)

    def __init__(self, actions: ActionRegistry) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self._message_label = create_label(role="muted")
        self.suggestions = [self._create_suggestion(query) for query in load_sample().queries]
        heading = create_stretch_row(
            create_label("Or try a question on the sample clip", "strong"),
            create_button("Just open it", actions[Command.OPEN_SAMPLE].trigger, "link"),
            margin=7,
        )
        introduction = (
            "Ask about a video and see why: every answer is a proof that rests on lines and "
            "frames you can play. It all runs on this computer."
        )
        open_row = create_row(
            create_button("Open a video…", actions[Command.OPEN].trigger, "primary"), spacing=10
        )
        open_row.addWidget(create_button("Open a folder…", actions[Command.OPEN_DIRECTORY].trigger))
        open_row.addWidget(create_label("or drop a file or a folder here", "muted"), 1)
        start_column = create_column(
            create_label("Sceneproof", "display"),
            create_label(introduction, "muted"),
            open_row,
            create_frame(create_column(heading, *self.suggestions, spacing=0, margin=8), "card"),
            spacing=14,
        )
        title = create_stretch_row(
            create_label("Your library", "strong"),
            create_button("Collections", actions[Command.COLLECTIONS].trigger, "link"),
        )
        title.setContentsMargins(10, 11, 10, 0)
        self._library_layout = create_column(title, None, spacing=0, margin=4)
        columns = create_frame(start_column), create_frame(self._library_layout, "card")
        for column_frame, width_in_lines in zip(columns, (36, 24), strict=True):
            column_frame.setFixedWidth(width_in_lines * self.fontMetrics().height())
        self._message_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        centre_row = create_row(None, *columns, None, spacing=32)
        self.setWidget(
            create_frame(
                create_column(None, centre_row, self._message_label, None, spacing=16, margin=16)
            )
        )

    def add_library_panel(self, panel: QWidget) -> None:
        """Add the library's `panel` to the right column."""
        self._library_layout.insertWidget(1, panel, 100)

    def show_download_notice(self, notice: str) -> None:
        """Show `notice` about missing models at the bottom of the page, unless it is empty."""
        self._message_label.setText(
            notice and f"{notice}\nMeanwhile, the sample’s questions show stored examples."
        )

    def _create_suggestion(self, query: Query) -> QWidget:
        kind = "Check" if query.is_claim else "Ask"
        content = create_stretch_row(
            create_label(query.text), create_label(kind, "accent", wrap=False), margin=6
        )
        return ClickableFrame(query.text, content, lambda: self.sample_query_selected.emit(query))
