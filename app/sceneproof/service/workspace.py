"""The entry point of the Python API: a library, the worker, and operations across clips."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from sqlite_utils import Database

from sceneproof.domain.explanation import QueryKind
from sceneproof.domain.export_bundle import EXPORT_FORMATS, FigureKind, ImportConflict
from sceneproof.domain.library import Change, ClipEntry, Hit, Topic
from sceneproof.domain.settings import Settings
from sceneproof.domain.source import LoadedClip
from sceneproof.inference import loader
from sceneproof.service import people, prefetch, query_input
from sceneproof.service.codes.api import Codes
from sceneproof.service.collections.collection import Collection
from sceneproof.service.collections.members import is_collection
from sceneproof.service.collections.registry import Collections
from sceneproof.service.exporting import Export
from sceneproof.service.library import (
    clip_import,
    cross_references,
    identity,
    import_export,
    work_transfer,
)
from sceneproof.service.library.access import Library
from sceneproof.service.library.handle import ClipHandle
from sceneproof.service.packs import Packs
from sceneproof.service.paths import get_default_home, make_home_private
from sceneproof.service.reports import Reports
from sceneproof.service.runtime.engine import Engine
from sceneproof.service.runtime.scheduler import TaskPriority
from sceneproof.service.sample import load_examples, load_sample
from sceneproof.service.session import ClipSession
from sceneproof.service.settings import extract_overrides
from sceneproof.service.task import Task
from sceneproof.store import clips, explanations, preferences, search, voices
from sceneproof.store.database import LibraryError

if TYPE_CHECKING:
    from sceneproof.inference.roles import Models

T = TypeVar("T")


class Workspace:
    """The library in `home`, and the engine that runs models on its clips."""

    sample = staticmethod(load_sample)
    is_collection = staticmethod(is_collection)

    def __init__(
        self, home: Path | str | None = None, load_models: "Callable[[], Models] | None" = None
    ) -> None:
        self.home = Path(home or get_default_home()).expanduser().absolute()
        make_home_private(self.home)
        self._listeners: list[Callable[[Change], object]] = []
        self._library = Library(self.home, self._notify_listeners)
        self._verifier = identity.RecordingVerifier(self._library)
        self.engine = Engine(self.home, load_models, self._notify_listeners)
        self.packs = Packs(self.engine)
        self.codes = Codes(self._library, self.engine, lambda: self.settings, self._open_session)
        self.reports = Reports(self._library, self.engine, self.codes, self.session)
        self.collections = Collections(self._library, self.engine, self.open)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancel all tasks, stop the worker, store pending digests and close the library."""
        self._listeners = []
        self.engine.close()
        self._verifier.close()
        self._library.file.close()

    def subscribe(self, listener: Callable[[Change], object]) -> None:
        """Call `listener` with a `Change` after each change to the library."""
        self._listeners.append(listener)

    def refresh(self) -> None:
        """Notify the listeners of the changes that other processes have written."""
        self._library.poll_changes()

    def check_library(self) -> None:
        """Read the whole library, and raise if any of it is damaged."""
        self._library.file.check_integrity()

    def tasks(self) -> tuple[Task[Any], ...]:
        """Return the running and queued tasks, oldest first."""
        return self.engine.list_tasks()

    def start(self, title: str, function: Callable[[], T]) -> Task[T]:
        """Run `function` on a service thread as a task named `title`."""
        return self.engine.submit_task(TaskPriority.FILES, title, lambda _: function())

    def warm_up(self, settings: Settings | None = None) -> Task[None]:
        """Load the models that a question about to be asked will need."""
        return prefetch.preload_models(self.engine, settings or self.settings)

    def infer_kind(self, text: str, download: bool = True) -> Task[QueryKind | None]:
        """Infer whether `text` is a question, a claim or a search.

        The result is None only if that needs models that are missing, and `download` is false.
        """
        return query_input.infer_kind(self.engine, self.settings, text, download)

    def open(self, source: Path | str, subtitles: Path | str | None = None) -> ClipSession:
        """Open the recording or dialogue file `source`, with the dialogue of `subtitles` if
        given.
        """
        from sceneproof.media.source import open_source

        subtitle_path = Path(subtitles).expanduser() if subtitles else None
        loaded_clip = open_source(Path(source).expanduser(), subtitle_path, defer_digest=True)
        return self.add(loaded_clip, subtitle_path is not None)

    def open_sample(self) -> ClipSession:
        """Open the sample clip. If it has no results and models are missing, add its examples."""
        session = self.open(load_sample().video)

        def save_examples(db: Database) -> None:
            for example in load_examples():
                explanations.save_explanation(db, example)

        if not (session.explanations() or self.engine.has_models(self.settings)):
            session.handle.write_clip(Topic.EXPLANATIONS | Topic.LIBRARY, save_examples)
        return session

    def add(self, loaded_clip: LoadedClip, named: bool = True) -> ClipSession:
        """Add the loaded clip `loaded_clip` to the library, and return a session on it.

        Unless the user `named` its transcript, an earlier choice takes precedence.
        """
        clip = identity.resolve_clip(self._library, loaded_clip)
        previous = self._library.find_view(clip.id)
        if clip.video and not clip.digest and not previous:
            self._delete_caches(clip.id)  # They may be of another file with the same sample ID.
        revision = clip_import.store_clip(self._library, replace(loaded_clip, clip=clip), named)
        session = self._create_session(clip.id, revision, loaded_clip.notices)
        previous_revision = previous.transcript.revision if previous else None
        session.warnings += work_transfer.migrate_transcript_corrections(
            session.handle, previous_revision
        )
        self._verifier.verify_recording(session.clip)
        return session

    def reopen(self, identifier: str) -> ClipSession:
        """Return a session on the clip or explanation `identifier`, and mark the clip as opened."""
        session = self.session(identifier)
        # An explanation's transcript may be an earlier version, which must not become current.
        revision = self._library.get_view(session.id).transcript.revision
        # A library that cannot be written to can still be read.
        with suppress(LibraryError):
            session.handle.write_clip(
                Topic.LIBRARY, lambda db: clips.select_transcript(db, session.id, revision)
            )
        self._verifier.verify_recording(session.clip)
        return session

    def session(self, identifier: str) -> ClipSession:
        """Return a session on the clip or explanation `identifier`, without marking it as
        opened.
        """
        return self._open_session(
            *import_export.find_explanation_owner(self._library, identifier) or (identifier, None)
        )

    def collection(self, source: Path | str) -> Collection:
        """Return the collection of `source`, which is `@NAME` or a directory."""
        return Collection(self, self._library, source)

    def clips(self) -> tuple[ClipEntry, ...]:
        """Return an entry for each clip, the most recently opened first."""
        with self._library.file.begin_read() as db:
            return clips.list_entries(db)

    def search(self, text: str, clip_id: str | None = None) -> tuple[Hit, ...]:
        """Return the lines, events and explanations that match `text`, optionally only in
        `clip_id`.
        """
        return self._library.search_text(text, clip_id)

    def relink(self, clip_id: str, video: Path | str) -> None:
        """Make `video` the recording of `clip_id`, or raise if its content differs."""
        clip_import.relink_recording(self._library, clip_id, Path(video).expanduser())
        self._verifier.verify_recording(self._library.get_view(clip_id).clip)

    def list_unmatched_work(self, clip_id: str) -> tuple[str, ...]:
        """Describe the corrections and codings of `clip_id` whose lines were edited or removed."""
        return work_transfer.list_unmatched_work(self._library.get_view(clip_id))

    def find_predecessor(self, clip_id: str) -> ClipEntry | None:
        """Return the clip of which `clip_id` seems to be a re-muxed, trimmed or edited copy.

        Only a clip with corrections or codings is returned, and only while `clip_id` has none.
        """
        return work_transfer.find_predecessor(self._open_session(clip_id).handle)

    def transfer_work(self, source_id: str, target_id: str) -> Task[tuple[str, ...]]:
        """Copy the corrections and codings of the clip `source_id` to the clip `target_id`.

        The task's result describes each one that has no match in the target.
        """
        handle = self._open_session(target_id).handle
        run_task = partial(work_transfer.carry_over_work, handle, source_id)
        return handle.submit_task(TaskPriority.QUESTION, "Carrying the work over", run_task)

    def delete(self, clip_id: str) -> None:
        """Erase the clip `clip_id` from the library, its backups and the caches.

        Its files are kept.
        """

        def write_changes(db: Database) -> None:
            remove_citations(db)
            clips.delete_clip(db, clip_id)
            search.purge_index(db)

        self._library.get_view(clip_id)
        for task in self.tasks():
            if task.clip_id == clip_id:
                task.cancel()
        self.engine.worker.stop_process()  # It holds the video open and may write to caches.
        remove_citations = cross_references.prepare_citation_removal(self._library, clip_id)
        self._library.write_clip(Change(Topic.LIBRARY, clip_id), write_changes)
        self.refresh()  # Other clips' explanations may have cited it.
        self._library.file.truncate_wal()
        self._delete_caches(clip_id)
        loader.delete_prompt_states(self.engine.cache_dir)
        self._library.file.purge_backups(clip_id)

    def export_formats(self) -> dict[str, str]:
        """Return a description of each export format, by file extension."""
        return dict(EXPORT_FORMATS)

    def export(
        self,
        identifier: Path | str,
        output: Path | str,
        excerpts: bool = False,
        figure: str | None = None,
        link_media: bool = False,
        tell: Callable[[str], object] = lambda _: None,
        force: bool = False,
        history: bool = True,
    ) -> Task[Path]:
        """Export the explanation, clip or (as `.qdpx`) collection `identifier` to `output`.

        `tell` receives notices, such as what was left out. `force` replaces a file that is not an
        unmodified export. Without `history`, a `.json` holds only the present state.
        """
        output, kind = Path(output).expanduser().absolute(), FigureKind(figure) if figure else None
        options = excerpts, kind, link_media, tell, force, history
        export = Export(self._library, self.engine, output, *options)
        return export.start(identifier, self.collection)

    @staticmethod
    def is_importable(path: Path) -> bool:
        """Return whether `path` is a Sceneproof `.json` export, and not a JSON transcript."""
        from sceneproof.media.file_types import is_export

        return path.suffix.lower() == ".json" and path.is_file() and is_export(path)

    def import_file(
        self, path: Path | str, on_conflict: Callable[[ImportConflict], object] = lambda _: None
    ) -> ClipSession:
        """Merge the `.json` export at `path`, and call `on_conflict` for each conflicting value."""
        path = Path(path).expanduser()
        return self._create_session(*import_export.import_file(self._library, path, on_conflict))

    @property
    def settings(self) -> Settings:
        """The stored search settings. Assigning to it stores them.

        Turning `find_people` off deletes every face and voice embedding.
        """
        return self._library.load_settings()

    @settings.setter
    def settings(self, settings: Settings) -> None:
        was_finding_people = self.settings.find_people
        self._library.file.run_transaction(
            lambda db: preferences.save_preference(db, "settings", extract_overrides(settings))
        )
        try:
            if was_finding_people and not settings.find_people:
                self._delete_embeddings()
        finally:  # The settings are saved even if a backup cannot be modified.
            self._notify_listeners(Change(Topic.SETTINGS))

    def _delete_embeddings(self) -> None:
        from sceneproof.indexing.index import delete_people_embeddings

        for task in self.tasks():
            if task.title == people.TASK_TITLE:
                task.cancel()
        self.engine.worker.stop_process()  # It holds embeddings in memory.
        self._library.file.run_transaction(voices.delete_embeddings)
        self._library.file.truncate_wal()
        delete_people_embeddings(self.engine.cache_dir)
        self._library.file.purge_backup_embeddings()

    def _delete_caches(self, clip_id: str) -> None:
        from sceneproof.media import video_source

        video_source.delete_clip_cache(clip_id, self.engine.cache_dir)
        loader.delete_cached_frames(clip_id, self.engine.cache_dir)

    def _open_session(self, clip_id: str, revision: str | None = None) -> ClipSession:
        """Return a session on `revision`, by default the transcript that the clip reopens with."""
        return self._create_session(
            clip_id, self._library.get_view(clip_id, revision).transcript.revision
        )

    def _create_session(
        self, clip_id: str, revision: str, warnings: tuple[str, ...] = ()
    ) -> ClipSession:
        handle = ClipHandle(self._library, self.engine, clip_id, revision)
        return ClipSession(handle, lambda: self.settings, warnings)

    def _notify_listeners(self, change: Change) -> None:
        for listener in self._listeners:
            listener(change)
