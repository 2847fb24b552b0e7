"""Creating named collections, and changing their members."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from sqlite_utils import Database

from sceneproof.domain.clip import Clip
from sceneproof.domain.collection import COLLECTION_PREFIX, Failure, Members
from sceneproof.domain.errors import InputError
from sceneproof.domain.formatting import sanitize_text
from sceneproof.domain.library import Change, Topic
from sceneproof.service.collections import members
from sceneproof.service.library import identity
from sceneproof.service.library.access import Library
from sceneproof.service.runtime.engine import Engine
from sceneproof.service.runtime.scheduler import TaskPriority
from sceneproof.service.task import Task
from sceneproof.store import collections

MAX_NAME_LENGTH = 100


class Collections:
    """The named collections. A source is a file, a directory, a clip ID or `@NAME`."""

    def __init__(self, library: Library, engine: Engine, open_clip: members.ClipOpener) -> None:
        self._library, self._engine, self._open_clip = library, engine, open_clip

    def sizes(self) -> dict[str, int]:
        """Return the number of clips in each collection, by name."""
        with self._library.file.begin_read() as db:
            return collections.count_clips(db)

    def names(self) -> tuple[str, ...]:
        """Return the names of the collections in alphabetical order."""
        return tuple(self.sizes())

    def add(self, name: str, *sources: Path | str) -> Task[Members]:
        """Add the clips of `sources` to the collection `name`, creating it if needed.

        The result has those clips, and the files that could not be read.
        """
        name = self.normalize_name(name)

        def run_task(task: Task[Members]) -> Members:
            resolved_members = self._resolve_sources(sources, task)
            if sources and not resolved_members.clips:
                raise members.build_failure_error(
                    f"There is no clip to add to “{name}”.", resolved_members.failures
                )
            self._write_and_notify(
                lambda db: collections.add_clips(
                    db, name, (member.id for member in resolved_members.clips)
                )
            )
            return resolved_members

        return self._engine.submit_task(TaskPriority.FOLDERS, f"Adding to {name}", run_task)

    def remove(self, name: str, *sources: Path | str) -> None:
        """Remove `sources`, which may also be titles, from `name`, or with none delete the
        collection.

        The clips stay in the library.
        """
        with self._library.file.begin_read() as db:
            name = members.resolve_name(db, name)
        if not sources:
            self._write_and_notify(lambda db: collections.delete_collection(db, name))
            return
        current_members, removed_ids = members.load_collection(self._library, name).clips, set()
        for source in sources:
            matching_ids = {
                member.id for member in current_members if source in (member.id, member.title)
            }
            matching_ids = matching_ids or {
                member.id for member in current_members
            } & self._find_clip_ids(source)
            if not matching_ids:
                raise InputError(f"{source}: is not in “{name}”.")
            removed_ids |= matching_ids
        self._write_and_notify(lambda db: collections.remove_clips(db, name, removed_ids))

    def normalize_name(self, text: str) -> str:
        """Validate `text` as a collection name, and return its stored spelling if it exists."""
        name = text.strip().removeprefix(COLLECTION_PREFIX).strip()
        if not name or name != sanitize_text(name) or name.startswith(COLLECTION_PREFIX):
            raise InputError(
                f"The collection name {text!r} must be one non-empty line without a leading "
                f"{COLLECTION_PREFIX}."
            )
        if len(name) > MAX_NAME_LENGTH:
            raise InputError(
                f"The name has {len(name)} characters; the limit is {MAX_NAME_LENGTH}."
            )
        return next(
            (
                existing_name
                for existing_name in self.names()
                if existing_name.casefold() == name.casefold()
            ),
            name,
        )

    def _resolve_sources(self, sources: tuple[Path | str, ...], task: Task[Members]) -> Members:
        from sceneproof.media.directory_scan import group_sidecar_files

        groups: list[Members] = []
        paths = []
        for source in sources:
            path = Path(source).expanduser().absolute()
            if members.is_named(source):
                groups.append(members.load_collection(self._library, str(source)))
            elif path.exists():
                paths.append(path)
            elif (stored_members := members.build_members(self._library, [str(source)])).clips:
                groups.append(stored_members)
            else:
                raise InputError(f"{source}: there is no such file, folder or clip.")
        for directory in filter(Path.is_dir, paths):
            groups.append(
                members.scan_directory(self._library, self._open_clip, directory.resolve(), task)
            )
        files = list(group_sidecar_files([path for path in paths if not path.is_dir()]))
        opened_ids, file_failures = members.open_files(self._open_clip, files, task)
        failures: list[Failure] = [
            *(failure for group in groups for failure in group.failures),
            *file_failures,
        ]
        clip_ids = [*(clip.id for group in groups for clip in group.clips), *opened_ids.values()]
        skipped_entries = tuple(
            entry for source_members in groups for entry in source_members.skipped
        )
        return replace(
            members.build_members(self._library, clip_ids, failures), skipped=skipped_entries
        )

    def _find_clip_ids(self, source: Path | str) -> set[str]:
        """Return the clip IDs of `source`, without adding any clip to the library."""
        from sceneproof.media.directory_scan import find_clip_files
        from sceneproof.media.source import open_source

        if members.is_named(source):
            return {
                member.id for member in members.load_collection(self._library, str(source)).clips
            }
        path = Path(source).expanduser()
        files = list(find_clip_files(path)) if path.is_dir() else [path]

        def resolve_file(file: Path) -> Clip:
            return identity.resolve_clip(self._library, open_source(file, defer_digest=True))

        return set(members.open_files(resolve_file, files, Task(""))[0].values())

    def _write_and_notify(self, write: Callable[[Database], None]) -> None:
        self._library.file.run_transaction(write)
        self._engine.notify(Change(Topic.LIBRARY))
