"""Builds the parts of the window that depend on the library."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from sceneproof.domain.explanation import Query
from sceneproof.domain.settings import Settings
from sceneproof.service.workspace import Workspace
from sceneproof.ui.collections.collection_commands import CollectionCommands
from sceneproof.ui.collections.navigation import ClipNavigator
from sceneproof.ui.collections.page import CollectionPage
from sceneproof.ui.commands import VIEW, Command
from sceneproof.ui.context import UiContext
from sceneproof.ui.correction_commands import CorrectionCommands
from sceneproof.ui.dialogs.input_dialogs import prompt_for_directory
from sceneproof.ui.dialogs.models import ModelsDialog
from sceneproof.ui.dialogs.settings import prompt_for_settings
from sceneproof.ui.dialogue_commands import DialogueCommands
from sceneproof.ui.dock_layout import DockLayout
from sceneproof.ui.file_commands import FileCommands
from sceneproof.ui.library_panel import LibraryPanel
from sceneproof.ui.main_window import MainWindow
from sceneproof.ui.model_download import ModelDownloadStatus
from sceneproof.ui.model_status import ModelStatus
from sceneproof.ui.report_commands import ReportCommands
from sceneproof.ui.task_status import TaskStatus


class MainContent:
    """Creates the panels and command handlers, and switches between the window's pages."""

    def __init__(self, window: MainWindow, workspace: Workspace) -> None:
        self._window = window
        self.context = context = UiContext(window, workspace, window.commands, window.preferences)
        self.file_commands = FileCommands(window, context, window.notifications)
        self._correction_commands = CorrectionCommands(window, context)
        self._dialogue_commands = DialogueCommands(window, context)
        self._report_commands = ReportCommands(
            window, context, self.file_commands.exports, window.notifications
        )
        self.model_download = ModelDownloadStatus(context, window.notifications)
        window.statusBar().addPermanentWidget(self.model_download)
        self.model_status = ModelStatus(context)
        window.statusBar().addPermanentWidget(self.model_status)
        context.task_bridge.error_occurred.connect(window.notifications.show_error)
        context.pack_changed.connect(
            lambda: window.welcome_page.show_download_notice(context.download_notice)
        )

    def build_in_stages(self) -> Iterator[None]:
        """Build the panels, yielding to the event loop after each, and attach them to the
        window.
        """
        window, context = self._window, self.context
        self.dock_layout = DockLayout(context)
        window.pages.addWidget(self.dock_layout)  # Add it while empty: reparenting restyles it.
        yield from self.dock_layout.build_in_stages(self.file_commands, window.menus[VIEW])
        self.recent_clips = LibraryPanel(context, self.file_commands)
        self.collection_commands = CollectionCommands(window, context, window.notifications)
        self._navigator = ClipNavigator(window, context, self.file_commands, window.notifications)
        self._navigator.proof_focus_requested.connect(
            self.dock_layout.query_panel.proof_focus_requested
        )
        self.recent_clips.add_to_collection_requested.connect(self.collection_commands.add_clip)
        self.dock_layout.library.add_to_collection_requested.connect(
            self.collection_commands.add_clip
        )
        self.collection_commands.collection_created.connect(self.show_collections)
        self.file_commands.collection_requested.connect(self.show_collections)
        context.query_queue.multi_clip_rerun_requested.connect(
            lambda query: self.show_collections(query.across, query)
        )
        context.actions.bind_handlers({Command.ADD_TO_COLLECTION: self._add_to_collection})
        window.welcome_page.add_library_panel(self.recent_clips)
        self.task_status = TaskStatus(context)
        window.statusBar().addWidget(self.task_status, 1)
        context.clip_state.clip_opened.connect(self._show_current_page)
        context.selection.changed.connect(window.defer_repaint)
        window.attach_content(self)

    @cached_property
    def collection_page(self) -> CollectionPage:
        """The page of collections, which is created on first use."""
        page = CollectionPage(
            self.context, self.file_commands, self._window.notifications, self.collection_commands
        )
        page.proof_focus_requested.connect(self.dock_layout.query_panel.proof_focus_requested)
        page.exit_requested.connect(self._show_current_page)
        self._window.pages.addWidget(page)
        return page

    def show_collections(self, source: Path | str = "", query: Query | None = None) -> None:
        """Show the collection or directory `source`, and run `query` on it if given.

        The open clip is closed first, so that its shortcuts and audio do not stay active.
        """
        self.file_commands.close_clip()
        self._window.pages.setCurrentWidget(self.collection_page)
        self.collection_page.open_collection(source, query)

    def run_command(self, command: Command) -> None:
        """Run `command`, which is one of the commands that the window defers."""
        window = self._window
        handlers: dict[Command, Callable[[], object]] = {
            Command.OPEN: self.file_commands.prompt_and_open_file,
            Command.OPEN_SAMPLE: self.open_sample,
            Command.OPEN_DIRECTORY: lambda: prompt_for_directory(
                window, "Open a folder of clips", self.show_collections
            ),
            Command.COLLECTIONS: self.show_collections,
            Command.IMPORT: self.file_commands.prompt_and_import_file,
            Command.SEARCH: self.focus_search,
            Command.MODELS: lambda: ModelsDialog(window, self.context),
            Command.SETTINGS: self.show_settings,
        }
        handlers[command]()

    def open_source(self, source: Path, subtitles: Path | None) -> None:
        """Open the clip or collection `source`, with the optional `subtitles` file."""
        self.file_commands.open_source(source, subtitles)

    def open_sample(self, query: Query | None = None) -> None:
        """Open the sample clip, and then run `query` if one is given."""
        self.file_commands.open_sample(query)

    def handle_drop(self, paths: list[Path]) -> None:
        """Open the dropped `paths`, or add them to the displayed collection."""
        pages = self._window.pages
        is_collection_page = pages.currentWidget() not in (
            self.dock_layout,
            self._window.welcome_page,
        )
        if not (is_collection_page and self.collection_page.add_dropped_paths(paths)):
            self.file_commands.handle_drop(paths)

    def reload_library(self) -> None:
        """Reload what other processes have written to the library."""
        self.context.task_bridge.run_task("Reading the library", self.context.workspace.refresh)

    def focus_search(self) -> None:
        """Show the library, and give the focus to its search field."""
        library_panel = self.recent_clips
        if self.context.clip_state.is_open:
            self.dock_layout.show_panel(library_panel := self.dock_layout.library)
        else:
            self._show_current_page()
        library_panel.search_field.setFocus()
        library_panel.search_field.selectAll()

    def show_settings(self) -> None:
        """Open the dialog of search settings, and save what the user accepts."""
        workspace = self.context.workspace

        def save_settings(settings: Settings) -> None:
            self.context.task_bridge.run_task(
                "Saving", lambda: setattr(workspace, "settings", settings)
            )

        prompt_for_settings(self._window, workspace.settings, save_settings)

    def shut_down(self) -> None:
        """Save the dock layout, and stop playback and all threads."""
        self.dock_layout.layouts.store_current_layout()
        self.context.shut_down()

    def _add_to_collection(self) -> None:
        clip = self.context.clip_state.clip
        self.collection_commands.add_clip(clip.id, clip.title)

    def _show_current_page(self) -> None:
        window, clip_state = self._window, self.context.clip_state
        window.pages.setCurrentWidget(
            self.dock_layout if clip_state.is_open else window.welcome_page
        )
        self.dock_layout.setEnabled(clip_state.is_open)  # Floating panels remain visible.
        window.setWindowTitle(f"{clip_state.clip.title} – " * clip_state.is_open + "Sceneproof")
        if clip_state.explanations:
            self.dock_layout.proof.setFocus()
        elif clip_state.is_open:
            self.dock_layout.query_panel.form.text.setFocus()
        window.defer_repaint()
