"""The shared state and services that every panel receives."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, QSettings, Signal

from sceneproof.domain.causal import CausalGraph
from sceneproof.domain.chapters import is_chapter
from sceneproof.domain.errors import SceneproofError
from sceneproof.domain.explanation import create_summary_query
from sceneproof.domain.job import Progress
from sceneproof.domain.library import Change, Topic
from sceneproof.service.corrections.editor import Editor
from sceneproof.service.packs import PackInfo
from sceneproof.service.session import ClipSession
from sceneproof.service.workspace import Workspace
from sceneproof.ui.actions import ActionRegistry
from sceneproof.ui.commands import Command, Precondition
from sceneproof.ui.controls import escape_mnemonics, format_size
from sceneproof.ui.state.clip_state import ClipState
from sceneproof.ui.state.code_state import CodeState
from sceneproof.ui.state.code_targets import CodeTargets
from sceneproof.ui.state.frame_decoder import ThumbnailCache
from sceneproof.ui.state.playhead import Playhead, get_playback_spans
from sceneproof.ui.state.query_queue import QueryQueue
from sceneproof.ui.state.selection import Selection
from sceneproof.ui.state.task_bridge import TaskBridge

T = TypeVar("T")


class UiContext(QObject):
    """Holds the workspace and the shared state, and keeps the actions' enabled states current."""

    pack_changed = Signal()
    analysis_state_changed = Signal()
    closing = Signal()

    def __init__(
        self, parent: QObject, workspace: Workspace, actions: ActionRegistry, preferences: QSettings
    ) -> None:
        super().__init__(parent)
        self.workspace = workspace
        self.preferences = preferences
        self.task_bridge = TaskBridge(self, workspace)
        self.actions = actions
        self.clip_state = ClipState(self)
        self.selection = Selection(self, self.clip_state)
        self.playhead = Playhead(self, self.clip_state, self.selection)
        self.thumbnails = ThumbnailCache(self, self.clip_state, self.task_bridge)
        self.query_queue = QueryQueue(
            self, self.clip_state, self.selection, self.playhead, self.task_bridge
        )
        self.code_state, self.code_targets = (
            CodeState(self, self.clip_state, self.task_bridge),
            CodeTargets(self.selection),
        )

        self.pack: PackInfo | None = None  # The active pack, or None until it is loaded.
        self._analysing_clip_ids: set[str] = set()

        workspace.subscribe(self.clip_state.preload_change)
        workspace.subscribe(self.task_bridge.publish_change)
        self.actions.bind_handlers(
            {
                Command.RUN_AGAIN: self.query_queue.rerun_query,
                Command.CANCEL: self.task_bridge.cancel_current,
                Command.FIND_CAUSES: self._start_causal_analysis,
                Command.SUMMARY: lambda: self.query_queue.submit_query(
                    create_summary_query(self.selection.span)
                ),
                Command.FOLD_CHAPTER: lambda: self.clip_state.toggle_chapter(
                    self.selection.events[0]
                ),
                Command.FOLD_CHAPTERS: self.clip_state.toggle_all_chapters,
            }
        )
        self._load_active_pack()
        self.playhead.failed.connect(self.task_bridge.error_occurred)
        self.task_bridge.library_changed.connect(self._handle_change)
        for signal in (
            self.clip_state.graph_changed,
            self.selection.changed,
            self.selection.lines_changed,
            self.selection.span_changed,
            self.code_state.changed,
            self.code_state.selection_changed,
        ):
            signal.connect(self._update_actions)
        self._update_actions()

    def get_last_directory(self, purpose: str) -> Path:
        """Return the directory that was last used for `purpose`, which is `open` or `export`."""
        return Path(str(self.preferences.value(f"folder/{purpose}", str(Path.cwd()))))

    @property
    def is_analysing(self) -> bool:
        """Whether the causal analysis of the open clip is running."""
        return self.clip_state.clip.id in self._analysing_clip_ids

    @property
    def download_notice(self) -> str:
        """The message about the first download of the models, or "" if none is needed."""
        if self.pack is None or not self.pack.to_download:
            return ""
        return (
            f"{format_size(self.pack.to_download)} of models are still to be downloaded, once. "
            "A question waits only for those that it needs."
        )

    def read_clip(
        self, operation: Callable[[ClipSession], T], on_success: Callable[[T], object]
    ) -> None:
        """Run `operation` on the open clip in the background, and pass its result to `on_success`.

        The result is discarded if another clip has been opened in the meantime.
        """
        session = self.clip_state.session
        self.task_bridge.run_task(
            "Reading the clip",
            lambda: operation(session),
            lambda result: session.id == self.clip_state.clip.id and on_success(result),
        )

    def apply_correction(
        self, operation: Callable[[Editor], T], on_success: Callable[[T], object] | None = None
    ) -> None:
        """Run `operation` on the clip's editor in the background, then call `on_success` with its
        result.
        """
        editor = self.clip_state.session.edit
        self.task_bridge.run_task("Saving the correction", lambda: operation(editor), on_success)

    def undo_edit(self) -> None:
        """Undo the most recent edit in the background."""
        self.task_bridge.run_task("Undoing", self.clip_state.undo_stack.undo)

    def redo_edit(self) -> None:
        """Redo the most recently undone edit in the background."""
        self.task_bridge.run_task("Redoing", self.clip_state.undo_stack.redo)

    def shut_down(self) -> None:
        """Stop playback and the background threads, and emit `closing`."""
        self.playhead.pause_playback()
        self.task_bridge.shut_down()
        self.thumbnails.shut_down()
        self.closing.emit()

    def _handle_change(self, change: Change) -> None:
        try:
            self.clip_state.apply_change(change)
        except SceneproofError as error:  # For example, another process deleted the clip.
            self.clip_state.open_session(None)
            self.task_bridge.error_occurred.emit(str(error))
        if Topic.PACKS in change.topics:
            self._load_active_pack()
        self._update_actions()

    def _load_active_pack(self) -> None:
        def store_pack(pack: PackInfo) -> None:
            self.pack = pack
            self.pack_changed.emit()

        self.task_bridge.run_task("Looking for the models", self.workspace.packs.active, store_pack)

    def _start_causal_analysis(self) -> None:
        clip_id = self.clip_state.clip.id

        def show_draft(graph: CausalGraph | None) -> None:
            if clip_id == self.clip_state.clip.id:
                self.clip_state.set_draft_graph(graph)

        def handle_progress(progress: Progress) -> None:
            if progress.graph:
                show_draft(progress.graph)

        def finish_analysis(_: object = None) -> None:
            self._analysing_clip_ids.discard(clip_id)
            show_draft(None)
            self.analysis_state_changed.emit()

        if not self.is_analysing:
            self._analysing_clip_ids.add(clip_id)
            # A graph whose events lack proofs is outdated, even if its lines are unchanged.
            events = self.clip_state.graph.events
            is_outdated = not all(
                event.proof or event.by_user or is_chapter(event.id) for event in events
            )
            self.task_bridge.observe_task(
                self.clip_state.session.causes.find(is_outdated),
                finish_analysis,
                handle_progress,
                on_failure=finish_analysis,
            )
        self.analysis_state_changed.emit()

    def _update_actions(self) -> None:
        clip_state, selection = self.clip_state, self.selection
        step, coding = selection.step, self.code_state.selected_coding
        stored_step = step if selection.explanation else None
        # A folded chapter or a draft graph cannot be corrected.
        selected_ids = selection.event_pair or selection.event_ids
        is_editable = clip_state.is_analysed and not any(map(is_chapter, selected_ids))
        editable_count = len(selection.event_ids) * is_editable
        preconditions = {
            Precondition.CLIP: clip_state.is_open,
            Precondition.VIDEO: clip_state.is_playable,
            Precondition.FRAMES: clip_state.has_frames,
            Precondition.UNTIMED_LINES: clip_state.needs_alignment,
            Precondition.MISSING_VIDEO: clip_state.video_error,
            Precondition.TIMES: clip_state.duration,
            Precondition.DIALOGUE: clip_state.clip.lines,
            Precondition.PROOF: selection.outcome,
            Precondition.FINISHED_PROOF: selection.proof and not selection.proof.pending,
            Precondition.EXPLANATION: selection.explanation,
            Precondition.MOMENTS: selection.outcome and selection.outcome.moments,
            Precondition.STEP: stored_step,
            Precondition.ACCEPTABLE_STEP: stored_step
            and (selection.path or not selection.lacks_answer),
            Precondition.QUESTION: selection.is_question,
            Precondition.NON_ROOT_STEP: stored_step and selection.path,
            Precondition.PIN_TARGET: selection.explanation,
            Precondition.MOMENT: selection.moment and selection.pin_targets,
            Precondition.LEAF: stored_step and not stored_step.children,
            Precondition.BRANCH: step and step.children,
            Precondition.EVIDENCE: get_playback_spans(selection.evidence),
            Precondition.ASSUMPTION: stored_step and stored_step.assumes,
            Precondition.LINES: selection.lines,
            Precondition.EVENT: editable_count == 1,
            Precondition.EVENTS: editable_count >= 2,
            Precondition.PAIR: editable_count == 2,
            Precondition.LINK: is_editable and selection.event_pair,
            Precondition.CHAPTERS: clip_state.graph.chapters,
            Precondition.CHAPTER: clip_state.graph.chapters and len(selection.event_ids) == 1,
            Precondition.SPAN: selection.span,
            Precondition.CODABLE: self.code_targets.has_targets,
            Precondition.CODE: clip_state.is_open and self.code_state.selected_code,
            Precondition.CODING: clip_state.is_open and coding,
            Precondition.TIMED_CODING: clip_state.is_open and coding and coding.span,
            Precondition.SUGGESTION: clip_state.is_open and coding and coding.is_suggested,
            Precondition.UNDO: clip_state.undo_label,
            Precondition.REDO: clip_state.redo_label,
            Precondition.TASK: self.task_bridge.get_current_task(),
        }
        self.actions.update_enabled(
            Precondition(
                sum(
                    precondition.value
                    for precondition, is_satisfied in preconditions.items()
                    if is_satisfied
                )
            )
        )
        for command, edit_label in (
            (Command.UNDO, clip_state.undo_label),
            (Command.REDO, clip_state.redo_label),
        ):
            title = command.value.title
            self.actions[command].setText(
                escape_mnemonics(f"{title}: {edit_label[:60]}") if edit_label else title
            )
