"""File validation, and the identification of recordings by their content.

A clip ID has one of two forms, which share their first `ID_PREFIX_LENGTH` characters. A content
ID depends on every byte of the recording. A sample ID depends on a few blocks only, so it
identifies a recording only together with `Clip.digest` or `Clip.file_signatures`.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sceneproof.domain.clip import Clip
from sceneproof.domain.errors import InputError

ID_PREFIX_LENGTH = 8

_ID_LENGTH = 16
_SAMPLE_COUNT = 16
_SAMPLE_BYTES = 64 * 1024
_CHUNK_BYTES = 4 * 2**20
_digests_by_signature: dict[str, str] = {}


@contextmanager
def prefix_errors(name: str) -> Iterator[None]:
    """Raise any `InputError` or `OSError` of the block as an `InputError` prefixed with `name`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror}).") from error


def get_file_size(path: Path) -> int:
    """Return the size of `path` in bytes, or raise unless it is a non-empty regular file.

    Pipes and devices are rejected because reading them can block indefinitely.
    """
    if not path.exists():
        raise InputError("there is no such file.")
    if not path.is_file():
        raise InputError("is a folder, not a file." if path.is_dir() else "is not a regular file.")
    if not (size := path.stat().st_size):
        raise InputError("the file is empty.")
    return size


def read_signature(path: Path) -> str:
    """Return `SIZE:MTIME/CTIME:INODE` of `path`, which changes whenever the file is written."""
    with prefix_errors(str(path)):
        status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}/{status.st_ctime_ns}:{status.st_ino}"


def compute_sample_id(path: Path) -> str:
    """Hash the size of `path` and evenly spaced blocks of it, in constant time."""
    with prefix_errors(str(path)):
        size = get_file_size(path)
        digest = hashlib.sha256(str(size).encode())
        with path.open("rb") as file:
            for index in range(_SAMPLE_COUNT):
                file.seek(max(size - _SAMPLE_BYTES, 0) * index // (_SAMPLE_COUNT - 1))
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:_ID_LENGTH]


def compute_digest(path: Path, on_chunk: Callable[[], object] = lambda: None) -> str:
    """Return the SHA-256 of `path` in hexadecimal, memoized by the file's signature.

    `on_chunk` is called after each read, and may raise to cancel.
    """
    signature = read_signature(path)
    if signature not in _digests_by_signature:
        digest = hashlib.sha256()
        with prefix_errors(str(path)), path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                digest.update(chunk)
                on_chunk()
        if read_signature(path) != signature:
            raise InputError(f"{path}: was modified while it was read. Open it when it is saved.")
        _digests_by_signature[signature] = digest.hexdigest()
    return _digests_by_signature[signature]


def build_content_id(clip_id: str, digest: str) -> str:
    """Return the content ID of a recording, from its `digest` and either form of `clip_id`."""
    return (clip_id[:ID_PREFIX_LENGTH] + digest)[:_ID_LENGTH]


def compute_content_id(path: Path) -> str:
    """Return the content ID of the recording at `path`, which requires reading all of it."""
    return build_content_id(compute_sample_id(path), compute_digest(path))


def is_recording_of(clip: Clip, path: Path) -> bool:
    """Return whether the file at `path` has the content of the recording of `clip`."""
    sample_id, signature = compute_sample_id(path), read_signature(path)
    if not clip.id.startswith(sample_id[:ID_PREFIX_LENGTH]):
        return False
    if signature in clip.file_signatures:
        return True
    if clip.digest:
        return compute_digest(path) == clip.digest
    if clip.id != sample_id:
        return compute_content_id(path) == clip.id
    if not (clip.video and clip.file_signatures):
        return True  # Library formats 1 to 3 stored only the sample ID.
    # The digest is pending. A move preserves the size and the modification time.
    is_unmodified = signature.partition("/")[0] == clip.file_signatures[-1].partition("/")[0]
    return is_unmodified and not clip.video.exists()


def find_recording(clip: Clip) -> Path | None:
    """Return `clip.video`, or None if that file is missing or has different content."""
    try:
        return clip.video if clip.video and is_recording_of(clip, clip.video) else None
    except InputError:
        return None
