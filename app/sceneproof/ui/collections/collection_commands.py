"""The handlers that create and delete collections, and add clips to them."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from sceneproof.domain.collection import COLLECTION_PREFIX, Failure, Members
from sceneproof.service.collections.collection import Collection
from sceneproof.ui.context import UiContext
from sceneproof.ui.controls import format_count
from sceneproof.ui.dialogs.input_dialogs import (
    prompt_for_confirmation,
    prompt_for_directory,
    prompt_for_files,
    prompt_for_text,
)
from sceneproof.ui.file_commands import CLIP_FILE_FILTER
from sceneproof.ui.notifications import NotificationOverlay

_MAX_DETAILED_FAILURES = 3  # In one notification.


class CollectionCommands(QObject):
    """Prompts for changes to collections, and applies them in the background."""

    collection_created = Signal(str)  # Carries `@NAME`.

    def __init__(
        self,
        window: QWidget,
        context: UiContext,
        notifications: NotificationOverlay,
    ) -> None:
        super().__init__(window)
        self._window, self._context, self._notifications = (window, context, notifications)
        self._task_bridge, self._collections = context.task_bridge, context.workspace.collections

    def create_collection(self) -> None:
        """Prompt for a name, and create an empty collection."""
        self._prompt_for_name(
            "New collection", "", lambda name: self._create_with_sources(name, ())
        )

    def save_as_collection(self, directory: Collection) -> None:
        """Prompt for a name, and create a collection of the clips in `directory`."""
        sources = [Path(directory.source)]
        self._prompt_for_name(
            "Keep as a collection",
            directory.name,
            lambda name: self._create_with_sources(name, sources),
        )

    def add_clip(self, clip_id: str, title: str) -> None:
        """Prompt for a collection, and add the clip `clip_id`, called `title`, to it."""

        def add_to_collection(name: str) -> None:
            self.add_sources(
                name, [clip_id], lambda: self._notifications.show_info(f"“{title}” is in {name}.")
            )

        self._prompt_for_name("Add the clip to a collection", "", add_to_collection)

    def add_files(self, name: str) -> None:
        """Prompt for files, and add them to the collection `name`."""
        directory = self._context.get_last_directory("open")
        prompt_for_files(
            self._window,
            "Add clips",
            directory,
            CLIP_FILE_FILTER,
            lambda paths: self.add_sources(name, paths),
        )

    def add_directory(self, name: str) -> None:
        """Prompt for a directory, and add its clips to the collection `name`."""
        prompt_for_directory(
            self._window, "Add a folder of clips", lambda path: self.add_sources(name, [path])
        )

    def add_sources(
        self,
        name: str,
        sources: Sequence[Path | str],
        on_success: Callable[[], object] = lambda: None,
    ) -> None:
        """Add `sources` to the collection `name`, call `on_success`, and report any failures."""

        def report_result(members: Members) -> None:
            on_success()
            self.report_failures(members.failures)
            if names := [entry.title for entry in members.skipped]:
                listed_names = ", ".join(names[:20]) + " …" * bool(names[20:])
                self._notifications.show_info(
                    f"Skipped {format_count(len(names), 'file')}: {listed_names}"
                )

        self._task_bridge.observe_task(self._collections.add(name, *sources), report_result)

    def delete_collection(self, name: str) -> None:
        """Delete the collection `name` after confirmation. Its clips stay in the library."""
        prompt_for_confirmation(
            self._window,
            "Remove the collection",
            f"Delete the collection “{name}”? Its clips and explanations stay in the library.",
            lambda: self._task_bridge.run_task("Saving", lambda: self._collections.remove(name)),
        )

    def report_failures(self, failures: Sequence[Failure]) -> None:
        """Show one error notification that lists `failures`, unless there are none."""
        lines = [
            f"Left out {failure.title}: {failure.error}"
            for failure in failures[:_MAX_DETAILED_FAILURES]
        ]
        if other_failures := failures[_MAX_DETAILED_FAILURES:]:
            names = ", ".join(failure.title for failure in other_failures[:20]) + " …" * bool(
                other_failures[20:]
            )
            lines.append(f"And {format_count(len(other_failures), 'other')}: {names}")
        if lines:
            self._notifications.show_error("\n".join(lines))

    def _create_with_sources(self, name: str, sources: Sequence[Path]) -> None:
        self.add_sources(
            name, sources, lambda: self.collection_created.emit(COLLECTION_PREFIX + name)
        )

    def _prompt_for_name(self, title: str, text: str, on_success: Callable[[str], object]) -> None:
        def open_dialog(names: tuple[str, ...]) -> None:
            hint = f"A new name, or one of: {', '.join(names[:12])}." if names else ""
            prompt_for_text(self._window, title, "Name", text, accept_name, hint, suggestions=names)

        def accept_name(typed_name: str) -> None:
            on_success(self._collections.normalize_name(typed_name))

        self._task_bridge.run_task("Reading the library", self._collections.names, open_dialog)
