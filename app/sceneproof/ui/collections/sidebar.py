"""The sidebar that lists collections, recent directories and past multi-clip queries."""

from collections.abc import Callable

from PySide6.QtCore import Signal

from sceneproof.domain.collection import COLLECTION_PREFIX, Asked, get_collection_name
from sceneproof.domain.library import Topic
from sceneproof.service.collections.collection import Collection
from sceneproof.ui.commands import Command
from sceneproof.ui.context import UiContext
from sceneproof.ui.controls import (
    create_button,
    create_column,
    create_frame,
    create_label,
    create_row,
    create_stretch_row,
    format_count,
)
from sceneproof.ui.entry_list import EntryList, ListEntry
from sceneproof.ui.panel import Panel

_DIRECTORIES_KEY, _MAX_RECENT_DIRECTORIES = "collections/folders", 5


class CollectionSidebar(Panel):
    """Lists the collections and directories, and the query history of the selected one."""

    title = "Collections"
    refreshed = Signal()

    def __init__(
        self, context: UiContext, on_create: Callable[[], object], on_exit: Callable[[], object]
    ) -> None:
        super().__init__(context)
        self._current_collection: Collection | None = None
        self.collection_list: EntryList[str] = EntryList("Collections and folders")
        self.history: EntryList[str] = EntryList("Questions across the clips")
        self._heading = create_label("Asked across these clips", "heading")
        self._heading.setContentsMargins(12, 0, 0, 2)
        header = create_column(
            create_stretch_row(
                create_label(self.title, "title"),
                create_button("Back to the start", on_exit, "link"),
            ),
            create_row(
                create_button("New…", on_create),
                create_button("Open a folder…", context.actions[Command.OPEN_DIRECTORY].trigger),
                None,
            ),
            margin=12,
            spacing=8,
        )
        content = create_column(
            header, self.collection_list, self._heading, self.history, spacing=0
        )
        content.setContentsMargins(0, 0, 0, 8)
        self.setLayout(create_column(create_frame(content, "card")))
        self.setFixedWidth(18 * self.fontMetrics().height())
        self.invalidate_on_topics(Topic.LIBRARY)

    def select_collection(self, collection: Collection | None) -> None:
        """Highlight `collection`, and add it to the recent directories if it is a directory."""
        self._current_collection = collection
        if collection and collection.is_folder:
            directories = dict.fromkeys([*self._get_recent_directories(), collection.source])
            self.context.preferences.setValue(
                _DIRECTORIES_KEY, list(directories)[-_MAX_RECENT_DIRECTORIES:]
            )
        self.invalidate_view()

    def remove_directory(self, directory: str) -> None:
        """Remove `directory` from the recent directories."""
        self.context.preferences.setValue(
            _DIRECTORIES_KEY,
            [
                recent_directory
                for recent_directory in self._get_recent_directories()
                if recent_directory != directory
            ],
        )

    def update_view(self) -> None:
        """Load the collections and the query history in the background, and display them."""
        collection, get_sizes = self._current_collection, self.context.workspace.collections.sizes
        self.context.task_bridge.run_task(
            "Reading the library",
            lambda: (get_sizes(), collection.asked() if collection else ()),
            lambda result: (
                self._show_lists(*result) if collection is self._current_collection else None
            ),
        )

    def _show_lists(self, sizes: dict[str, int], past_queries: tuple[Asked, ...]) -> None:
        entries = [
            ListEntry(COLLECTION_PREFIX + name, name, format_count(clip_count, "clip"))
            for name, clip_count in sizes.items()
        ]
        entries += (
            ListEntry(directory, get_collection_name(directory), f"Folder · {directory}")
            for directory in self._get_recent_directories()
        )
        self.collection_list.set_entries(
            entries, self._current_collection.source if self._current_collection else None
        )
        self.history.set_entries(
            [
                ListEntry(past_query.id, past_query.question, past_query.created[:10])
                for past_query in past_queries
            ]
        )
        self._heading.setVisible(bool(past_queries))
        self.history.setVisible(bool(past_queries))
        self.refreshed.emit()

    def _get_recent_directories(self) -> list[str]:
        stored_value = self.context.preferences.value(_DIRECTORIES_KEY) or []
        return list(map(str, stored_value if isinstance(stored_value, list) else [stored_value]))
