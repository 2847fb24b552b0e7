"""The dialog that lists the user's corrections to the open clip."""

from collections.abc import Sequence

from PySide6.QtWidgets import QListWidget, QWidget

from sceneproof.domain.library import Edit
from sceneproof.ui.controls import create_label
from sceneproof.ui.dialogs.form import Dialog
from sceneproof.ui.entry_list import EntryList, ListEntry
from sceneproof.ui.times import format_local_time

_OBSOLETE_SUFFIX = " · no longer applies: what it corrected is gone"


def show_corrections(
    parent: QWidget, edits: Sequence[Edit], unmatched_messages: Sequence[str]
) -> None:
    """Open a dialog over `parent` that lists `edits`, newest first, and `unmatched_messages`."""
    dialog = Dialog(parent, "My corrections")
    edit_list: EntryList[Edit] = EntryList("Corrections")
    edit_list.set_entries(
        [
            ListEntry(
                edit,
                edit.label,
                format_local_time(edit.created) + _OBSOLETE_SUFFIX * (not edit.applies),
            )
            for edit in reversed(edits)
        ]
    )
    dialog.resize(520, 420)
    heading = (
        "Newest first. Undo takes them back in this order." if edits else "There are none yet."
    )
    unmatched_widgets = _create_unmatched_widgets(unmatched_messages) if unmatched_messages else ()
    dialog.open_with_items(create_label(heading, "muted"), edit_list, *unmatched_widgets)


def show_unmatched_work(parent: QWidget, messages: Sequence[str]) -> None:
    """Open a dialog over `parent` that lists `messages`, the work that was not carried over."""
    dialog = Dialog(parent, "Not carried over")
    dialog.resize(520, 320)
    dialog.open_with_items(*_create_unmatched_widgets(messages))


def _create_unmatched_widgets(messages: Sequence[str]) -> tuple[QWidget, QWidget]:
    message_list = QListWidget()
    message_list.setObjectName("unmatched")
    message_list.setAccessibleName("Unmatched work")
    message_list.setWordWrap(True)
    message_list.addItems(messages)
    return create_label("This work has no match in the present dialogue.", "muted"), message_list
