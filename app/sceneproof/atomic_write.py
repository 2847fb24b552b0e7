"""Atomic file writes: a crash or a full disk leaves the previous file unchanged."""

import os
import secrets
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


def write_atomically(path: Path, data: bytes) -> None:
    """Replace the file at `path` with `data` atomically."""
    with open_atomically(path) as file:
        file.write(data)


@contextmanager
def open_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Yield a binary file that atomically replaces `path` when the block exits normally.

    An existing file keeps its permissions, and a symbolic link stays a link. A killed process
    leaves nothing where the file system has unnamed files, and a visible `.partial` file elsewhere.
    """
    target = path.resolve()
    # tempfile is unsuitable, because the final file would keep its owner-only permissions.
    partial_path = target.with_name(f"sceneproof-{secrets.token_hex(8)}.partial")
    unnamed_file = _open_unnamed_file(target.parent)
    try:
        with unnamed_file or partial_path.open("xb") as file:
            # Before any write, so that private data is never readable. `name` may be a descriptor.
            if target.exists():
                os.chmod(file.name, stat.S_IMODE(target.stat().st_mode))  # noqa: PTH101
            yield file
            file.flush()
            os.fsync(descriptor := file.fileno())
            if unnamed_file:
                # With `src_dir_fd`, Python calls linkat(2), which follows the link in /proc.
                os.link(f"/proc/self/fd/{descriptor}", partial_path, src_dir_fd=descriptor)
        partial_path.replace(target)
    finally:
        partial_path.unlink(missing_ok=True)


def _open_unnamed_file(directory: Path) -> IO[bytes] | None:
    """Open an O_TMPFILE file in `directory`, or return None if the file system has none."""
    if sys.platform == "linux":
        with suppress(OSError):
            return os.fdopen(os.open(directory, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None
