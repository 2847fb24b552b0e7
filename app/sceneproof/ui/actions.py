"""Creates one QAction for each entry in the table of commands."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar

from sceneproof.ui.commands import Command, Precondition
from sceneproof.ui.style import ICON_NAME_PROPERTY


class ActionRegistry(QObject):
    """Maps each `Command` to its QAction, and manages handlers, menus and enabled states."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._satisfied_preconditions: Precondition | None = None
        self._actions = {command: self.create_action(command, self) for command in Command}
        for command, action in self._actions.items():
            if command.value.shortcuts:
                action.setShortcuts(QKeySequence.listFromString(command.value.shortcuts))

    def __getitem__(self, command: Command) -> QAction:
        return self._actions[command]

    def get_actions(self, *commands: Command) -> list[QAction]:
        """Return the actions of `commands`, in the same order."""
        return [self[command] for command in commands]

    def bind_handlers(self, handlers: Mapping[Command, Callable[[], object]]) -> None:
        """Connect each command in `handlers` to its callback."""
        for command, handler in handlers.items():
            self[command].triggered.connect(lambda _=False, callback=handler: callback())

    def update_enabled(self, satisfied_preconditions: Precondition) -> None:
        """Enable exactly those actions whose preconditions are all in `satisfied_preconditions`."""
        if satisfied_preconditions != self._satisfied_preconditions:
            self._satisfied_preconditions = satisfied_preconditions
            for command, action in self._actions.items():
                action.setEnabled(command.value.preconditions in satisfied_preconditions)

    def populate_menu_bar(self, menu_bar: QMenuBar) -> dict[str, QMenu]:
        """Add every action to its menu in `menu_bar`, and return the menus by title."""
        menus: dict[str, QMenu] = {}
        for command, action in self._actions.items():
            spec = command.value
            if spec.menu not in menus:
                menus[spec.menu] = QMenu(spec.menu, menu_bar)
                menu_bar.addMenu(menus[spec.menu])
            if spec.starts_group:
                menus[spec.menu].addSeparator()
            menus[spec.menu].addAction(action)
        return menus

    @staticmethod
    def create_action(command: Command, parent: QObject) -> QAction:
        """Return an action with the title and icon of `command` but no shortcut, owned by
        `parent`.
        """
        spec = command.value
        action = QAction(spec.title, parent, checkable=spec.is_checkable, iconVisibleInMenu=False)
        action.setData(spec.menu)
        title = spec.title.removesuffix("…")
        action.setIconText(title)
        action.setToolTip(f"{title} ({spec.shortcuts.split(';')[0]})" if spec.shortcuts else title)
        action.setProperty(ICON_NAME_PROPERTY, spec.icon)  # The icon is rendered on first use.
        return action
