"""The handlers of the commands that open, relink, delete and import clips."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from sceneproof.domain.explanation import Query
from sceneproof.domain.export_bundle import (
    ImportConflict,
)
from sceneproof.domain.library import Hit, HitKind
from sceneproof.domain.source import DIALOGUE_SUFFIXES, RECORDING_SUFFIXES, describe_dialogue
from sceneproof.service.session import ClipSession
from sceneproof.ui.carry_over import offer_carry_over
from sceneproof.ui.commands import Command
from sceneproof.ui.context import UiContext
from sceneproof.ui.dialogs.export import show_import_conflicts
from sceneproof.ui.dialogs.input_dialogs import (
    prompt_for_confirmation,
    prompt_for_file,
)
from sceneproof.ui.export_commands import ExportCommands
from sceneproof.ui.notifications import NotificationOverlay
from sceneproof.ui.state.clip_state import preload_session

_RECORDING_PATTERNS, _DIALOGUE_PATTERNS = (
    " ".join(f"*{suffix}" for suffix in kinds) for kinds in (RECORDING_SUFFIXES, DIALOGUE_SUFFIXES)
)
CLIP_FILE_FILTER = (
    f"Recordings, subtitles and transcripts ({_RECORDING_PATTERNS} {_DIALOGUE_PATTERNS})"
)
_IDLE_DELAY_MS = 3000  # A query typed immediately should not wait for the vision model to load.


class FileCommands(QObject):
    """Opens clips, and reports the results as notifications."""

    hit_selected = Signal(HitKind)  # A search result has been selected in its panel.
    collection_requested = Signal(object)  # A directory's path, or `@NAME`.

    def __init__(
        self, window: QWidget, context: UiContext, notifications: NotificationOverlay
    ) -> None:
        super().__init__(window)
        self._window, self._context, self._notifications = window, context, notifications
        self._workspace, self._clip_state = context.workspace, context.clip_state
        self.exports = ExportCommands(window, context, notifications)
        self._displayed_messages: tuple[str, ...] = ()
        self._source_summary = ""
        self._idle_timer = QTimer(self, singleShot=True, interval=_IDLE_DELAY_MS)
        self._idle_timer.timeout.connect(self._prepare_frames)
        # Connected first, so that it runs before the panels are laid out.
        context.clip_state.clip_opened.connect(self._update_dialogue_notifications)
        context.clip_state.lines_changed.connect(self._update_dialogue_notifications)
        context.clip_state.video_changed.connect(self._start_indexing)
        context.query_queue.query_finished.connect(self._idle_timer.start)
        context.clip_state.clip_opened.connect(self._idle_timer.stop)
        context.closing.connect(self._idle_timer.stop)
        context.actions.bind_handlers(
            {
                Command.LOAD_SUBTITLES: lambda: self._prompt_for_file(
                    "Load subtitles",
                    f"Subtitles and transcripts ({_DIALOGUE_PATTERNS})",
                    self._load_subtitles,
                ),
                Command.RELINK: lambda: self._prompt_for_file(
                    "Find the video", f"Recordings ({_RECORDING_PATTERNS})", self._relink_video
                ),
                Command.CLOSE_CLIP: self.close_clip,
                Command.DELETE_CLIP: lambda: self.delete_clip(
                    self._clip_state.clip.id, self._clip_state.clip.title
                ),
            }
        )

    def prompt_and_open_file(self) -> None:
        """Let the user select a file, and open it."""
        self._prompt_for_file("Open", CLIP_FILE_FILTER, self.open_source)

    def close_clip(self) -> None:
        """Close the open clip."""
        self._set_session(None)

    def prompt_and_import_file(self) -> None:
        """Let the user select an exported .json file, and import it."""
        self._prompt_for_file("Import", "Sceneproof data (*.json)", self._import_file)

    def open_source(self, source: Path, subtitles: Path | None = None) -> None:
        """Open the clip, collection or export at `source`, with the optional `subtitles` file."""
        if self._workspace.is_collection(str(source)):
            self.collection_requested.emit(source if source.is_dir() else str(source))
            return
        if self._workspace.is_importable(source):
            self._import_file(source)
            return
        title, open_session = (
            f"Opening {source.name}",
            partial(self._workspace.open, source, subtitles),
        )
        self._open_session(title, open_session, self._align_lines_if_ready, show_summary=True)

    def open_sample(self, query: Query | None = None) -> None:
        """Open the sample clip and run any `query`, or show its example if models are missing."""

        def show_result() -> None:
            pack = self._context.pack
            examples = [
                explanation
                for explanation in self._clip_state.explanations
                if explanation.provenance.example and explanation.outcome.query == query
            ]
            if examples and not (pack and pack.installed):
                self._context.selection.show_explanation(examples[0])
            elif query:
                self._context.query_queue.submit_query(query)

        self._open_session("Opening the sample clip", self._workspace.open_sample, show_result)

    def reopen_clip(self, identifier: str, on_success: Callable[[], object] = lambda: None) -> None:
        """Open the stored clip that `identifier` refers to, and then call `on_success`."""
        if identifier == self._clip_state.clip.id:
            on_success()
        else:
            self._open_session(
                "Opening the clip", lambda: self._workspace.reopen(identifier), on_success
            )

    def handle_drop(self, paths: Sequence[Path]) -> None:
        """Open the dropped `paths`.

        A subtitle file alone is loaded into the open video, if there is one.
        """
        subtitle_paths = [path for path in paths if path.suffix.lower() in DIALOGUE_SUFFIXES]
        subtitle_paths = [
            path for path in subtitle_paths if not self._workspace.is_importable(path)
        ]
        media_paths = [path for path in paths if path not in subtitle_paths]
        if len(subtitle_paths) > 1 or len(media_paths) > 1:
            self._notifications.show_error(
                "Drop one video at a time, with at most one subtitle file. To ask many clips, "
                "drop their folder."
            )
        elif media_paths:
            self.open_source(media_paths[0], *subtitle_paths)
        elif self._clip_state.is_playable:
            self._load_subtitles(subtitle_paths[0])
        else:
            self.open_source(subtitle_paths[0])

    def go_to_hit(self, hit: Hit) -> None:
        """Open the clip of the search result `hit`, and select its line, event or explanation."""
        clip_state, selection = self._clip_state, self._context.selection

        def select_hit() -> None:
            if hit.kind is HitKind.EXPLANATION:
                selection.show_explanation(clip_state.find_explanation(hit.key))
            elif hit.kind is HitKind.EVENT and hit.key in clip_state.events:
                selection.select_event(hit.key)
            elif hit.kind is HitKind.LINE and int(hit.key) < len(clip_state.clip.lines):
                selection.select_lines((int(hit.key),))
                self._context.playhead.pause_at(hit.start or 0)
            self.hit_selected.emit(hit.kind)

        self.reopen_clip(hit.clip_id, select_hit)

    def delete_clip(self, clip_id: str, title: str) -> None:
        """Delete the clip `clip_id`, called `title`, from the library after confirmation."""

        def run_deletion() -> None:
            if clip_id == self._clip_state.clip.id:
                self._set_session(None)
            self._context.task_bridge.run_task(
                "Deleting the clip", lambda: self._workspace.delete(clip_id)
            )

        warning = (
            f"Delete “{title}” from the library, with its explanations, events, codings and "
            "corrections? This cannot be undone. The video and subtitle files stay where they are."
        )
        prompt_for_confirmation(self._window, "Delete the clip", warning, run_deletion)

    def _open_session(
        self,
        title: str,
        open_session: Callable[[], ClipSession],
        on_success: Callable[[], object] = lambda: None,
        show_summary: bool = False,
    ) -> None:
        def show_session(session: ClipSession) -> None:
            self._set_session(session, _format_source_summary(session) if show_summary else "")
            offer_carry_over(self._window, self._context, self._notifications)
            on_success()

        self._context.task_bridge.run_task(
            title, lambda: preload_session(open_session()), show_session
        )

    def _set_session(self, session: ClipSession | None, source_summary: str = "") -> None:
        self._context.task_bridge.cancel_background()  # Indexing resumes when its clip is reopened.
        self._notifications.dismiss_all()
        self._displayed_messages, self._source_summary = (), source_summary
        self._clip_state.open_session(session)

    def _start_indexing(self) -> None:
        if self._clip_state.has_frames:
            self._context.task_bridge.observe_task(self._clip_state.session.index())
            # Do not load a model for a user who may only read existing proofs.
            if not self._clip_state.explanations:
                self._idle_timer.start()

    def _prepare_frames(self) -> None:
        """Encode the frames in the background.

        A failure is reported by the query that needs them.
        """
        if self._clip_state.has_frames:
            self._clip_state.session.prepare_frames()

    def _align_lines_if_ready(self) -> None:
        """Align lines that have no times, unless that needs a download."""
        clip_state, pack = self._clip_state, self._context.pack
        if clip_state.needs_alignment and clip_state.is_playable and pack and pack.installed:
            self._context.task_bridge.observe_task(clip_state.session.align())

    def _update_dialogue_notifications(self) -> None:
        if not self._clip_state.is_open:
            return
        session, clip_state = self._clip_state.session, self._clip_state
        actions_by_message: dict[str, QAction | None] = dict.fromkeys(session.warnings)
        if self._source_summary and self._source_summary == _format_source_summary(session):
            actions_by_message[self._source_summary] = None
        if clip_state.needs_alignment and clip_state.is_playable:
            message = "These lines have no times. To be played, they must be aligned to the speech."
            actions_by_message[message] = self._context.actions[Command.ALIGN]
        if session.needs_translation:
            message = (
                f"The dialogue is in {clip_state.clip.language}. The models check only English, so "
                "nothing can be proved from these lines."
            )
            actions_by_message[message] = (
                self._context.actions[Command.TRANSLATE] if clip_state.is_playable else None
            )
        for message in set(self._displayed_messages) - actions_by_message.keys():
            self._notifications.dismiss_message(message)
        for message, action in actions_by_message.items():
            if message not in self._displayed_messages:
                self._notifications.show_info(message, action)
        self._displayed_messages = tuple(actions_by_message)

    def _prompt_for_file(
        self, title: str, file_filter: str, on_success: Callable[[Path], object]
    ) -> None:
        def store_directory(path: Path) -> None:
            self._context.preferences.setValue("folder/open", str(path.parent))
            on_success(path)

        prompt_for_file(
            self._window,
            title,
            self._context.get_last_directory("open"),
            file_filter,
            store_directory,
        )

    def _import_file(self, path: Path) -> None:
        conflicts: list[ImportConflict] = []
        self._open_session(
            f"Importing {path.name}",
            lambda: self._workspace.import_file(path, conflicts.append),
            lambda: show_import_conflicts(self._window, conflicts),
        )

    def _load_subtitles(self, path: Path) -> None:
        session = self._clip_state.session

        def handle_loaded(_: object) -> None:
            if session.id == self._clip_state.clip.id:
                self._source_summary = _format_source_summary(session)
                self._update_dialogue_notifications()
                self._align_lines_if_ready()

        self._context.task_bridge.run_task(
            f"Reading {path.name}", lambda: session.load_subtitles(path), handle_loaded
        )

    def _relink_video(self, path: Path) -> None:
        clip_id = self._clip_state.clip.id
        self._context.task_bridge.run_task(
            "Checking the video", lambda: self._workspace.relink(clip_id, path)
        )


def _format_source_summary(session: ClipSession) -> str:
    """Summarize the parsed dialogue of `session`, so that the user can spot a parsing error."""
    return describe_dialogue(session.clip, session.origin) if session.clip.lines else ""
