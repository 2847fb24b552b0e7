"""Selects and describes events and links, for both the graph and the timeline."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

from sceneproof.domain.causal import Event, Link
from sceneproof.domain.chapters import is_chapter
from sceneproof.domain.formatting import USER_TAG, describe_link, format_event_location
from sceneproof.ui.commands import Command
from sceneproof.ui.context import UiContext

CAUSE_COMMANDS = (
    Command.CONFIRM_LINK,
    Command.REJECT_LINK,
    Command.EDIT_EVENT,
    Command.DELETE_EVENT,
    Command.INSPECT_PAIR,
    Command.ADD_LINK,
    Command.MERGE_EVENTS,
    Command.ADD_EVENT,
    Command.FOLD_CHAPTER,
    Command.FOLD_CHAPTERS,
)
_EXTEND_MODIFIERS = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier


def select_item(context: UiContext, item: Event | Link | None) -> None:
    """Select the clicked event or link `item`, or clear the selection if it is None."""
    selection = context.selection
    if isinstance(item, Link):
        selection.select_link(item.cause, item.effect)
    elif item is None or item.id not in context.clip_state.events:
        selection.clear_events()
    # A right click on a selected event keeps the selection for the context menu.
    elif not (
        item.id in selection.event_ids
        and QGuiApplication.mouseButtons() & Qt.MouseButton.RightButton
    ):
        selection.select_event(
            item.id, extend=bool(QGuiApplication.keyboardModifiers() & _EXTEND_MODIFIERS)
        )


def get_default_command(event: Event) -> Command:
    """Return the command that a double click on `event` triggers."""
    return Command.FOLD_CHAPTER if is_chapter(event.id) else Command.EDIT_EVENT


def format_event_position(context: UiContext, event: Event) -> str:
    """Return the position of `event` in the clip, tagged if the user set it."""
    return format_event_location(context.clip_state.graph, event) + f" · {USER_TAG}" * event.by_user


def format_item_tooltip(context: UiContext, item: Event | Link) -> str:
    """Return the tooltip of the event or link `item`."""
    if isinstance(item, Event):
        return f"{format_event_position(context, item)}\n{item.text}"
    events_by_id = context.clip_state.events
    event_texts = "\n→ ".join(
        events_by_id[event_id].text
        for event_id in (item.cause, item.effect)
        if event_id in events_by_id
    )
    return f"{event_texts}\n({describe_link(item)})"
