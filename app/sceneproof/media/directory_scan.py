"""Discovery of the clips in a directory. A recording and its sidecar files are one clip."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from sceneproof.domain.errors import InputError
from sceneproof.domain.source import DIALOGUE_SUFFIXES, RECORDING_SUFFIXES
from sceneproof.media.files import prefix_errors
from sceneproof.media.source import find_sidecar_files

MAX_FILES = 10_000


def find_clip_files(directory: Path) -> dict[Path, str]:
    """Map each clip file in `directory` to a signature that changes when it or a sidecar file does.

    Hidden files, Office lock files and subdirectories are skipped.
    """
    with prefix_errors(str(directory)):
        paths = [
            path
            for path in sorted(directory.iterdir())
            if path.suffix.lower() in (*RECORDING_SUFFIXES, *DIALOGUE_SUFFIXES)
            if not (path.name.startswith((".", "~$")) or path.is_dir())
        ]
    if len(paths) > MAX_FILES:
        raise InputError(
            f"{directory}: has {len(paths):,} files to read; the limit is {MAX_FILES:,}."
        )
    return {
        path: " ".join(map(_compute_signature, (path, *sidecars)))
        for path, sidecars in group_sidecar_files(paths).items()
    }


def find_skipped_files(directory: Path) -> dict[Path, str]:
    """Return the reason for each visible entry of `directory` that is not a clip's file."""
    with prefix_errors(str(directory)):
        return {
            path: "it is a subfolder." if path.is_dir() else "its file type is not supported."
            for path in sorted(directory.iterdir())
            if not path.name.startswith((".", "~$"))
            if path.is_dir() or path.suffix.lower() not in (*RECORDING_SUFFIXES, *DIALOGUE_SUFFIXES)
        }


def group_sidecar_files(paths: Sequence[Path]) -> dict[Path, list[Path]]:
    """Map each of `paths` that is a clip to those of the others that are its dialogue."""
    dialogue_files: defaultdict[Path, list[Path]] = defaultdict(list)
    for path in paths:
        if path.suffix.lower() in DIALOGUE_SUFFIXES:
            dialogue_files[path.parent].append(path)
    sidecars_by_path = {
        path: [sidecar for sidecar, _ in find_sidecar_files(path, dialogue_files[path.parent])]
        for path in paths
        if path.suffix.lower() not in DIALOGUE_SUFFIXES
    }
    sidecar_paths = {path for sidecars in sidecars_by_path.values() for path in sidecars}
    return {path: sidecars_by_path.get(path, []) for path in paths if path not in sidecar_paths}


def _compute_signature(path: Path) -> str:
    with suppress(OSError):  # Opening the file reports the error.
        status = path.stat()
        return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    return "?"
