"""Prompts the user to copy corrections from an earlier version of the opened file."""

from collections.abc import Sequence

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from sceneproof.domain.library import ClipEntry
from sceneproof.ui.context import UiContext
from sceneproof.ui.dialogs.corrections import show_unmatched_work
from sceneproof.ui.notifications import NotificationOverlay


def offer_carry_over(window: QWidget, context: UiContext, notices: NotificationOverlay) -> None:
    """Add the offer to `notices` if the open clip has a predecessor with corrections or codings."""
    workspace, clip_id = context.workspace, context.clip_state.clip.id

    def show_result(unmatched_messages: Sequence[str]) -> None:
        if unmatched_messages:
            show_unmatched_work(window, unmatched_messages)

    def show_offer(predecessor: ClipEntry | None) -> None:
        if predecessor and context.clip_state.clip.id == clip_id:
            action = QAction("Carry the work over", notices)
            action.triggered.connect(
                lambda: context.task_bridge.observe_task(
                    workspace.transfer_work(predecessor.id, clip_id), show_result
                )
            )
            message = (
                f"This seems to be an edited copy of “{predecessor.title}”, which has corrections "
                "or codings."
            )
            notices.show_info(message, action)

    context.task_bridge.run_task(
        "Opening the clip", lambda: workspace.find_predecessor(clip_id), show_offer
    )
