"""Undo and redo, on the library's one log of edits."""

from sqlite_utils import Database

from sceneproof.domain.library import Topic
from sceneproof.service.corrections.clip_access import ALL_TOPICS, ClipAccess
from sceneproof.store import code_edits, corrections, undo_log
from sceneproof.store.undo_log import EditKind, LogEntry


class UndoStack:
    """The edits that can be undone from one clip: of one kind, or by default of every kind."""

    def __init__(self, handle: ClipAccess, kind: EditKind | None = None) -> None:
        self.handle, self._kind = handle, kind

    @property
    def undo_label(self) -> str | None:
        """The label of the edit that `undo` reverts, or None if there is none."""
        return entry.label if (entry := self._find_entry(is_redo=False)) else None

    @property
    def redo_label(self) -> str | None:
        """The label of the edit that `redo` applies, or None if there is none."""
        return entry.label if (entry := self._find_entry(is_redo=True)) else None

    def undo(self) -> None:
        """Revert the most recent edit, if there is one."""
        self._replay_entry(is_redo=False)

    def redo(self) -> None:
        """Apply the most recently undone edit again, if there is one."""
        self._replay_entry(is_redo=True)

    def _find_entry(self, is_redo: bool) -> LogEntry | None:
        with self.handle.library.file.begin_read() as db:
            return undo_log.find_next_entry(db, is_redo, self.handle.id, self._kind)

    def _replay_entry(self, is_redo: bool) -> None:
        if not (entry := self._find_entry(is_redo)):
            return

        def write_entry(db: Database) -> str:
            return replay_next_entry(db, is_redo, self.handle.id, entry.kind)

        if entry.kind == EditKind.CODES:
            self.handle.library.write_codes(write_entry)
        else:
            topics = ALL_TOPICS | Topic.LIBRARY if entry.kind == EditKind.ARGUMENT else ALL_TOPICS
            self.handle.write_clip(topics, write_entry, _format_status(entry, is_redo))


def replay_next_entry(db: Database, is_redo: bool, clip_id: str | None, kind: str) -> str:
    """Redo the next edit of `kind` if `is_redo`, or else undo it, as seen from the clip `clip_id`.

    Returns a status message, which is empty if there was no such edit.
    """
    if not (entry := undo_log.find_next_entry(db, is_redo, clip_id, kind)):
        return ""
    undo_log.set_undone(db, entry.id, not is_redo)
    # Corrections are applied on reading, so the flag is all that changes for them.
    if kind == EditKind.CODES:
        code_edits.replay_changes(db, entry.id, is_redo)
    elif kind == EditKind.ARGUMENT:
        corrections.replay_argument(db, entry.id, is_redo)
    return _format_status(entry, is_redo)


def _format_status(entry: LogEntry, is_redo: bool) -> str:
    return f"{'Redone' if is_redo else 'Undone'}: {entry.label}"
