"""Resolution of `@NAME` or a directory to its clips."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from sceneproof.domain.clip import Clip
from sceneproof.domain.collection import COLLECTION_PREFIX, Failure, Members
from sceneproof.domain.errors import InputError
from sceneproof.domain.formatting import sanitize_text
from sceneproof.domain.job import Progress
from sceneproof.service.library.access import Library
from sceneproof.service.session import ClipSession
from sceneproof.service.task import Task
from sceneproof.store import collections

ClipOpener = Callable[[Path], ClipSession | Clip]

_MAX_LISTED_COUNT = 20  # Names or failures in one message.


def is_named(source: Path | str) -> bool:
    """Return whether `source` is `@NAME`. A `Path` never is, and neither is `./@name`."""
    return isinstance(source, str) and source.startswith(COLLECTION_PREFIX)


def is_collection(source: Path | str) -> bool:
    """Return whether `source` is `@NAME` or a directory.

    An existing file whose name starts with `@` is neither, and nor is an empty string.
    """
    with suppress(OSError, RuntimeError):  # It cannot be a path.
        path = Path(source).expanduser()
        return not path.is_file() if is_named(source) else source != "" and path.is_dir()
    return False


def build_failure_error(message: str, failures: Sequence[Failure]) -> InputError:
    """Return an error with `message` and the first few `failures`, for when no clip is usable."""
    causes = [f"{failure.title}: {failure.error}" for failure in failures[:_MAX_LISTED_COUNT]]
    overflow_lines = [f"And {len(failures) - _MAX_LISTED_COUNT:,} more."] * (
        len(failures) > _MAX_LISTED_COUNT
    )
    return InputError("\n".join([message, *causes, *overflow_lines]))


def resolve_name(db: Database, name: str) -> str:
    """Return the stored spelling of the collection `name`, whose `@` is optional, or raise."""
    names, requested_name = (
        collections.count_clips(db),
        name.removeprefix(COLLECTION_PREFIX).strip(),
    )
    if match := next(
        (candidate for candidate in names if candidate.casefold() == requested_name.casefold()),
        None,
    ):
        return match
    hint = (
        f"There is: {', '.join(list(names)[:_MAX_LISTED_COUNT])}."
        if names
        else "There is none yet."
    )
    raise InputError(f"There is no collection named “{requested_name}”. {hint}")


def load_collection(library: Library, name: str) -> Members:
    """Return the clips of the collection `name`."""
    with library.file.begin_read() as db:
        return build_members(library, collections.list_clip_ids(db, resolve_name(db, name)))


def scan_directory(
    library: Library, open_clip: ClipOpener, directory: Path, task: Task[Any]
) -> Members:
    """Return the clips of `directory`, calling `open_clip` only on new or changed files."""
    from sceneproof.media.directory_scan import find_clip_files, find_skipped_files
    from sceneproof.media.file_types import is_export

    signatures = find_clip_files(directory)
    with library.file.begin_read() as db:
        cached_ids = {
            path: collections.find_cached_clip_id(db, path, signature)
            for path, signature in signatures.items()
        }
    exports = [path for path, clip_id in cached_ids.items() if not clip_id and is_export(path)]
    reasons = find_skipped_files(directory) | dict.fromkeys(exports, "Sceneproof exported it.")
    skipped_entries = tuple(
        Failure(sanitize_text(path.name), reason) for path, reason in reasons.items()
    )
    new_paths = [
        path for path, clip_id in cached_ids.items() if not clip_id and path not in reasons
    ]

    def open_and_cache(path: Path) -> ClipSession | Clip:
        clip = open_clip(path)
        library.file.run_transaction(
            lambda db: collections.cache_clip_id(db, path, signatures[path], clip.id)
        )
        return clip

    opened_ids, failures = open_files(open_and_cache, new_paths, task)
    clip_ids = filter(None, (cached_ids | opened_ids).values())
    return replace(build_members(library, clip_ids, failures), skipped=skipped_entries)


def open_files(
    open_clip: ClipOpener, paths: list[Path], task: Task[Any]
) -> tuple[dict[Path, str], list[Failure]]:
    """Call `open_clip` on each of `paths`, and return the clip IDs by path and the failures."""
    opened_ids, failures = {}, []
    for index, path in enumerate(paths):
        task.raise_if_cancelled()
        task.report_progress(Progress(f"Opening {path.name}", index, len(paths)))
        try:
            opened_ids[path] = open_clip(path).id
        except InputError as error:
            cause = str(error).removeprefix(f"{path}: ")
            failures.append(Failure(sanitize_text(path.name), sanitize_text(cause)))
    return opened_ids, failures


def build_members(
    library: Library, clip_ids: Iterable[str], failures: Iterable[Failure] = ()
) -> Members:
    """Return the clips `clip_ids` in natural order of their titles, with `failures`."""
    with library.file.begin_read() as db:
        clip_members = collections.load_members(db, clip_ids)
    clip_members.sort(
        key=lambda member: (
            re.sub(r"\d+", lambda digits: digits[0].zfill(20), member.title.casefold()),
            member.id,
        )
    )
    return Members(tuple(clip_members), tuple(failures))
